"""Draws actions, and varies the good ones. Nothing here simulates."""

from collections.abc import Callable

import numpy as np

from envs.phyre.actions import from_pixels, to_balls, to_pixels
from envs.phyre.rules import MAX_RADIUS, MIN_RADIUS, SCENE_SIZE

Judge = Callable[[np.ndarray], np.ndarray]  # from actions to a number for each

_STEP = np.array([4.0, 14.0, 3.0])  # pixels of x, y and radius
_STEP_SCALES = (0.25, 0.5, 1, 2, 4)
_MOVED, _REDRAWN, _SWAPPED = 0.7, 0.15, 0.15  # chances for each of several balls
_PARENTS = 48


def mutate(parents: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Actions near the parents, at several scales. Of several balls, some stay or are replaced."""
    balls = to_pixels(random.choice(parents, count))
    each = (*balls.shape[:2], 1)
    steps = random.normal(size=balls.shape) * _STEP * random.choice(_STEP_SCALES, each)
    if balls.shape[1] > 1:
        steps *= random.random(each) < _MOVED
        others = to_pixels(random.choice(parents, count))
        fresh = to_pixels(random.random((count, parents.shape[1])))
        fate = random.random(each)
        balls = np.where(fate < _REDRAWN, fresh, np.where(fate > 1 - _SWAPPED, others, balls))
    return into_scene(balls + steps)


def into_scene(balls: np.ndarray) -> np.ndarray:
    """The actions for balls in pixels, moved inside. Many best actions lie on a limit."""
    radii = balls[..., 2:].clip(MIN_RADIUS, MAX_RADIUS)
    margins = radii + 0.51  # leaves room for the radius to be rounded up
    centers = balls[..., :2].clip(margins + 0.5, SCENE_SIZE - margins)
    return from_pixels(np.concatenate([centers, radii], -1)).astype(np.float32)


def keys_of(actions: np.ndarray) -> np.ndarray:
    """A whole number for each action, equal for those that snap together."""
    balls = to_balls(actions.astype(np.float64))[0].astype(np.int64)
    return np.sort(balls @ (1 << 16, 1 << 8, 1)) @ (1 << 24 * np.arange(balls.shape[1]))


def unseen(actions: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The actions in order, without repeats of each other or of the known ones."""
    firsts = np.unique(keys_of(np.concatenate([known, actions])), return_index=True)[1] - len(known)
    return actions[np.sort(firsts[firsts >= 0])]


def refine(
    actions: np.ndarray,
    score: Judge,
    is_valid: Judge,
    rounds: int,
    per_round: int,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The valid actions, with those found by climbing the logits from the best, and all logits."""
    actions = actions[is_valid(actions)]
    logits = score(actions)
    for _ in range(rounds if len(actions) else 0):
        # Noise lets a lesser mode have children too.
        parents = np.argsort(-logits - random.gumbel(size=len(logits)) / 2)[:_PARENTS]
        children = mutate(actions[parents], per_round, random)
        children = unseen(children[is_valid(children)], actions)
        actions, logits = np.vstack([actions, children]), np.append(logits, score(children))
    return actions, logits
