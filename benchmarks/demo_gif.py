"""Makes the README's picture: `kde` on four PHYRE test tasks, over four manipulation tasks."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from runners import evaluate

TEMPLATES = ("00003", "00006", "00016", "00020")
_FRAME_MS, _LENGTH_MS = 80, 8000


def main() -> None:
    puzzles = _videos("phyre/BallWithin-v0", "kde", int(TEMPLATES[-1]) + 1)
    top = [puzzles[int(template)] for template in TEMPLATES]
    tabletop = (f"manip/{name}-v0" for name in ("Pick", "Push", "Bowl"))
    bottom = [_in_a_row(_videos(env, "residual", 5, pretrained=True)) for env in tabletop]
    bottom.append(_in_a_row([video[:1000] for video in _videos("adroit/Door-v0", "scripted", 8)]))
    first, *rest = (
        Image.fromarray(
            np.vstack([np.hstack([v[min(time, len(v) - 1)] for v in row]) for row in (top, bottom)])
        )
        for time in range(0, _LENGTH_MS, _FRAME_MS)
    )
    path = Path(__file__).parents[1] / "docs" / "demo.gif"
    first.save(path, save_all=True, append_images=rest, duration=_FRAME_MS, loop=0)


def _videos(env: str, agent: str, count: int, **options: Any) -> list[list[np.ndarray]]:
    with tempfile.TemporaryDirectory() as out:
        run = evaluate(env, agent, episodes=count, videos=count, out=out, **options)
        return [_frames(run.path / episode["video"]) for episode in run.episodes]


def _frames(path: Path) -> list[np.ndarray]:
    """One for each millisecond, since the videos differ in their rates."""
    frames = []
    with Image.open(path) as video:
        for frame in ImageSequence.Iterator(video):
            framed = np.array(ImageOps.expand(frame.convert("RGB"), 2, "silver"))
            frames += [framed] * frame.info["duration"]
    return frames


def _in_a_row(videos: list[list[np.ndarray]]) -> list[np.ndarray]:
    return [frame for video in videos for frame in video]


if __name__ == "__main__":
    main()
