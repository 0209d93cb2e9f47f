"""Compares runs, for `runners.report`."""
