"""Frames and steps a second on one core. Run it with MUJOCO_GL=osmesa, on a quiet Linux machine.

It needs the metaworld extra. Our frames have shadows, and GL's have no shadows, reflections or
multisampling.
"""

import functools
import itertools
import os
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import mujoco
import numpy as np
import tyro

from agents import registry
from benchmarks.results import Table
from envs.manipulation.gl import GlRenderer

RATES = Table(
    "rendering-speed",
    (
        "Env",
        "Camera",
        "Pixels",
        "Our frames",
        "GL's frames",
        "Ratio",
        "Steps with pixels",
        "Steps with state",
    ),
    keys=3,
)

_SECONDS, _ROUNDS, _EPISODES, _STEPS = 0.4, 5, 3, 100
_ROWS = (  # an env, a camera and an image size
    ("manip/Pick-v0", "default", 64),
    ("manip/Pick-v1", "default", 64),
    ("adroit/Door-v0", "default", 64),
    ("adroit/Door-v1", "default", 64),
    *((f"metaworld/{name}-v0", "default", 84) for name in ("PickPlace", "DoorOpen", "Assembly")),
    ("metaworld/PickPlace-v0", "corner2", 84),
    ("metaworld/PickPlace-v0", "default", 224),
    ("metaworld/PickPlace-v0", "wrist", 84),
)


def main() -> None:
    """Writes a row for each env and camera. It needs MUJOCO_GL=osmesa and the metaworld extra."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for env_id, camera, size in _ROWS:
        keywords = {"cameras": [camera], "image_size": size}
        frames = [_drawing(env_id, keywords, use_gl) for use_gl in (False, True)]
        steps = [_stepping(env_id, keywords, obs_mode) for obs_mode in ("pixels", "state")]
        rates = [[*(draw() for draw in frames), *map(_rate, steps)] for _ in range(_ROUNDS)]
        ours, gl, pixels, state = np.median(rates, 0)
        cells = f"{ours:,.0f}", f"{gl:,.0f}", f"{ours / gl:.1f}", f"{pixels:,.0f}", f"{state:,.0f}"
        RATES.write(f"`{env_id}`", f"`{camera}`", size, *cells)


def _drawing(env_id: str, keywords: dict[str, Any], use_gl: bool) -> Callable[[], float]:
    """Times one picture after each step of the expert's episodes, the first of an episode too."""
    env: Any = gymnasium.make(env_id, **keywords)
    vision, (name,), calls = env.unwrapped._vision, keywords["cameras"], _episodes(env)
    draw = vision.observe
    if use_gl:
        env.unwrapped.model.vis.quality.offsamples = 0
        gl = GlRenderer(env.unwrapped.model, *vision.rig.size)
        for flag in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            gl.scene.flags[flag] = 0

        def draw() -> Any:
            return {"pixels": gl.image(env.unwrapped.data, vision.rig.view(name))}

    if draw()["pixels"].std() < 10:
        raise RuntimeError("Nothing was drawn.")

    def rate() -> float:
        elapsed = 0.0
        for call in calls:
            call()
            started = time.perf_counter()
            draw()
            elapsed += time.perf_counter() - started
        return len(calls) / elapsed

    return rate


def _episodes(env: gymnasium.Env) -> list[Callable[[], Any]]:
    """The calls that replay the expert's episodes, so that there are contacts."""
    expert = registry.make_agent(registry.find_agent("scripted"), env, {})
    expert.env, calls = env, list[Callable[[], Any]]()
    for seed in range(_EPISODES):
        calls.append(functools.partial(env.reset, seed=seed))
        expert.reset(seed=seed, info=calls[-1]()[1])
        for _ in range(_STEPS):
            calls.append(functools.partial(env.step, expert.act(None)))
            if any(calls[-1]()[2:4]):
                break
    return calls


def _stepping(env_id: str, keywords: dict[str, Any], obs_mode: str) -> Callable[[], None]:
    """Resets are included."""
    replay = itertools.cycle(_episodes(gymnasium.make(env_id, obs_mode=obs_mode, **keywords)))

    def step() -> None:
        if len(next(replay)()) == 2:  # a reset is no step
            next(replay)()

    return step


def _rate(work: Callable[[], Any]) -> float:
    work()
    count, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < _SECONDS:
        work()
        count += 1
    return count / elapsed


if __name__ == "__main__":
    tyro.cli(main)
