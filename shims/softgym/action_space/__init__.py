"""The pickers."""
