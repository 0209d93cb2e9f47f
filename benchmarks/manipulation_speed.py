"""Frames and steps a second on one core. Run it with MUJOCO_GL=osmesa, on a quiet Linux machine."""

import functools
import itertools
import os
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import mujoco
import numpy as np

from agents import registry
from envs.manipulation.gl import GlRenderer
from envs.manipulation.shapes import SceneShapes
from envs.render.renderer import Renderer

_SIZE = 64
_SECONDS, _ROUNDS, _EPISODES = 0.25, 5, 5


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print("| Env | Ours | Software GL | Ratio | Pixel steps | State steps |")
    print("|---|---|---|---|---|---|")
    for env_id in ("manip/Pick-v0", "manip/Push-v0", "manip/Bowl-v0", "adroit/Door-v0"):
        work = [*_drawing(env_id), _stepping(env_id, "pixels"), _stepping(env_id, "state")]
        if np.std(np.asarray(work[1]())) < 10:
            raise RuntimeError("GL drew nothing.")
        ours, gl, pixels, state = np.median([list(map(_rate, work)) for _ in range(_ROUNDS)], 0)
        print(
            f"| `{env_id}` | {ours:,.0f} | {gl:,.0f} | {ours / gl:.1f} | {pixels:,.0f} | {state:,.0f} |"
        )


def _drawing(env_id: str) -> tuple[Callable[[], Any], Callable[[], Any]]:
    """Ours has its shadows. GL has no shadows, reflections or multisampling."""
    env: Any = gymnasium.make(env_id).unwrapped
    env.reset(seed=0)
    shapes = SceneShapes(env.model, env.visible_parts())
    ours = Renderer(env.camera, _SIZE, fixed=shapes.fixed)
    shapes.resize()
    env.model.vis.quality.offsamples = 0
    gl = GlRenderer(env.model, env.camera, _SIZE)
    for flag in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
        gl.scene.flags[flag] = 0
    return lambda: ours.image(shapes.posed(env.data)), lambda: gl.image(env.data)


def _stepping(env_id: str, obs_mode: str) -> Callable[[], None]:
    """It replays the expert's episodes, so that there are contacts. Resets are included."""
    env = gymnasium.make(env_id, obs_mode=obs_mode, image_size=_SIZE)
    expert = registry.make_agent(registry.find_agent("scripted"), env, {})
    expert.env, calls = env, list[Callable[[], Any]]()
    for seed in range(_EPISODES):
        calls.append(functools.partial(env.reset, seed=seed))
        expert.reset(seed=seed, info=calls[-1]()[1])
        ended = False
        while not ended:
            calls.append(functools.partial(env.step, expert.act(None)))
            ended = any(calls[-1]()[2:4])
    replay = itertools.cycle(calls)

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
    main()
