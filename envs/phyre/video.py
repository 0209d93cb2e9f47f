"""Frames that show an attempt."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from envs.phyre.motion import Rollout
from envs.phyre.rules import Status

FRAMES_PER_SECOND = 25
STRIDE = 6  # steps per frame, so that videos run at two and a half times real speed
_FAILURES_IN_FULL = 3  # later ones show only where the ball was put
_PAUSE = 8  # frames held at either end of an attempt
_STILL = 0.05  # pixels or radians per frame


def attempt_frames(rollout: Rollout, attempt: int) -> list[np.ndarray]:
    solved = rollout.status == Status.SOLVED
    caption = f"attempt {attempt}"
    if not solved and attempt > _FAILURES_IN_FULL:
        return [captioned(rollout.images()[0], caption)] * 2
    moving = np.flatnonzero(np.abs(np.diff(rollout.poses, axis=0)).max((1, 2)) > _STILL)
    images = rollout.images()[: moving.max(initial=0) + 2]
    frames = [captioned(image, caption) for image in images]
    ending = captioned(images[-1], f"{caption}: {'solved' if solved else 'failed'}")
    return frames[:1] * _PAUSE + frames + [ending] * (3 * _PAUSE if solved else _PAUSE)


def captioned(image: np.ndarray, text: str) -> np.ndarray:
    canvas, font = Image.fromarray(image), ImageFont.load_default(13)
    ImageDraw.Draw(canvas).text((6, 4), text, "#444", font, stroke_width=2, stroke_fill="white")
    return np.array(canvas)
