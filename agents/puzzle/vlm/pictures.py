"""The pictures in a prompt, as PNG."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from envs.phyre.grid import CELLS, SIDE
from envs.phyre.rules import SCENE_SIZE

_INK = "#d00000"


def png(image: np.ndarray | Image.Image) -> bytes:
    picture = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    picture.save(content := io.BytesIO(), "png")
    return content.getvalue()


def with_grid(scene: np.ndarray) -> bytes:
    """Draws the numbered cells on the scene, at twice its size so that the numbers hide little."""
    size, cell = 2 * SCENE_SIZE, 2 * SCENE_SIZE // SIDE
    picture = Image.fromarray(scene).resize((size, size), Image.Resampling.NEAREST)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(20)
    for index in range(CELLS):
        top, left = (cell * each for each in divmod(index, SIDE))
        pen.rectangle((left, top, left + cell, top + cell), outline=_INK)
        middle = left + cell / 2, top + cell / 2
        pen.text(middle, str(index + 1), _INK, font, "mm", stroke_width=2, stroke_fill="white")
    return png(picture)
