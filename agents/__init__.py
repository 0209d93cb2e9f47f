"""The interface that every agent follows, and the built-in agents."""

import pkgutil

from agents.base import Agent, BatchedAgent, Step, TrainingData

__all__ = ["Agent", "BatchedAgent", "Step", "TrainingData"]

__path__ = pkgutil.extend_path(__path__, __name__)  # as in `envs`
