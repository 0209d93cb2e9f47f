"""The simulator's whole state, as one record of fixed size."""

from typing import Any, TypeAlias

import numpy as np

from envs.phyre import rules

MAX_MOVERS = rules.MAX_DYNAMIC_BODIES + rules.MAX_BALLS
MAX_SHAPES = rules.MAX_SHAPES + rules.WALL_COUNT + rules.MAX_BALLS
MAX_CONTACTS = 512
STRETCH = 8  # steps between checkpoints
STATE_SIZE = 6  # x, y and angle, and their rates
LANES = 16  # worlds that are simulated side by side
SEATS, ROWS = 4, 10  # the most movers and constraints of a pile that a lane can take

# Records of the types below. Numba passes them by pointer.
Box: TypeAlias = Any
Shape: TypeAlias = Any
Body: TypeAlias = Any
Contact: TypeAlias = Any
Constraint: TypeAlias = Any
Lever: TypeAlias = Any
Row: TypeAlias = Any
Bundle: TypeAlias = Any
World: TypeAlias = Any
Checkpoint: TypeAlias = Any
Trial: TypeAlias = Any

_REAL, _VECTOR, _FLAG = np.float32, np.complex64, np.bool_
_INDEX = np.uint16  # unsigned, so that Numba adds no check for negative indices
_COUNT = np.int16
_MOVERS = np.int32  # a set of them: see `bitsets`


