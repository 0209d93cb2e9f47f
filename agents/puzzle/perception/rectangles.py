"""The rectangles that fit inside a region, each with a side on a straight run of its boundary."""

from typing import NamedTuple

import numpy as np

from agents.puzzle.perception.regions import Region

_ON_SIDE = 0.75  # pixels
_STEP = 1.25  # pixels, which take in the next step of an edge that is nearly level
_PARALLEL = 0.85  # cosine
_CORNER = 1.5  # pixels of a side, at each end, along which the tangent is already turning
_UNSEEN_RISE = 0.5  # pixels
_LEAST_RUN = 6  # points
_PROBES = np.linspace(0.15, 0.85, 7)[:, None]  # places along a run at which the depth is measured
_SKIN = 3.0  # pixels; the depth of a rectangle that only lines the edge of a large solid


class Rectangle(NamedTuple):
    center: complex
    axis: complex  # of length 1
    half_length: float
    half_width: float

    def local(self, points: np.ndarray) -> np.ndarray:
        return np.asarray((points - self.center) * self.axis.conjugate())

    def distances(self, points: np.ndarray) -> np.ndarray:
        """How far each point is past the side that it is furthest past. It is negative inside."""
        own = self.local(points)
        return np.maximum(abs(own.real) - self.half_length, abs(own.imag) - self.half_width)

    def outline(self) -> np.ndarray:
        x, y = self.half_length, self.half_width
        corners = self.center + self.axis * np.array(
            [x + y * 1j, y * 1j - x, -x - y * 1j, x - y * 1j]
        )
        return np.append(corners.view(np.float64), 0)


def rectangles_in(region: Region) -> list[Rectangle]:
    rectangles, explained = [], np.zeros(len(region.points), bool)
    waiting = sorted((run for runs in region.runs for run in runs), key=len)
    while waiting:
        if explained[run := waiting.pop()].all():
            continue
        seed = _behind(region, region.points[run])
        depths = [seed.half_width, _SKIN / 2] if seed.half_width > 2 * _SKIN else [seed.half_width]
        for half_width in depths:
            center = seed.center + 1j * seed.axis * (half_width - seed.half_width)
            rectangle = seed._replace(center=center, half_width=half_width)
            for slack in (_STEP, _STEP, _ON_SIDE):
                rectangle = _refitted(region, rectangle, slack)
            rectangles.append(rectangle)
            explained |= rectangle.distances(region.points) < _ON_SIDE
        # A step of one pixel does not end a run, but it does end a rectangle.
        if _LEAST_RUN <= len(rest := run[~explained[run]]) < len(run):
            waiting.append(rest)
    return rectangles


def _behind(region: Region, edge: np.ndarray) -> Rectangle:
    """A first rectangle, as long as the edge and as deep as the region typically is behind it."""
    chord = edge[-1] - edge[0]
    inner = edge[1:-1] if len(edge) > 3 else edge
    axis = _direction(inner - inner.mean(), chord / abs(chord))
    own = (region.points - inner.mean()) * axis.conjugate()
    behind = (abs(own.real - abs(chord) * (_PROBES - 0.5)) < _ON_SIDE) & (own.imag > _ON_SIDE)
    depth = min(np.median(np.where(behind, own.imag, np.inf).min(1)), max(own.imag.max(), 1))
    return Rectangle(inner.mean() + 0.5j * axis * depth, axis, abs(chord) / 2, depth / 2)


def _refitted(region: Region, old: Rectangle, slack: float) -> Rectangle:
    """Stretches a rectangle until the boundary crosses it, and fits its two long sides again.

    Where it runs into another shape of its colour, it ends at the last visible point of its sides.
    """
    own, heading = old.local(region.points), (region.tangents * old.axis.conjugate()).real
    core = max(old.half_width - slack - 0.15, min(old.half_width - 0.1, 0.55))
    crossings = own.real[(abs(own.imag) < core) & ~region.cut]
    ends = np.sort(np.concatenate([[-np.inf], crossings, [np.inf]]))
    gap = np.diff(ends.clip(-old.half_length, old.half_length)).argmax()
    first, last = ends[gap : gap + 2]
    between = (first - 1 < own.real) & (own.real < last + 1)
    sides = [
        between & (abs(own.imag + sign * old.half_width) < slack) & (sign * heading > _PARALLEL)
        for sign in (1, -1)
    ]
    if np.count_nonzero(seen := sides[0] | sides[1]) < 2:
        return old
    turn = _direction(np.concatenate([own[on] - own[on].mean() for on in sides if on.any()]), 1)
    start, end = own.real[seen].min(), own.real[seen].max()
    # An end that shows lies amid the points that cross there.
    if start - first < 2 * _CORNER:
        start = crossings[(crossings <= first) & (crossings > first - 1)].mean()
    else:
        start -= _CORNER
    if last - end < 2 * _CORNER:
        end = crossings[(crossings >= last) & (crossings < last + 1)].mean()
    else:
        end += _CORNER
    # A slant that shows in no pixel is taken for none.
    tilt = np.angle((old.axis * turn) ** 4) / 4
    if upright := abs(tilt) * (end - start) < _UNSEEN_RISE:
        turn *= np.exp(-1j * tilt)
    across, middle = (own * turn.conjugate()).imag, np.median if upright else np.mean
    near, far = (
        middle(across[on]) if on.any() else sign * old.half_width
        for on, sign in zip(sides, (-1, 1), strict=True)
    )
    center = old.center + old.axis * turn * complex(start + end, near + far) / 2
    return Rectangle(center, old.axis * turn, max(end - start, 1) / 2, max(far - near, 1) / 2)


def _direction(offsets: np.ndarray, roughly: complex) -> complex:
    """The direction of the line that fits best, given the points' offsets from their mean."""
    doubled = (offsets**2).sum() * roughly.conjugate() ** 2
    return roughly * np.exp(0.5j * np.angle(doubled)) if doubled.real > 0 else roughly
