"""Draws each task with physzoo's own renderer."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from PIL import Image, ImageOps

from agents.control.experts.scripted import Scripted
from docs.generators.gallery.entries import Family
from envs.phyre import NO_BALL, load_task, rollout
from envs.phyre.data import catalog

SIZE, _SHEET_TILE = 200, 128  # pixels
_SAMPLES = 3  # rays along each side of a pixel
# A picture is current unless this share of its pixels differs by this much in some channel. The
# palette of a stored picture shifts its colours a little, and other CPUs round some edges otherwise.
_CHANGED_SHARE, _CHANGED_LEVEL = 0.005, 32


def drawings(family: Family) -> dict[str, Callable[[], Image.Image]]:
    """How to draw each picture of a page, by its path from that page."""
    found: dict[str, Callable[[], Image.Image]] = {}
    draw: Callable[..., Image.Image] = _puzzle if family.name == "phyre" else _episode
    for entry in family.entries:
        found[entry.picture] = functools.partial(draw, entry.id, **entry.data["picture"])
    for tier, columns in family.data.get("sheets", {}).items():
        found[f"pictures/{family.name}-{tier}-templates.png"] = functools.partial(
            _sheet, tier, columns
        )
    return found


def is_current(path: Path, picture: Image.Image) -> bool:
    if not path.exists():
        return False
    with Image.open(path) as file:
        stored, drawn = np.array(file.convert("RGB"), int), np.array(picture)
    if stored.shape != drawn.shape:
        return False
    return (np.abs(stored - drawn).max(2) > _CHANGED_LEVEL).mean() < _CHANGED_SHARE


def update(path: Path, picture: Image.Image) -> None:
    """A current file is left alone, so that running this elsewhere changes nothing in git."""
    if not is_current(path, picture):
        picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=4).save(path, optimize=True)


def _episode(
    env_id: str, seed: int = 0, step: int | None = None, share: float = 0.8, **pose: Any
) -> Image.Image:
    """The scripted expert's episode at `step`, or else at that `share` of its way to success.

    `pose` places a camera, as in the keyword `cameras`. Without it, the env's default camera is used.
    """
    with gymnasium.make(env_id) as env:
        simulation: Any = env.unwrapped
        observation, info = env.reset(seed=seed)
        states, truncated = [simulation.get_state()], False
        if step != 0:  # not every task has an expert
            expert = Scripted(env.observation_space, env.action_space)
            expert.env = env
            expert.reset(seed=seed, info=info)
        while len(states) <= step if step is not None else not (info["is_success"] or truncated):
            observation, _, _, truncated, info = env.step(expert.act(observation))
            states.append(simulation.get_state())
    state = states[round(share * (len(states) - 1)) if step is None else step]
    with gymnasium.make(
        env_id, obs_mode="image", cameras=[pose or "default"], image_size=SIZE * _SAMPLES
    ) as env:
        env.reset(seed=seed)
        image = env.get_wrapper_attr("set_state")(state)
    return Image.fromarray(image[..., :3]).reduce(_SAMPLES)  # a goal's image may follow


def _puzzle(env_id: str, task: str) -> Image.Image:
    """The task with the balls of its first published solution."""
    balls = 2 if catalog.tier_of(task) == "two_balls" else 1
    return _framed(task, catalog.published_solutions(load_task(task), balls)[0], SIZE)


def _sheet(tier: str, columns: int) -> Image.Image:
    """The first task of each template."""
    firsts = [ids[0] for ids in catalog.templates().values() if catalog.tier_of(ids[0]) == tier]
    tiles = [np.array(_framed(task, NO_BALL, _SHEET_TILE)) for task in firsts]
    rows = [np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)]
    return Image.fromarray(np.vstack(rows))


def _framed(task: str, action: np.ndarray, size: int) -> Image.Image:
    motion = rollout(task, action, steps=1)
    assert motion is not None
    return ImageOps.expand(Image.fromarray(motion.images(size - 2)[0]), 1, "silver")
