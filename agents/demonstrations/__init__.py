"""Reads, checks and replays demonstrations, which are Minari datasets."""

from agents.demonstrations.episode import INTENDED_ACTION, Demonstration, row_of
from agents.demonstrations.layout import EPISODES, FOLDER, FORMAT_VERSION, METADATA, VERSION_KEY
from agents.demonstrations.reader import Demonstrations

__all__ = [
    "EPISODES",
    "FOLDER",
    "FORMAT_VERSION",
    "INTENDED_ACTION",
    "METADATA",
    "VERSION_KEY",
    "Demonstration",
    "Demonstrations",
    "row_of",
]
