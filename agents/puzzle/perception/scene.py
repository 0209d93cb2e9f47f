"""Chooses among the fitted shapes, and joins them into bodies."""

import itertools

import numpy as np
from scipy.sparse.csgraph import connected_components

from agents.puzzle.perception.circles import Circle, circles_in
from agents.puzzle.perception.rectangles import Rectangle, rectangles_in
from agents.puzzle.perception.regions import Region, regions_of
from envs.phyre.geometry import OUTLINE_SIZE
from envs.phyre.observations import Scene
from envs.phyre.raster import PALETTE
from envs.phyre.rules import Color

Shape = Circle | Rectangle

_ONE_BODY = (Color.GREEN, Color.BLUE, Color.PURPLE)
_EXPLAINS = 0.65  # pixels from a shape, within which a boundary point is its own
_PIXEL_WORTH = 0.05  # boundary points; what matters to a ball is the surface
_SPILL = 1.0  # pixels by which a shape may pass the boundary at no cost
_SPILL_COST = 3.0  # for each boundary point that it passes by more
_LEAST_GAIN = 4.0  # boundary points
_JOINT = 2.5  # pixels


def perceive(image: np.ndarray) -> Scene:
    """The scene in an upright 256 x 256 RGB picture. What is hidden or outside it stays unknown."""
    reds, bodies = image[::-1, :, 0], []  # which alone tell the colours apart
    white = reds == PALETTE[Color.WHITE, 0]
    for color in range(Color.GREEN, len(Color)):
        covers = [_cover(region) for region in regions_of(reds == PALETTE[color, 0], white)]
        if color in _ONE_BODY and covers:
            bodies.append((color, [*itertools.chain(*covers)]))
        elif color == Color.BLACK:  # what never moves need not be joined
            bodies += [(color, [shape]) for shape in itertools.chain(*covers)]
        else:
            bodies += [(color, body) for cover in covers for body in _bodies(cover)]
    owners = np.repeat(np.arange(len(bodies)), [len(shapes) for _, shapes in bodies])
    outlines = [shape.outline() for _, shapes in bodies for shape in shapes]
    colors = np.array([color for color, _ in bodies], int)[owners]
    return Scene(np.reshape(outlines, (-1, OUTLINE_SIZE)), colors, owners)


def _cover(region: Region) -> list[Shape]:
    """Chooses shapes greedily, each explaining the most of what is left of the region."""
    circles = circles_in(region)
    if len(circles) == 1 and circles[0].distances(region.pixels).max() < _EXPLAINS:
        return [*circles]
    shapes: list[Shape] = [*circles, *rectangles_in(region)]
    distances = np.array([shape.distances(region.points) for shape in shapes])
    covered = [shape.distances(region.pixels) < 0.1 for shape in shapes]
    explains = np.hstack([distances < _EXPLAINS, covered])
    costs = _SPILL_COST * ((distances < -_SPILL) & ~region.abutting).sum(1)
    worth = np.append(np.where(region.cut, 0.2, 1), np.full(len(region.pixels), _PIXEL_WORTH))
    chosen: list[Shape] = []
    while (gains := explains @ worth - costs).max() >= _LEAST_GAIN or not chosen:
        chosen.append(shapes[best := gains.argmax()])
        worth[explains[best]] = 0
    return chosen


def _bodies(shapes: list[Shape]) -> list[list[Shape]]:
    if len(shapes) == 1:
        return [shapes]
    joined = [[_are_joined(one, other) for other in shapes] for one in shapes]
    count, labels = connected_components(np.array(joined), directed=False)
    return [[*itertools.compress(shapes, labels == label)] for label in range(count)]


def _are_joined(one: Shape, other: Shape) -> bool:
    """A jar's parts meet at their ends, and sticks cross. A bar that ends on another rests there."""
    if min(one.distances(np.array(other.center)), other.distances(np.array(one.center))) < 0:
        return True
    if not (isinstance(one, Rectangle) and isinstance(other, Rectangle)):
        return False
    sine = (one.axis.conjugate() * other.axis).imag
    if abs(sine) < 0.2:
        return False
    spares = []  # how far each goes on past the point where their middle lines meet
    for own, its in ((one, other), (other, one)):
        along = its.local(np.array(own.center)).imag / sine
        spares.append(own.half_length - abs(along) - its.half_width)
    butted = -2 * max(one.half_width, other.half_width) - _JOINT  # one may stop at the other's face
    corner = abs(sine) > 0.9 and abs(max(spares)) < _JOINT and min(spares) > butted
    return corner or min(spares) > 2 * _JOINT
