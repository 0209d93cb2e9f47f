"""Draws what the shipped `rpin` and `path-map` predict on test tasks, and measures `rpin`'s error."""

from typing import Any

import gymnasium
import numpy as np
import torch
import tyro
from PIL import Image, ImageDraw, ImageFont

from agents.checkpoints import Checkpoint, pretrained_path
from agents.puzzle.path_map.maps import MAPS
from agents.puzzle.rankers.rpin.painting import paint_masks
from agents.registry import find_agent
from benchmarks.phyre_diagnostics import ERROR_SECONDS, ERRORS
from benchmarks.results import picture_path
from envs.phyre import Rollout, Task, load_task, rollout
from envs.phyre.data.catalog import published_solutions
from envs.phyre.raster import PALETTE
from envs.phyre.rules import SCENE_SIZE, STEPS_PER_SECOND, Color

_ENV = "phyre/BallWithin-v0"
_SECONDS = (1, 2, 3, 4, 6)
_MAP_COLORS = (Color.GREEN, Color.GREEN, Color.RED, Color.RED)


def main(template: str = "00004") -> None:
    """Writes the prediction error of `rpin`, and draws docs/predictions.png.

    Args:
        template: The template whose first test task is drawn.
    """
    env: Any = gymnasium.make(_ENV, split="test", obs_mode="pixels").unwrapped
    rpin, path_map = (_shipped(name, env) for name in ("rpin", "path-map"))
    errors = []
    for task in map(load_task, env.task_ids):
        action = published_solutions(task, 1)[0]
        predicted = rpin.predict_bodies(env.reset(options={"task_id": task.id})[0], action)
        truth = _ten_seconds(task, action).boxes()[1:, [-1, task.goal[0]]]
        misses = (predicted["boxes"][:, :2] - truth).reshape(-1, 2, 2, 2).mean(2)
        errors.append(np.linalg.norm(misses, axis=2).mean(1))
    by_second = np.mean(errors, 0)
    ERRORS.write("`rpin`", *(f"{by_second[second - 1]:.1f}" for second in ERROR_SECONDS))

    task = load_task(next(name for name in env.task_ids if name.startswith(template)))
    observation, action = (
        env.reset(options={"task_id": task.id})[0],
        published_solutions(task, 1)[0],
    )
    picture, bodies = observation["pixels"], rpin.predict_bodies(observation, action)
    static = (picture[..., None, :] == PALETTE[[Color.PURPLE, Color.BLACK]]).all(-1).any(-1)
    background = np.where(static[..., None], picture, 255)
    frames = _ten_seconds(task, action).images()
    maps = zip(MAPS, path_map.predict_maps(observation), _MAP_COLORS, strict=True)
    rows = [
        {f"true, {second} s": frames[second] for second in _SECONDS},
        {f"rpin, {second} s": _frame(background, bodies, second) for second in _SECONDS},
        {"scene": picture}
        | {f"path-map, {name}": _map(picture, own, color) for name, own, color in maps},
    ]
    _sheet(rows).save(picture_path("predictions.png"), optimize=True)


def _shipped(name: str, env: Any) -> Any:
    agent = find_agent(name)(env.observation_space, env.action_space)
    Checkpoint(pretrained_path(name, _ENV, 0)).load_into(agent)
    return agent


def _ten_seconds(task: Task, action: np.ndarray) -> Rollout:
    motion = rollout(task, action, steps=10 * STEPS_PER_SECOND + 1)
    assert motion is not None
    return motion


def _tinted(image: np.ndarray, shares: np.ndarray, color: int) -> np.ndarray:
    return np.asarray(image + shares[..., None] * (PALETTE[color].astype(float) - image))


def _map(picture: np.ndarray, values: np.ndarray, color: int) -> np.ndarray:
    enlarged = np.kron(values / values.max(), np.ones((SCENE_SIZE // len(values),) * 2))
    return _tinted(170 + picture / 3, enlarged, color)


def _frame(image: np.ndarray, bodies: dict[str, np.ndarray], second: int) -> np.ndarray:
    low, high = torch.tensor(bodies["boxes"][second - 1]).chunk(2, 1)
    masks = torch.tensor(bodies["masks"][second - 1] > 0.5).flip(1).float()
    painted = paint_masks(masks, torch.cat([low + high, high - low], 1) / 2, SCENE_SIZE)
    for shares, color in zip(painted.flip(1).numpy(), bodies["colors"], strict=True):
        image = _tinted(image, shares, color)
    return image


def _sheet(rows: list[dict[str, np.ndarray]]) -> Image.Image:
    cell, font = SCENE_SIZE + 2, ImageFont.load_default(13)
    sheet = Image.new("RGB", (cell * len(rows[0]), cell * len(rows)), "#888")
    for top, row in enumerate(rows):
        for left, (caption, image) in enumerate(row.items()):
            tile = Image.fromarray(image.astype(np.uint8))
            ImageDraw.Draw(tile).text(
                (6, 4), caption, "#444", font, stroke_width=2, stroke_fill="white"
            )
            sheet.paste(tile, (left * cell + 1, top * cell + 1))
    return sheet.quantize(128)


if __name__ == "__main__":
    tyro.cli(main)
