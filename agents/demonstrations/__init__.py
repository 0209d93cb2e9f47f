"""Reads, checks and replays demonstrations, which are Minari datasets.

Nothing here is public. An agent meets these two classes as `TrainingData.demos` and its episodes.
"""

from agents.demonstrations.episode import Demonstration as Demonstration
from agents.demonstrations.reader import Demonstrations as Demonstrations
