"""SoftGym's cloth, rope and water tasks, on a particle solver of our own. See `docs/soft.md`."""
