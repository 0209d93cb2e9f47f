"""Films a dataset's episodes."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from agents.demonstrations import Demonstration, Demonstrations
from agents.demonstrations.replay import replay_in
from envs.core.errors import UserError, check_integer
from envs.core.progress import progress, warn_once
from envs.core.storage import check_unused, write_bytes
from runners.datasets.replay import recipe_of
from runners.media.videos import Video

_LEAST_VIDEO_SIZE = 256  # smaller images are enlarged
_LEAST_CLIP = 100  # frames of video for a clip that moves throughout
_LEAST_SIDE = 16  # of an array that is taken for an image, unless it is plain RGB
_LABELS = {None: "episode", True: "success", False: "failure"}


def export(demos: Demonstrations, env: str | None, count: int, extension: str, out: Path) -> int:
    """The videos appear together at the end, so a failure leaves `out` free for another try."""
    check_integer("episodes", count, 1)
    check_unused(out)
    count = min(count, len(demos))
    with contextlib.ExitStack() as stack:
        made = functools.cache(lambda: stack.enter_context(recipe_of(demos, env).make(filmed=True)))
        advance = stack.enter_context(progress("Videos", count))
        try:
            out.mkdir(parents=True, exist_ok=True)
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=out)))
            for index in range(count):
                name, film = _film(demos, index, made, extension)
                write_bytes(scratch / name, film)
                advance()
            for path in list(scratch.iterdir()):
                path.rename(out / path.name)
        except OSError as error:
            raise UserError(
                f"Cannot write to {out}: {error.strerror}. Make room, or choose another --out."
            ) from None
    return count


def _film(
    demos: Demonstrations, index: int, made: Callable[[], gymnasium.Env], extension: str
) -> tuple[str, bytes]:
    """Stored clips come first. Then come stored RGB observations, unless they stand still."""
    demo, label = demos[index], _LABELS[demos.successes[index]]
    if clips := _clips(demo.infos):
        # Frames that were stored far apart are each held for a while.
        held = -(-_LEAST_CLIP // demo.infos["images"].shape[1])
        frames = (frame for clip in clips for frame in clip for _ in range(held))
        return _film_images(demos, index, extension, frames)
    arrays = [column for column in _columns(demo.observations) if column.dtype == np.uint8]
    rgb = next((column for column in arrays if column.shape[3:] == (3,)), None)
    if rgb is None or (rgb == rgb[0]).all():
        with _video(index, extension) as video:
            try:
                _show_replay(video, made(), demos, demo)
            except UserError as error:
                if rgb is None:
                    rgb = next((own for own in map(_as_rgb, arrays) if own is not None), None)
                if rgb is None:
                    raise
                warn_once(f"filming the stored images, since a replay failed. {error}")
            else:
                return video.finish(label)
    return _film_images(demos, index, extension, rgb)


def _film_images(
    demos: Demonstrations, index: int, extension: str, images: Iterable[np.ndarray]
) -> tuple[str, bytes]:
    with _video(index, extension) as video:
        for image in images:
            scale = -(-_LEAST_VIDEO_SIZE // len(image))
            video.show(image.repeat(scale, 0).repeat(scale, 1), demos.metadata.get("fps"))
        return video.finish(_LABELS[demos.successes[index]])


def _clips(infos: Mapping[str, Any]) -> list[np.ndarray]:
    """Each step's RGB frames, if its info has them as `images`, up to the last that moves."""
    images = infos.get("images")
    if not isinstance(images, np.ndarray) or images.dtype != np.uint8 or images.shape[4:] != (3,):
        return []
    # Another env's key of that name may hold its cameras' views, and then has them at the reset too.
    return [] if images[0].any() else [clip[: _moving_frames(clip)] for clip in images[1:]]


def _moving_frames(clip: np.ndarray) -> int:
    changes = [index for index in range(1, len(clip)) if (clip[index] != clip[index - 1]).any()]
    return max(changes, default=0) + 1


def _show_replay(
    video: Video, env: gymnasium.Env, demos: Demonstrations, demo: Demonstration
) -> None:
    for step in replay_in(env, demos, demo):
        (video.show_start if step.action is None else video.show_step)(env)


@contextlib.contextmanager
def _video(index: int, extension: str) -> Iterator[Video]:
    video = Video(str(index), extension)
    try:
        yield video
    finally:
        video.discard()


def _columns(observations: Any) -> Iterator[np.ndarray]:
    if isinstance(observations, Mapping | tuple):
        for part in observations.values() if isinstance(observations, Mapping) else observations:
            yield from _columns(part)
    elif isinstance(observations, np.ndarray):
        yield observations


def _as_rgb(images: np.ndarray) -> np.ndarray | None:
    """Makes RGB images from grey, channel-first or stacked ones. Of a stack, it takes the last."""
    if images.ndim == 5:
        images = images[:, -1]
    if images.ndim == 3:
        images = images[..., None]
    if images.ndim != 4:
        return None
    if images.shape[1] < images.shape[3]:
        images = np.moveaxis(images, 1, 3)
    if min(images.shape[1:3]) < _LEAST_SIDE:
        return None
    return images[..., -3:] if images.shape[3] % 3 == 0 else images[..., -1:].repeat(3, 3)
