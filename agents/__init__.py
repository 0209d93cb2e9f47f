"""Agents behind one interface. See `docs/agents.md`."""

from agents.base import Agent, Step, TrainingData

__all__ = ["Agent", "Step", "TrainingData"]
