"""Writes an episode's frames to a GIF or MP4 file as they come."""

import math
import re
import uuid
from collections.abc import Generator
from pathlib import Path
from typing import Any

import gymnasium
import imageio_ffmpeg
import numpy as np

from envs.benchmark import ShowsMotion
from envs.errors import UserError
from runners.cases import MAX_NAME

_EXACT_COLORS = "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"
FORMATS: dict[str, dict[str, Any]] = {
    "gif": {
        "codec": "gif",
        "pix_fmt_out": "pal8",
        "macro_block_size": 1,
        "output_params": ["-vf", _EXACT_COLORS],
    },
    "mp4": {"codec": "libx264", "macro_block_size": 2},
}
_DEFAULT_FPS = 30
_MAX_FPS = 50  # viewers slow a faster GIF down


class Video:
    def __init__(self, folder: Path, stem: str, extension: str) -> None:
        self._stem, self._options = stem, FORMATS[extension]
        self._scratch = folder / f".{uuid.uuid4().hex}.{extension}"
        self._shown = 0
        self._writer: Generator[None, np.ndarray | None, None] | None = None

    def show_start(self, env: gymnasium.Env) -> None:
        self.show(render(env), env.metadata.get("render_fps"))

    def show_step(self, env: gymnasium.Env) -> None:
        core = env.unwrapped
        for frame in core.render_motion() if isinstance(core, ShowsMotion) else [render(env)]:
            self.show(frame, env.metadata.get("render_fps"))

    def finish(self, outcome: str) -> str:
        """Returns the file's path within the run."""
        self._close()
        label = re.sub(r"\W", "_", outcome)[:MAX_NAME]
        path = self._scratch.replace(self._scratch.with_stem(f"{self._stem}-{label}"))
        return f"{path.parent.name}/{path.name}"

    def discard(self) -> None:
        self._close()
        self._scratch.unlink(missing_ok=True)

    def show(self, frame: np.ndarray, fps: float | None) -> None:
        """At a rate that viewers cannot play, frames are dropped."""
        fps = fps or _DEFAULT_FPS
        stride, self._shown = math.ceil(fps / _MAX_FPS), self._shown + 1
        if (self._shown - 1) % stride:
            return
        if self._writer is None:
            self._scratch.parent.mkdir(exist_ok=True)
            self._writer = imageio_ffmpeg.write_frames(
                self._scratch,
                frame.shape[1::-1],
                fps=fps / stride,
                ffmpeg_log_level="error",
                **self._options,
            )
            self._writer.send(None)
        self._writer.send(np.ascontiguousarray(frame, np.uint8))

    def _close(self) -> None:
        if self._writer is not None:
            self._writer.close()


def render(env: gymnasium.Env) -> np.ndarray:
    try:
        frame: object = env.render()
    except gymnasium.error.DependencyNotInstalled as error:
        raise UserError(f"Cannot make videos: {error}") from error
    if not isinstance(frame, np.ndarray) or frame.shape[2:] != (3,):
        raise UserError("This env renders no RGB images. Leave out --videos.")
    return frame
