"""RPIN (Qi et al. 2021): predicts the boxes and masks of the moving bodies from the picture."""
