"""Agents behind one interface. See `docs/agents.md`."""

import pkgutil

from agents.base import Agent, BatchedAgent, Step, TrainingData

__all__ = ["Agent", "BatchedAgent", "Step", "TrainingData"]

__path__ = pkgutil.extend_path(__path__, __name__)  # as in `envs`
