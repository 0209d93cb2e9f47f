"""Paints outlines into PHYRE's rasters of colour codes, in which row 0 is the bottom."""

import math
from pathlib import Path

import numpy as np

from envs.core.jit import cached_under, compiled, inlined, source_hash
from envs.phyre.rules import MAX_VERTICES, SCENE_SIZE

PALETTE = np.frombuffer(
    bytes.fromhex("ffffff f34f46 6bcebb 1877f2 4b4aa4 b9cad2 000000"), np.uint8
).reshape(-1, 3)

_LEVEL = 1e-4  # pixels; an edge that rises by less lies along its row

_Window = tuple[int, int, int, int]  # first column, first row, end column, end row

_entry_point = cached_under(source_hash(Path(__file__), Path(__file__).with_name("rules.py")))


def rasterize(outlines: np.ndarray, codes: np.ndarray, size: int = SCENE_SIZE) -> np.ndarray:
    """Rasters (..., size, size) of outlines (..., shape, 9). Later shapes cover earlier ones."""
    frames = outlines.reshape(math.prod(outlines.shape[:-2]), *outlines.shape[-2:])
    rasters = np.empty((len(frames), size, size), np.uint8)
    scaled = frames if size == SCENE_SIZE else frames * (size / SCENE_SIZE)
    _paint(np.ascontiguousarray(scaled), codes.astype(np.uint8), rasters)
    return rasters.reshape(*outlines.shape[:-2], size, size)


def pose_outlines(shapes: np.ndarray, owners: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Outlines (frame, shape, 9) of shapes given in their bodies' frames, for poses (frame, body, 3)."""
    outlines = np.empty((len(poses), *shapes.shape))
    _pose(shapes, owners, np.ascontiguousarray(poses, np.float64), outlines)
    return outlines


def to_rgb(rasters: np.ndarray) -> np.ndarray:
    """Upright RGB images."""
    return np.asarray(PALETTE.take(rasters[..., ::-1, :], axis=0))


def shrunk(image: np.ndarray, size: int) -> np.ndarray:
    """By averaging, so that thin bars fade and do not vanish."""
    from PIL import Image

    return np.array(Image.fromarray(image).resize((size, size), Image.Resampling.BOX))


@_entry_point
def _pose(shapes: np.ndarray, owners: np.ndarray, poses: np.ndarray, outlines: np.ndarray) -> None:
    for shape in range(len(shapes)):
        own, angle, rotation = shapes[shape], 0.0, 1 + 0j
        for frame in range(len(poses)):
            pose, outline = poses[frame, owners[shape]], outlines[frame, shape]
            if _single(pose[2]) != angle and not own[-1]:
                angle = _single(pose[2])
                rotation = complex(math.cos(angle), math.sin(angle))
            for x in range(0, 2 * MAX_VERTICES, 2):
                corner = rotation * complex(own[x], own[x + 1])
                outline[x], outline[x + 1] = corner.real + pose[0], corner.imag + pose[1]
            outline[-1] = own[-1]


@_entry_point
def _paint(frames: np.ndarray, codes: np.ndarray, rasters: np.ndarray) -> None:
    """Each frame starts as a copy of the last, and is repainted only where a shape has moved."""
    size = rasters.shape[1]
    for frame in range(len(frames)):
        outlines, raster = frames[frame], rasters[frame]
        if frame == 0:
            _paint_window(outlines, codes, raster, (0, 0, size, size))
            continue
        for row in range(size):
            for column in range(size):
                raster[row, column] = rasters[frame - 1, row, column]
        for shape in range(len(codes)):
            before, after, moved = frames[frame - 1, shape], outlines[shape], False
            for index in range(len(after)):
                moved |= before[index] != after[index]
            if moved:
                old, new = _window_around(before, size), _window_around(after, size)
                _repaint(outlines, codes, raster, old, new)


@inlined
def _repaint(
    outlines: np.ndarray, codes: np.ndarray, raster: np.ndarray, old: _Window, new: _Window
) -> None:
    """Painting costs by the row, so two windows that share rows are painted as one."""
    if old[1] < new[3] and new[1] < old[3]:
        both = min(old[0], new[0]), min(old[1], new[1]), max(old[2], new[2]), max(old[3], new[3])
        _paint_window(outlines, codes, raster, both)
    else:
        _paint_window(outlines, codes, raster, old)
        _paint_window(outlines, codes, raster, new)


@inlined
def _within(position: float, first: int, end: int) -> int:
    return int(min(max(position, first), end))


@inlined
def _window_around(outline: np.ndarray, size: int) -> _Window:
    left, bottom, right, top = math.inf, math.inf, -math.inf, -math.inf
    for index in range(MAX_VERTICES):
        x, y = outline[2 * index], outline[2 * index + 1]
        left, bottom, right, top = min(left, x), min(bottom, y), max(right, x), max(top, y)
    reach = outline[-1] + 1
    return (
        _within(left - reach, 0, size),
        _within(bottom - reach, 0, size),
        _within(right + reach, 0, size),
        _within(top + reach, 0, size),
    )


@compiled
def _paint_window(
    outlines: np.ndarray, codes: np.ndarray, raster: np.ndarray, window: _Window
) -> None:
    first, first_row, end, end_row = window
    for row in range(first_row, end_row):
        _fill(raster[row], first, end, 0)
    for shape in range(len(codes)):
        outline = outlines[shape]
        left, bottom, right, top = _window_around(outline, len(raster))
        if right <= first or left >= end:
            continue
        for row in range(max(bottom, first_row), min(top, end_row)):
            start, stop = _circle_span(outline, row) if outline[-1] else _polygon_span(outline, row)
            _fill(raster[row], _within(start, first, end), _within(stop, first, end), codes[shape])


@inlined
def _fill(row: np.ndarray, first: int, end: int, code: int) -> None:
    for column in range(np.uint64(first), np.uint64(end)):
        row[column] = code


@inlined
def _circle_span(outline: np.ndarray, row: int) -> tuple[float, float]:
    """A circle covers the pixels whose centres are within it."""
    x, y, radius = _single(outline[0]), _single(outline[1]), outline[-1]
    room = _single(radius * radius - (row + 0.5 - y) ** 2)
    if room < 0:
        return 0.0, 0.0
    first, end = np.ceil(x - math.sqrt(room) - 0.5), np.floor(x + math.sqrt(room) - 0.5) + 1
    # The original leaves out a row's only pixel if that lies to the right of the circle's centre.
    return (0.0, 0.0) if end == first + 1 and first + 0.5 > x else (first, end)


@inlined
def _polygon_span(outline: np.ndarray, row: int) -> tuple[float, float]:
    """An edge bounds the rows between its rounded ends, and is measured at the middle of each."""
    left, right, y = math.inf, -math.inf, row + 0.5
    for index in range(MAX_VERTICES):
        after = (index + 1) % MAX_VERTICES
        x0, y0 = outline[2 * index], outline[2 * index + 1]
        x1, y1 = outline[2 * after], outline[2 * after + 1]
        if (np.rint(_single(y0)) <= row) != (np.rint(_single(y1)) <= row):
            first, last = min(x0, x1), max(x0, x1)
            if abs(y1 - y0) > _LEVEL:
                first = last = min(max(x0 + (y - y0) / (y1 - y0) * (x1 - x0), first), last)
            left, right = min(left, first), max(right, last)
    return np.rint(_single(left)), np.rint(_single(right))


@inlined
def _single(value: float) -> float:
    """Rounded to float32, as in the original. That decides pixels whose centres lie on an edge."""
    return float(np.float64(np.float32(value)))
