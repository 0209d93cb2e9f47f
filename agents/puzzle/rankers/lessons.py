"""Scenes with labelled actions, and balanced batches of them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.puzzle.rankers.labels import Arrays, Labels, explore, stored
from envs.phyre import Task


class Lesson:
    """A scene as the agent has encoded it, and labels on it."""

    def __init__(self, scene: Any, labels: Labels, *, balanced: bool = True) -> None:
        self.balanced = balanced
        self.scene, self.labels = scene, labels
        self.solving, self.failing = np.flatnonzero(labels.solved), np.flatnonzero(~labels.solved)


class Batch(NamedTuple):
    lessons: Sequence[Lesson]
    rows: np.ndarray  # (lesson, action), into each one's labels
    actions: np.ndarray  # (lesson, action, size)
    solved: np.ndarray


def observed_tasks(env: Any) -> Iterator[tuple[Task, dict[str, np.ndarray]]]:
    for task_id in env.task_ids:
        observation, _ = env.reset(options={"task_id": task_id})
        yield env.task, observation


def official_lessons(env: Any, encode: Callable, count: int, threads: int) -> list[Lesson]:
    """A lesson for each task of the env's split."""

    def compute(task: Task, random: np.random.Generator) -> Arrays:
        return explore(task, env.solutions(task.id), count, random)._asdict()

    tasks, scenes = zip(*((task, encode(seen)) for task, seen in observed_tasks(env)), strict=True)
    labels = stored(f"{env.tier}-{count}", tasks, compute, threads)
    return [Lesson(scene, Labels(**own)) for scene, own in zip(scenes, labels, strict=True)]


def draw_batch(lessons: Sequence[Lesson], size: int, random: np.random.Generator) -> Batch:
    """`size` actions from each lesson. In a balanced one, half of them solve."""
    draws, rows = random.integers(2**31, size=(len(lessons), size)), []
    for lesson, own in zip(lessons, draws, strict=True):
        if lesson.balanced and len(lesson.solving) and len(lesson.failing):
            solving = lesson.solving[own[: size // 2] % len(lesson.solving)]
            rows.append(np.append(solving, lesson.failing[own[size // 2 :] % len(lesson.failing)]))
        else:
            rows.append((own[0] + np.arange(size)) % len(lesson.labels.solved))
    pairs = list(zip(lessons, rows, strict=True))
    actions = np.array([lesson.labels.actions[own] for lesson, own in pairs])
    solved = np.array([lesson.labels.solved[own] for lesson, own in pairs])
    return Batch(lessons, np.array(rows), actions, solved)
