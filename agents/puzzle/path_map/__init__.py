"""Path maps (Harter et al. 2020): predicted paths as images, and actions drawn from the last."""
