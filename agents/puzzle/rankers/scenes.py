"""Scenes with labelled actions, and balanced batches of them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.puzzle.base import observed_tasks
from agents.puzzle.rankers.labels import Arrays, Labels, explore, stored
from envs.core.errors import UserError
from envs.phyre import Task


class LabelledScene:
    """A scene as the agent has encoded it, and labels on it."""

    def __init__(self, scene: Any, labels: Labels, *, balanced: bool = True) -> None:
        self.balanced = balanced
        self.scene, self.labels = scene, labels
        self.solving, self.failing = np.flatnonzero(labels.solved), np.flatnonzero(~labels.solved)


class Batch(NamedTuple):
    lessons: Sequence[LabelledScene]  # users' subclasses of `RankingAgent` rely on this name
    rows: np.ndarray  # (scene, action), into each one's labels
    actions: np.ndarray  # (scene, action, size)
    solved: np.ndarray


def label_split(env: Any, encode: Callable, count: int, threads: int) -> list[LabelledScene]:
    """A labelled scene for each task of the env's split."""

    def compute(task: Task, random: np.random.Generator) -> Arrays:
        return explore(task, env.solutions(task.id), count, random)._asdict()

    tasks, scenes = zip(*((task, encode(seen)) for task, seen in observed_tasks(env)), strict=True)
    labels = stored(f"{env.tier}-{count}", tasks, compute, threads)
    for task, own in zip(tasks, labels, strict=True):
        if not len(own["actions"]):
            raise UserError(f"No ball fits into the task {task.id}. Leave it out of the training.")
    return [LabelledScene(scene, Labels(**own)) for scene, own in zip(scenes, labels, strict=True)]


def draw_batch(labelled: Sequence[LabelledScene], size: int, random: np.random.Generator) -> Batch:
    """Draws `size` actions from each scene. In a `balanced` scene, half of them solve it."""
    draws, rows = random.integers(2**31, size=(len(labelled), size)), []
    for example, own in zip(labelled, draws, strict=True):
        if example.balanced and len(example.solving) and len(example.failing):
            solving = example.solving[own[: size // 2] % len(example.solving)]
            rows.append(
                np.append(solving, example.failing[own[size // 2 :] % len(example.failing)])
            )
        else:
            rows.append((own[0] + np.arange(size)) % len(example.labels.solved))
    pairs = list(zip(labelled, rows, strict=True))
    actions = np.array([example.labels.actions[own] for example, own in pairs])
    solved = np.array([example.labels.solved[own] for example, own in pairs])
    return Batch(labelled, np.array(rows), actions, solved)
