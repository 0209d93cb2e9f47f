"""Wrappers and helpers."""
