"""Encodes an episode's frames as a GIF or MP4 as they come, and joins such videos into a grid."""

import math
import re
import shutil
import subprocess
import tempfile
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import imageio_ffmpeg
import numpy as np

from envs.benchmark import ShowsMotion
from envs.core.errors import UserError
from runners.plan.cases import MAX_NAME

# A GIF's palette depends on all its frames. They wait in a lossless file, and not in memory.
_LOSSLESS = ["-qp", "0", "-preset", "ultrafast"]
FORMATS: dict[str, dict[str, Any]] = {
    "gif": {
        "codec": "libx264rgb",
        "pix_fmt_out": "rgb24",
        "quality": None,
        "macro_block_size": 1,
        "output_params": [*_LOSSLESS, "-f", "nut"],
    },
    "mp4": {"codec": "libx264", "macro_block_size": 2, "output_params": ["-f", "mp4"]},
}
_DEFAULT_FPS = 30
_MAX_FPS = 50  # viewers slow a faster GIF down
_GRID_SECONDS, _GRID_FPS = 20, 12.5
_BORDER = "format=rgb24,pad=iw+2:ih+2:1:1:gray"  # or white scenes would run into each other
_PNG = ("-f", "image2pipe")


class Video:
    def __init__(self, stem: str, extension: str) -> None:
        self._stem, self._extension, self._shown = stem, extension, 0
        self._folder = tempfile.TemporaryDirectory(prefix="physzoo-")
        self._scratch = Path(self._folder.name, "frames")
        self._writer: Generator[None, np.ndarray | None, None] | None = None

    def show_start(self, env: gymnasium.Env) -> None:
        self.show(render(env), env.metadata.get("render_fps"))

    def show_step(self, env: gymnasium.Env) -> None:
        core = env.unwrapped
        for frame in core.render_motion() if isinstance(core, ShowsMotion) else [render(env)]:
            self.show(frame, env.metadata.get("render_fps"))

    def finish(self, label: str) -> tuple[str, bytes]:
        """Returns a name for the video's file, and its contents."""
        try:
            self._close()
            if not self._scratch.exists() or not shutil.disk_usage(self._scratch).free:
                raise _no_room()
            label = re.sub(r"[^\w.-]", "_", label)[:MAX_NAME]
            content = self._scratch.read_bytes if self._extension == "mp4" else self._as_gif
            return f"{self._stem}-{label}.{self._extension}", content()
        finally:
            self.discard()

    def discard(self) -> None:
        self._close()
        self._folder.cleanup()

    def show(self, frame: np.ndarray, fps: float | None) -> None:
        """Adds a frame. If `fps` is more than viewers can play, some frames are dropped."""
        fps = fps or _DEFAULT_FPS
        stride, self._shown = math.ceil(fps / _MAX_FPS), self._shown + 1
        if (self._shown - 1) % stride:
            return
        try:
            if self._writer is None:
                options = {
                    "fps": fps / stride,
                    "ffmpeg_log_level": "error",
                    **FORMATS[self._extension],
                }
                self._writer = imageio_ffmpeg.write_frames(
                    self._scratch, frame.shape[1::-1], **options
                )
                self._writer.send(None)
            self._writer.send(np.ascontiguousarray(frame, np.uint8))
        except OSError:  # which is no fault of the agent's, and must not fail its episode
            raise _no_room() from None

    def _as_gif(self) -> bytes:
        return _gif([["-i", str(self._scratch)]], "null")

    def _close(self) -> None:
        if self._writer is not None:
            self._writer.close()


def render(env: gymnasium.Env) -> np.ndarray:
    try:
        frame: object = env.render()
    except gymnasium.error.DependencyNotInstalled as error:
        raise UserError(f"Cannot make videos: {error}") from error
    if not isinstance(frame, np.ndarray) or frame.shape[2:] != (3,):
        raise UserError("This env renders no RGB images. It cannot be filmed or shown.")
    return frame


def grid_gif(videos: Sequence[Path]) -> bytes:
    """Joins the videos' first seconds into a grid. A video that has ended stays on its last frame."""
    columns = math.ceil(math.sqrt(len(videos)))
    places = "|".join(
        "+".join(["0", *["w0"] * (index % columns)])
        + "_"
        + "+".join(["0", *["h0"] * (index // columns)])
        for index in range(len(videos))
    )
    framed = "".join(f"[{index}]{_BORDER}[tile{index}];" for index in range(len(videos)))
    tiles = "".join(f"[tile{index}]" for index in range(len(videos)))
    stacked = f"{framed}{tiles}xstack=inputs={len(videos)}:layout={places}:fill=white,"
    joined = stacked if len(videos) > 1 else ""
    inputs = [["-t", str(_GRID_SECONDS), "-i", str(path.absolute())] for path in videos]
    return _gif(inputs, f"{joined}tpad=stop_mode=clone:stop_duration=0.5,fps={_GRID_FPS}")


def _gif(inputs: Sequence[Sequence[str]], filters: str) -> bytes:
    """One pass finds the colours, and a second uses them."""
    files = [part for each in inputs for part in each]
    palette = _ffmpeg(*files, "-filter_complex", f"{filters},palettegen", *_PNG, "-vcodec", "png")
    painted = f"{filters}[frames];[frames][{len(inputs)}]paletteuse=dither=none"
    return _ffmpeg(*files, *_PNG, "-i", "-", "-filter_complex", painted, "-f", "gif", given=palette)


def _ffmpeg(*arguments: str, given: bytes = b"") -> bytes:
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *arguments, "-"]
    if (result := subprocess.run(command, input=given, capture_output=True)).returncode:
        cause = result.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise UserError(f"ffmpeg could not make a GIF: {cause}. Upgrade imageio-ffmpeg.")
    return result.stdout


def _no_room() -> UserError:
    return UserError(
        f"Cannot write a video in {tempfile.gettempdir()}. Make room or set TMPDIR. A run then goes "
        "on with --resume."
    )
