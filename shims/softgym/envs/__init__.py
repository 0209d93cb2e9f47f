"""The envs, with SoftGym's modules and class names."""
