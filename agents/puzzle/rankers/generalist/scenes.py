"""Generated scenes with labelled actions, and the tracks of some that failed.

A weaker ranker chooses the actions, so that they are the kind that get tried at test time.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator

import numpy as np

from agents.puzzle.rankers.generalist.tracks import SECONDS, track_of
from agents.puzzle.rankers.labels import Arrays, cached, label
from agents.puzzle.rankers.layout import Layout, layout_of
from agents.puzzle.rankers.search import into_scene, mutate, noisy_best, refine, unseen
from envs.core.progress import progress
from envs.phyre import Task, rollout
from envs.phyre.actions import are_valid, to_pixels
from envs.phyre.generation.generator import fault_of
from envs.phyre.generation.random_scenes import random_scene
from envs.phyre.geometry import obstacles_of
from envs.phyre.observations import encode_objects, scene_of

Logits = Callable[[Layout, np.ndarray], np.ndarray]

PICKS, TRACKED = 64, 20  # the first of a scene's actions, and the first of those, which all fail
PER_FILE = 50  # scenes

_ROWS = 32  # shapes, which is more than any such scene has
_CANDIDATES, _REFINED = 800, 80
_NOISE = 1.5  # logits
_BLIND, _NEAR_FAILURES, _NEAR_SOLUTIONS = 16, 32, 48
_LABELS = PICKS + _BLIND + _NEAR_FAILURES + _NEAR_SOLUTIONS


def generated_scenes(count: int, logits: Logits, name: str) -> Iterator[Arrays]:
    """Yields labelled scenes, which are cached on disk under `name`. That must identify `logits`."""
    with progress("Labelling generated scenes", count) as advance:
        for first in range(0, count, PER_FILE):
            arrays = cached(
                f"generated-{name}", str(first), functools.partial(_file, first, logits)
            )
            for index in range(min(PER_FILE, count - first)):
                yield {key: values[index] for key, values in arrays.items()}
                advance()


def _file(seed: int, logits: Logits) -> Arrays:
    random, scenes = np.random.default_rng(seed), list[Arrays]()
    while len(scenes) < PER_FILE:
        task = random_scene("random:0", random)
        if task and not fault_of(task) and (scene := _labelled(task, logits, random)):
            scenes.append(scene)
    return {key: np.array([scene[key] for scene in scenes]) for key in scenes[0]}


def _labelled(task: Task, logits: Logits, random: np.random.Generator) -> Arrays | None:
    """Labels a scene. It returns None if none of the ranker's picks solves it, or nearly all do."""
    is_valid = functools.partial(are_valid, obstacles_of(task))
    score = functools.partial(logits, layout_of(scene_of(task)))
    uniform = into_scene(to_pixels(random.random((_CANDIDATES, 3))))
    candidates, values = refine(uniform, score, is_valid, 1, _REFINED, random)
    picks = candidates[noisy_best(values, PICKS, _NOISE, random)]
    solved = label(task, picks).solved
    if not solved.any() or np.count_nonzero(~solved) < TRACKED:
        return None
    # The tracked actions must not depend on where the solutions are, or they would point to them.
    order = np.argsort(solved, kind="stable")
    actions, solved = picks[order], solved[order]
    for count, draws in (
        (_BLIND, uniform),
        (_NEAR_FAILURES, mutate(actions[:TRACKED], 2 * _NEAR_FAILURES, random)),
        (_NEAR_SOLUTIONS, mutate(actions[solved], 2 * _NEAR_SOLUTIONS, random)),
    ):
        actions = np.vstack([actions, unseen(draws[is_valid(draws)], actions)[:count]])
    solved = np.append(solved, label(task, actions[len(solved) :]).solved)
    rows = np.arange(_LABELS) % len(actions)
    return {
        "objects": encode_objects(task, _ROWS),
        "actions": actions[rows],
        "solved": solved[rows],
        "tracks": np.array([_track(task, action) for action in actions[:TRACKED]]),
    }


def _track(task: Task, action: np.ndarray) -> np.ndarray:
    motion = rollout(task, action, contacts=False)
    assert motion is not None
    return track_of(dataclasses.replace(motion, poses=motion.poses[SECONDS]).rasters())
