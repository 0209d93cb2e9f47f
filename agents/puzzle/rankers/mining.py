"""Hard-negative mining: labels the actions that the network would try on new scenes."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from agents.puzzle.rankers.labels import Arrays, Labels, label
from agents.puzzle.rankers.scenes import LabelledScene
from agents.puzzle.rankers.search import mutate, noisy_best, refine, unseen
from agents.puzzle.rankers.variations import blend
from envs.phyre import Task
from envs.phyre.actions import are_valid
from envs.phyre.geometry import obstacles_of
from envs.phyre.observations import encode_objects

_PICKS = 16  # labels per scene
_BLENDED = 0.9  # of the scenes
_HINTED, _BLIND, _REFINED = 160, 120, 120  # candidates, for each ball
_NOISE = 1.0  # logits
_RECENT = 40  # scenes by which a template's difficulty is judged
_EASIEST = 0.08  # weight of a template that is always solved, against 1 for one that never is


class Miner:
    def __init__(
        self,
        tasks: Sequence[Task],
        known: Sequence[LabelledScene],
        encode: Callable[[Arrays], Any],
        logits: Callable[[Any, np.ndarray], np.ndarray],
        threads: int,
    ) -> None:
        self._tasks, self._encode, self._logits, self._threads = tasks, encode, logits, threads
        self._solutions = [each.labels.actions[each.solving] for each in known]
        self._siblings = defaultdict(list)
        for task in tasks:
            self._siblings[task.template].append(task)
        self._failure_rates: dict[str, list[float]] = {name: [0.5] for name in self._siblings}
        self._parents: list[int] = []
        self._objects: list[np.ndarray] = []
        self.scenes: list[LabelledScene] = []

    def mine(self, count: int, random: np.random.Generator) -> None:
        """Adds labelled scenes, most of them on the templates on which the network fails most."""
        failing = {name: np.mean(rates[-_RECENT:]) for name, rates in self._failure_rates.items()}
        weights = np.array([_EASIEST + failing[task.template] for task in self._tasks])
        picked = []
        for parent in random.choice(len(self._tasks), count, p=weights / weights.sum()):
            task = self._tasks[parent]
            if random.random() < _BLENDED:
                task = blend(task, self._siblings[task.template], random)
            objects = encode_objects(task, task.shape_count)
            scene = self._encode({"objects": objects})
            if len(picks := self._favourites(task, scene, self._solutions[parent], random)):
                picked.append((task, picks, parent, objects, scene))
        with ThreadPoolExecutor(self._threads) as pool:
            results = pool.map(lambda each: label(*each[:2]), picked)
            for (_, _, parent, objects, scene), labels in zip(picked, results, strict=True):
                self._add(parent, objects, scene, labels)

    def _favourites(
        self, task: Task, scene: Any, hints: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        balls = hints.shape[1] // 3
        starts = random.random((_BLIND * balls, 3 * balls), np.float32)
        if len(hints):
            starts = np.vstack([starts, mutate(hints, _HINTED * balls, random)])
        score = functools.partial(self._logits, scene)
        is_valid = functools.partial(are_valid, obstacles_of(task))
        actions, logits = refine(
            unseen(starts, starts[:0]), score, is_valid, 1, _REFINED * balls, random
        )
        return actions[noisy_best(logits, _PICKS, _NOISE, random)]

    def _add(self, parent: int, objects: np.ndarray, scene: Any, labels: Labels) -> None:
        self._parents.append(parent)
        self._objects.append(objects)
        self.scenes.append(LabelledScene(scene, labels, balanced=False))
        # A scene in which nothing worked may have no solution, and says less.
        rate = 1 - labels.solved.mean() if labels.solved.any() else 0.5
        self._failure_rates[self._tasks[parent].template].append(rate)

    def state(self) -> Arrays:
        if not self.scenes:
            return {}
        actions, solved = zip(*(each.labels for each in self.scenes), strict=True)
        state = {"mined/parents": np.array(self._parents)}
        for name, parts in {"objects": self._objects, "actions": actions, "solved": solved}.items():
            state[f"mined/{name}"] = np.concatenate(parts)
            state[f"mined/{name}/ends"] = np.cumsum([len(part) for part in parts])
        return state

    def restore(self, state: Arrays) -> None:
        if "mined/parents" not in state:
            return
        names = ("mined/objects", "mined/actions", "mined/solved")
        columns = [np.split(state[name], state[f"{name}/ends"][:-1]) for name in names]
        for parent, objects, *labels in zip(state["mined/parents"], *columns, strict=True):
            self._add(parent, objects, self._encode({"objects": objects}), Labels(*labels))
