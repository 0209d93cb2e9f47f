"""What the forward models share: the graph of the moving bodies, and true motion to learn from."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from agents.puzzle.rankers.labels import Arrays, stored
from agents.puzzle.rankers.scenes import LabelledScene
from envs.phyre import Task
from envs.phyre.diagnostics import true_motion

_PER_VERDICT = 24  # rollouts per training task that solve it, and as many that do not


class Graph:
    """A node for each moving body under each action on each scene, numbered in that order.

    Attributes:
        counts: For each action of each scene, the number of its nodes.
        starts: The first of them.
        owners: For each node, the index of its action in those.
        edges: (2, edge), senders and receivers: both ways between all the nodes of an action.
    """

    def __init__(self, nodes: Sequence[int], actions: int) -> None:
        self.counts = np.repeat(nodes, actions)
        self.starts = self.counts.cumsum() - self.counts
        self.owners = np.repeat(np.arange(len(self.counts)), self.counts)
        scenes = zip(nodes, self.starts[::actions], strict=True)
        self.edges = np.hstack([_edges(actions, own) + first for own, first in scenes])


@functools.lru_cache(64)
def _edges(actions: int, nodes: int) -> np.ndarray:
    pairs = np.array(np.nonzero(~np.eye(nodes, dtype=bool)))
    return (pairs[:, None] + nodes * np.arange(actions)[:, None]).reshape(2, -1)


def motions(labelled: Mapping[Task, LabelledScene], labels_name: str, threads: int) -> list[Arrays]:
    """For each task, a sample of its labels (`actions`, `solved`) with their true `motion`."""

    def simulate(task: Task, random: np.random.Generator) -> Arrays:
        example = labelled[task]
        kinds = (example.solving, example.failing)
        rows = np.concatenate([random.permutation(own)[:_PER_VERDICT] for own in kinds])
        actions = example.labels.actions[rows]
        motion = np.array([true_motion(task, action) for action in actions], np.float16)
        return {"actions": actions, "solved": example.labels.solved[rows], "motion": motion}

    return stored(f"{labels_name}-paths", list(labelled), simulate, threads)
