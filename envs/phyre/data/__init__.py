"""The official tasks, folds and published solutions."""
