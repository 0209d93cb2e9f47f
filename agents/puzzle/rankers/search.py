"""Draws actions, and varies the good ones. Nothing here simulates."""

from collections.abc import Callable, Iterator

import numpy as np

from envs.phyre.actions import from_pixels, to_balls, to_pixels
from envs.phyre.rules import MAX_RADIUS, MIN_RADIUS, SCENE_SIZE

PerAction = Callable[[np.ndarray], np.ndarray]  # from actions to a score or a flag for each

_STEP = np.array([4.0, 14.0, 3.0])  # pixels of x, y and radius
_STEP_SCALES = (0.25, 0.5, 1, 2, 4)
_MOVED, _REDRAWN, _SWAPPED = 0.7, 0.15, 0.15  # chances for each of several balls
_PARENTS, _PARENT_NOISE = 48, 0.5  # the noise, in logits, lets a lesser mode have children too
_BANDWIDTH = np.array([4.0, 30.0, 5.0], np.float32)  # pixels of x, y and radius around a failure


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
    """Moves balls, given in pixels, inside the scene, and returns them as actions.

    They are clipped and not dropped, since many of the best actions lie on a limit.
    """
    radii = balls[..., 2:].clip(MIN_RADIUS, MAX_RADIUS)
    margins = radii + 0.51  # leaves room for the radius to be rounded up
    centers = balls[..., :2].clip(margins + 0.5, SCENE_SIZE - margins)
    return from_pixels(np.concatenate([centers, radii], -1)).astype(np.float32)


def keys_of(actions: np.ndarray) -> np.ndarray:
    """An integer for each action, which is equal for actions that round to the same balls."""
    balls = to_balls(actions.astype(np.float64))[0].astype(np.int64)
    return np.sort(balls @ (1 << 16, 1 << 8, 1)) @ (1 << 24 * np.arange(balls.shape[1]))


def unseen(actions: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The actions in order, without repeats of each other or of the known ones."""
    firsts = np.unique(keys_of(np.concatenate([known, actions])), return_index=True)[1] - len(known)
    return actions[np.sort(firsts[firsts >= 0])]


def noisy_best(
    logits: np.ndarray, count: int, noise: float, random: np.random.Generator
) -> np.ndarray:
    """Indices drawn without replacement from the softmax at the temperature `noise`."""
    return np.argsort(-logits - noise * random.gumbel(size=len(logits)))[:count]


def refine(
    actions: np.ndarray,
    score: PerAction,
    is_valid: PerAction,
    rounds: int,
    per_round: int,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Adds variations of the best valid actions for some rounds, and returns all with their logits."""
    actions = actions[is_valid(actions)]
    logits = score(actions)
    for _ in range(rounds if len(actions) else 0):
        parents = noisy_best(logits, _PARENTS, _PARENT_NOISE, random)
        children = mutate(actions[parents], per_round, random)
        children = unseen(children[is_valid(children)], actions)
        actions, logits = np.vstack([actions, children]), np.append(logits, score(children))
    return actions, logits


class Candidates:
    """An episode's actions. Iterating gives the index of the best untried one, as `values` change."""

    def __init__(self, actions: np.ndarray, values: np.ndarray) -> None:
        self.actions, self.values = actions, values
        self._scaled = np.ascontiguousarray((to_pixels(actions) / _BANDWIDTH).T, np.float32)

    def __iter__(self) -> Iterator[int]:
        for _ in self.actions:
            self.values[best := int(self.values.argmax())] = -np.inf
            yield best

    def discourage(self, failed: int, amount: float) -> None:
        """Lowers the values near a failure by up to `amount`. One shared ball of two counts partly."""
        offsets = self._scaled[:, None] - self._scaled[:, :, failed, None, None]
        nearness = 1 / (1 + (offsets**2).sum(0).min(0))  # (ball, action)
        self.values -= amount * nearness.mean(0) ** len(nearness)
