"""The circles that fit inside a region, and follow part of its boundary."""

from typing import NamedTuple

import numpy as np

from agents.puzzle.perception.regions import Region
from envs.phyre.geometry import circle_outlines

_ON_ARC = 0.7  # pixels
_LEAST_ARC = 2.2  # radians that must be in view
_ROUGHNESS = 0.33  # pixels, root mean square; a drawn circle has about 0.25


class Circle(NamedTuple):
    center: complex
    radius: float

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Each point's distance from the circle's edge, which is negative inside."""
        return np.asarray(abs(points - self.center) - self.radius)

    def outline(self) -> np.ndarray:
        center = np.array([[self.center.real, self.center.imag]])
        return np.asarray(circle_outlines(center, np.array([self.radius]))[0])


def circles_in(region: Region) -> list[Circle]:
    """Grows circles from arcs: first the whole boundary, and then each bend between two runs."""
    circles, explained = [], region.abutting.copy()
    bends = [
        np.append(runs[index - 1], run) for runs in region.runs for index, run in enumerate(runs)
    ]
    for start in (np.arange(len(explained)), *bends):
        start = start[~explained[start]]
        if len(start) > 5 and (circle := _grown(region, region.points[start])):
            circles.append(circle)
            explained |= circle.distances(region.points) < _ON_ARC
    return circles


def _grown(region: Region, arc: np.ndarray) -> Circle | None:
    circle = _through(arc)
    if circle.distances(arc).std() > 1.5 * _ROUGHNESS:
        return None
    points, tangents = region.points[~region.abutting], region.tangents[~region.abutting]
    for slack in (2, 1.5, 1):
        turning = (tangents * (points - circle.center).conj()).imag > 0.7 * circle.radius
        arc = points[turning & (abs(circle.distances(points)) < slack * _ON_ARC)]
        if len(arc) < max(_LEAST_ARC * circle.radius, 6):
            return None
        circle = _through(arc)
    fits = circle.distances(points).min() > -1 and circle.distances(arc).std() < _ROUGHNESS
    return circle if fits else None


def _through(points: np.ndarray) -> Circle:
    """Fits a circle by Kåsa's least squares, about the points' mean."""
    offsets = points - (mean := points.mean())
    squares = abs(offsets) ** 2
    spread, skew, moment = squares.sum(), (offsets**2).sum(), (squares * offsets).sum()
    shift = (spread * moment - skew * moment.conjugate()) / (spread**2 - abs(skew) ** 2 + 1e-9)
    return Circle(mean + shift, abs(offsets - shift).mean())
