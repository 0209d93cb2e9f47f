"""Agents for PHYRE."""
