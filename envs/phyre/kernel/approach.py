"""When a mover's sweep first brings it to the impact distance from a static shape.

The narrowest gap gives a direction. While the shapes stay apart along it they cannot meet, so time
skips ahead to where that ends, and the gap is measured afresh. Times are shares of the sweep. Any
time within the tolerance would be sound physics, but a verdict can depend on which one is found.
"""

from typing import NamedTuple

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.clearance import impact_distance
from envs.phyre.kernel.constants import HALF, HUGE, IMPACT_TOLERANCE, ONE, ZERO
from envs.phyre.kernel.layout import Contact, World
from envs.phyre.kernel.motion import frame_at
from envs.phyre.kernel.nearest import Gap, narrowest_gap
from envs.phyre.kernel.shapes import farthest_along, middle_of
from envs.phyre.kernel.vectors import Frame, Vector, dot, to_world, unrotated

NEVER = HUGE

# These limits only end searches that rounding has stalled.
_MAX_SKIPS, _MAX_CALIPERS, _MAX_PROBES = 20, 8, 50


class _Caliper(NamedTuple):
    """Reads the distance between a point of each body, along a gap's direction."""

    gap: Gap
    on_owner: Vector  # each in its own body's frame
    on_guest: Vector


class _Reading(NamedTuple):
    time: float
    distance: float


@compiled
def time_of_impact(world: World, contact: Contact) -> float:
    """`NEVER` if the sweep stays clear, and also if the cores intersect, which is too late."""
    target, now = impact_distance(contact), ZERO
    for _ in range(_MAX_SKIPS):
        gap = narrowest_gap(world, contact, now)
        if gap.width < target + IMPACT_TOLERANCE:
            return now if gap.width > ZERO else NEVER
        later = _open_until(world, gap, now, target)
        if later == now:
            return now
        if later >= ONE:
            break
        now = later
    return NEVER


@inlined
def _open_until(world: World, gap: Gap, now: float, target: float) -> float:
    """The time at which the gap has closed to the target, or `NEVER`.

    A turning body may lead with another vertex by then, so each answer is checked with a new caliper.
    """
    low, high, horizon = target - IMPACT_TOLERANCE, target + IMPACT_TOLERANCE, ONE
    for _ in range(_MAX_CALIPERS):
        caliper = _tightest_caliper(world, gap, horizon)
        end = _read(world, caliper, horizon)
        if end.distance > low:
            return horizon if end.distance <= high else NEVER
        start = _read(world, caliper, now)
        if start.distance <= high:
            return now if start.distance >= low else NEVER
        horizon = _crossing(world, caliper, start, end, target)
    return NEVER


@inlined
def _crossing(
    world: World, caliper: _Caliper, wide: _Reading, narrow: _Reading, target: float
) -> float:
    """Halves and interpolates by turns. A ball's distance is linear, so it takes two probes at most."""
    latest = narrow.time
    for probe in range(_MAX_PROBES):
        time = HALF * (wide.time + narrow.time)
        if probe % 2:
            span, fall = narrow.time - wide.time, narrow.distance - wide.distance
            time = wide.time + (target - wide.distance) * span / fall
        reading = _read(world, caliper, time)
        if abs(reading.distance - target) < IMPACT_TOLERANCE:
            return time
        wide, narrow = (reading, narrow) if reading.distance > target else (wide, reading)
    return latest


@inlined
def _tightest_caliper(world: World, gap: Gap, time: float) -> _Caliper:
    owner, guest = world.shapes[gap.owner], world.shapes[gap.guest]
    frame, guest_frame, direction = _posed(world, gap, time)
    leading = farthest_along(guest.vertices, unrotated(guest_frame.rotation, -direction))
    if gap.feature.is_face:
        return _Caliper(gap, middle_of(owner, gap.feature.number), guest.vertices[leading])
    corner = farthest_along(owner.vertices, unrotated(frame.rotation, direction))
    return _Caliper(gap, owner.vertices[corner], guest.vertices[leading])


@compiled
def _read(world: World, caliper: _Caliper, time: float) -> _Reading:
    frame, guest_frame, direction = _posed(world, caliper.gap, time)
    offset = to_world(guest_frame, caliper.on_guest) - to_world(frame, caliper.on_owner)
    return _Reading(time, dot(offset, direction))


@inlined
def _posed(world: World, gap: Gap, time: float) -> tuple[Frame, Frame, Vector]:
    """The owner's frame, the guest's, and the gap's direction in the world. A face's turns with it."""
    frame = frame_at(world.bodies[world.shapes[gap.owner].body], time)
    guest_frame = frame_at(world.bodies[world.shapes[gap.guest].body], time)
    turned = frame.rotation * gap.direction
    return frame, guest_frame, turned if gap.feature.is_face else gap.direction
