"""Tabletop and Adroit tasks on MuJoCo. See `docs/manipulation.md`."""