def _record(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


BOX = _record(left=_REAL, bottom=_REAL, right=_REAL, top=_REAL)

# A shape is a core, which is a polygon or a point, widened by a radius.
# Unused vertices repeat the first ones, so that hot loops can have a fixed length.
SHAPE = _record(
    vertices=(_VECTOR, rules.MAX_VERTICES),  # in the body's frame; a circle has one, its centre
    normals=(_VECTOR, rules.MAX_VERTICES),
    radius=_REAL,  # a polygon's skin
    count=_COUNT,
    body=_INDEX,
)

BODY = _record(
    center=_VECTOR,  # of mass
    velocity=_VECTOR,
    angle=_REAL,
    spin=_REAL,
    origin=_VECTOR,  # origin and rotation follow from center and angle: see `motion.place`
    rotation=_VECTOR,
    placed_angle=_REAL,  # the angle that `rotation` stands for
    start_center=_VECTOR,  # where this step's sweep starts, and when, as a share of the step
    start_angle=_REAL,
    start_rotation=_VECTOR,
    start_time=_REAL,
    odometer=np.float64,  # m; no vertex has gone farther in all its sweeps
    local_center=_VECTOR,
    inverse_mass=_REAL,
    inverse_inertia=_REAL,
    reach=_REAL,  # from the centre of mass to the farthest vertex
    rest_time=_REAL,
    neighbours=_MOVERS,  # those that it has had a contact with since a checkpoint
    first_shape=_COUNT,
    end_shape=_COUNT,
    impacts=_COUNT,  # in this step
    dynamic=_FLAG,
    round=_FLAG,
)

_CONTACT_POINT = _record(
    local=_VECTOR,  # in the frame of the polygon that does not own the line
    normal_impulse=_REAL,  # both impulses are kept to warm-start the next step
    friction_impulse=_REAL,
    features=_COUNT,  # which corner met which face, to recognise the point again
)

# Two shapes whose boxes overlap. If just one is a circle, it is B. Otherwise A has the lower index.
CONTACT = _record(
    rank=np.int64,  # sorts contacts by age
    clear_until=np.float64,  # m; the cores cannot meet before their two odometers add up to this
    movers=_MOVERS,
    radii=_REAL,  # of both shapes together
    shape_a=_INDEX,
    shape_b=_INDEX,
    body_a=_INDEX,
    body_b=_INDEX,
    count=_COUNT,  # of points; the shapes touch if there are any
    impacts=_COUNT,  # in this step
    linked=_FLAG,  # both bodies are movers
    is_goal=_FLAG,  # they are the two goal bodies
    missed=_FLAG,  # a predicted impact did not happen
    line_on_b=_FLAG,  # unless both are circles, the points press on a line that one shape owns
    line_normal=_VECTOR,  # outward, in the owner's frame
    line_point=_VECTOR,
    points=(_CONTACT_POINT, 2),
)

# A point of a constraint. A compliance is a speed per unit of impulse, and a mass is its inverse.
_LEVER = _record(
    arm=_VECTOR,  # from the mover's centre of mass
    base_arm=_VECTOR,
    normal_impulse=_REAL,
    friction_impulse=_REAL,
    normal_compliance=_REAL,
    normal_mass=_REAL,
    joint_mass=_REAL,  # the normal mass while the other point holds too
    friction_mass=_REAL,
    bounce=_REAL,  # the speed at which the point should open
)

# A touching contact, while it is being solved: see `constraints`.
CONSTRAINT = _record(
    contact=_INDEX,
    mover=_INDEX,
    base=_INDEX,
    count=_COUNT,
    linked=_FLAG,
    normal=_VECTOR,
    inverse_mass=_REAL,
    inverse_inertia=_REAL,
    base_inverse_mass=_REAL,
    base_inverse_inertia=_REAL,
    coupling=_REAL,  # the compliance from one point to the other
    coupled_mass=_REAL,  # the same entry of the inverse matrix
    levers=(_LEVER, 2),
)

_IN_LANES = (_REAL, LANES)
_VECTOR_IN_LANES = _record(x=_IN_LANES, y=_IN_LANES)


def _in_lanes(record: np.dtype) -> dict[str, Any]:
    """A record's numbers and vectors, each as an array with a place for every lane."""
    layouts = {_REAL: _IN_LANES, _VECTOR: _VECTOR_IN_LANES}
    kinds = {name: record[name].type for name in record.names or ()}
    return {name: layouts[kind] for name, kind in kinds.items() if kind in layouts}


# The piles of several worlds: see `lanes`.
_ROW = _record(
    mover=(np.int32, LANES),  # both are seats
    base=(np.int32, LANES),
    count=(np.int32, LANES),
    **_in_lanes(CONSTRAINT),
    levers=(_record(**_in_lanes(_LEVER)), 2),
)
_SEAT = _record(velocity=_VECTOR_IN_LANES, spin=_IN_LANES)
_BUNDLE = _record(
    seats=(_SEAT, SEATS),
    mover=_SEAT,  # copies of the two bodies that the present row acts on
    base=_SEAT,
    rows=(_ROW, ROWS),
)

# Dynamic bodies (movers) come first, with the player's balls last among them. Shapes are in the
# order of the task file, balls last. An absent mover is asleep and has an empty box.
WORLD = _record(
    step=np.int32,
    streak=np.int32,  # consecutive steps, up to now, on which the goal bodies touched
    longest_streak=np.int32,
    awake=_MOVERS,
    waiting=_MOVERS,  # those that have yet to move in this step
    shortcuts=_FLAG,
    endless=_FLAG,  # it runs on after the task is solved
    crowded=_FLAG,  # contacts were lost for lack of room
    subject=_INDEX,
    target=_INDEX,
    mover_count=_COUNT,
    body_count=_COUNT,
    shape_count=_COUNT,
    contact_count=_COUNT,
    island_size=_COUNT,  # zero, except while an island is being moved
    constraint_count=_COUNT,
    island=(_INDEX, MAX_MOVERS),
    frontier=(_INDEX, MAX_MOVERS),
    moved_count=_COUNT,
    moved=(_INDEX, MAX_SHAPES),  # shapes whose boxes changed, and so may have new neighbours
    bodies=(BODY, MAX_SHAPES),
    shapes=(SHAPE, MAX_SHAPES),
    boxes=(BOX, MAX_SHAPES),
    # What follows is written before it is read.
    trails=(BOX, MAX_SHAPES),  # all that each box has covered since the last checkpoint
    ways=(BOX, MAX_SHAPES),  # all that each box can yet cover: see `settling`
    contacts=(CONTACT, MAX_CONTACTS),  # oldest first
    constraints=(CONSTRAINT, MAX_CONTACTS),
)
SCENE_BYTES = WORLD.fields["trails"][1]  # type: ignore[index]

# When and where two bodies last touched, and whether their latest event says that they still do.
TOUCH = _record(step=np.int32, position_sum=_VECTOR, points=_REAL, noted=_FLAG)

# Two bodies began or ceased to touch.
EVENT = _record(step=np.int32, position=_VECTOR, mover=_INDEX, other=_INDEX, began=_FLAG)

# The part of a world that changes.
CHECKPOINT = _record(
    step=np.int32,
    streak=np.int32,
    longest_streak=np.int32,
    awake=_MOVERS,
    solves_itself=_FLAG,  # in the first of a recording, which is then of no use
    contact_count=_COUNT,
    bodies=(BODY, MAX_MOVERS),
    boxes=(BOX, MAX_SHAPES),
    trails=(BOX, MAX_SHAPES),  # covered between this checkpoint and the next
    trails_ahead=(BOX, MAX_SHAPES),  # covered from here to the end
    contacts=(CONTACT, MAX_CONTACTS),
    states=(_REAL, (STRETCH, MAX_MOVERS, STATE_SIZE)),  # after each step up to the next checkpoint
)

# One action on its way to a verdict: see `sharing`.
_TRIAL = _record(
    action=np.int64,  # its index
    stretch=np.int64,  # the index of the checkpoint from which it is running
    present=np.int64,  # the movers that are simulated
    absent=np.int64,  # those that still move as recorded
    latest=CHECKPOINT,
)
SCRATCH = _record(bundle=_BUNDLE, start=CHECKPOINT, trials=(_TRIAL, LANES))
