"""Scripts that produce every published figure. Run them as `python -m benchmarks.NAME`."""
