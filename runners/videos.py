"""Writes an episode's frames to a GIF or MP4 file as they come."""

import re
import uuid
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from envs.benchmark import ShowsMotion
from envs.errors import UserError
from runners.cases import Case

FORMATS = ("gif", "mp4")
_DEFAULT_FPS = 30
_MAX_GIF_FPS = 50  # viewers slow down anything faster
_MAX_NAME = 100  # characters of a case's name


class Video:
    def __init__(self, folder: Path, case: Case, extension: str) -> None:
        fold = "" if case.fold is None else f"fold{case.fold}-"
        name = re.sub(r"[^\w-]", "_", str(case.name), flags=re.ASCII)[:_MAX_NAME]
        if name != str(case.name).replace(":", "_"):
            name += f"-{case.seed}"  # two odd names may have become the same
        self._stem = fold + name
        self._scratch = folder / f".{uuid.uuid4().hex}.{extension}"
        self._writer: Any = None

    def show_start(self, env: gymnasium.Env) -> None:
        import imageio.v2 as imageio

        if self._writer is None:
            self._scratch.parent.mkdir(exist_ok=True)
            fps = env.metadata.get("render_fps") or _DEFAULT_FPS
            options: dict[str, Any] = {"fps": fps, "macro_block_size": 2}
            if self._scratch.suffix == ".gif":
                options = {"mode": "I", "duration": 1000 / min(fps, _MAX_GIF_FPS), "loop": 0}
            self._writer = imageio.get_writer(self._scratch, **options)
        self._writer.append_data(render(env))

    def show_step(self, env: gymnasium.Env) -> None:
        core = env.unwrapped
        for frame in core.render_motion() if isinstance(core, ShowsMotion) else [render(env)]:
            self._writer.append_data(frame)

    def finish(self, outcome: str) -> str:
        """Returns the file's path within the run."""
        self._writer.close()
        label = re.sub(r"\W", "_", outcome)[:_MAX_NAME]
        path = self._scratch.replace(self._scratch.with_stem(f"{self._stem}-{label}"))
        return f"{path.parent.name}/{path.name}"

    def discard(self) -> None:
        if self._writer is not None:
            self._writer.close()
        self._scratch.unlink(missing_ok=True)


def render(env: gymnasium.Env) -> np.ndarray:
    try:
        frame: object = env.render()
    except gymnasium.error.DependencyNotInstalled as error:
        raise UserError(f"Cannot make videos: {error}") from error
    if not isinstance(frame, np.ndarray):
        raise UserError("This env renders no images. Leave out --videos.")
    return frame
