"""Agents that learn to score actions, and try the best first."""
