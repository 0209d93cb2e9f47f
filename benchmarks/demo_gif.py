"""Makes the README's picture: the `kde` agent on four test tasks, side by side."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from envs.phyre.video import FRAMES_PER_SECOND
from runners import evaluate

TEMPLATES = ("00003", "00006", "00016", "00020")


def _frames(path: Path) -> list[np.ndarray]:
    """At a fixed rate, since a GIF stores repeated frames as one."""
    with Image.open(path) as video:
        return [
            np.pad(np.array(frame.convert("RGB")), ((2, 2), (2, 2), (0, 0)), constant_values=190)
            for frame in ImageSequence.Iterator(video)
            for _ in range(round(frame.info["duration"] * FRAMES_PER_SECOND / 1000))
        ]


def main() -> None:
    with tempfile.TemporaryDirectory() as out:
        count = int(TEMPLATES[-1]) + 1
        run = evaluate("phyre/BallWithin-v0", "kde", episodes=count, videos=count, out=out)
        videos = [
            _frames(run.path / e["video"]) for e in run.episodes if e["template"] in TEMPLATES
        ]
    first, *rest = (
        Image.fromarray(np.hstack([video[min(index, len(video) - 1)] for video in videos]))
        for index in range(max(map(len, videos)))
    )
    path = Path(__file__).parents[1] / "docs" / "demo.gif"
    first.save(path, save_all=True, append_images=rest, duration=1000 / FRAMES_PER_SECOND, loop=0)


if __name__ == "__main__":
    main()
