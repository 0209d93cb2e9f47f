"""Pick, Push and Bowl: a parallel gripper over a table. Lengths are in metres."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import mujoco
import numpy as np

from envs.core.errors import check_choice
from envs.core.progress import warn_once
from envs.manipulation.dynamics import derive_constants
from envs.manipulation.env import ManipulationEnv, Verdict
from envs.manipulation.shapes import Part, every_part, labels_by_root
from envs.manipulation.tabletop_model import compiled_model, free_bodies, rest_height_of_mesh
from envs.render.scene import BACKGROUND, GOAL, ROBOT, Camera

STRIDE = 0.02  # how far a full action moves the gripper in a step
_OPEN = 0.05  # each finger's travel
_REACH = (0.24, 0.2)  # an object further out in x or y cannot be brought back
_HOLDING_FORCE, _JAMMING_FORCE, _JAMMED_STEPS = 1.0, 15.0, 10  # newtons on a finger
_ROBOT_JOINTS, _BALL = 5, mujoco.mjtGeom.mjGEOM_SPHERE.value
_AIRBORNE, _LANDED = 0.04, 0.005  # the object's height over its rest


class TabletopEnv(ManipulationEnv):
    """A parallel gripper over a table, which holds objects by friction alone.

    It runs at 10 steps a second. An action is the gripper's speed in x, y and z, where 1 is 0.2
    m/s, and then the speed of its fingers, where 1 opens them and -1 closes and squeezes. An
    episode ends with a reward of 1 on success, or with no reward on a failure, whose reason is
    `info["outcome"]`. Lengths are in metres, and z is up. The named cameras are `default`, `top`,
    `side` and `wrist`.

    To add a task of your own, extend this class, set `revision = 1`, and write `place` and
    `succeeded`. Write `progress` too if you want the dense reward or the `cem` agent. Register the
    class with a `max_episode_steps`, or its episodes may never end. Your methods may read the
    attributes below.

    Attributes:
        revision: Set this to 1 in a subclass, so that the task behaves as the `-v1` envs do. With
            the default of 0, it has the [faults of the `-v0` envs](../manipulation.md#the--v0-ids).
        bodies: Set this in a subclass to the task's bodies, as MJCF (MuJoCo's XML). The default is
            a cube. One body with a free joint, and its geom, must be named `object`. A mocap body
            named `goal` is optional. Any further bodies count as objects in the mask, and with
            `revision = 1`, the `state` observation ends with their joints' positions and then their
            velocities.
        assets: Set this in a subclass to the task's meshes, textures and materials, as MJCF, such
            as `<mesh name="mug" file="mug.obj"/>`. Paths start from the folder of your Python file.
            MuJoCo collides a mesh as its convex hull.
        sizes: Set this in a subclass to the range from which each reset draws the object's width.
            The default is 0.03 to 0.06. Give the geom in `bodies` the largest of these widths. A
            mesh keeps its own size. For any other object but a cube or a ball, also write `resize`
            and `rest_height`.
        tool: The position of the point between the fingertips, as a view into the simulator.
        object: The object's position and then its quaternion, as a view into the simulator.
        goal: The position of the body named `goal`, as a view into the simulator.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    camera = Camera((0.0, -0.56, 0.56), (0.0, 0.02, 0.055), 32)
    other_cameras: ClassVar = {
        "top": Camera((0.0, 0.0, 0.9), (0.0, 0.0, 0.0), 32, (0, 1, 0)),
        "side": Camera((0.72, 0.0, 0.3), (0.0, 0.0, 0.06), 32),
    }
    wrist_camera = "gripper", Camera((0.0, -0.07, 0.075), (0.0, 0.0, -0.015), 75)
    substeps, tallied = 10, ("jammed_steps", "airborne_steps")
    bodies: ClassVar[str] = """<body name="object" childclass="object">
        <freejoint/><geom name="object" type="box" size="0.03 0.03 0.03"/></body>"""
    assets: ClassVar[str] = ""
    sizes: ClassVar[tuple[float, float]] = (0.03, 0.06)

    def load_physics(self) -> tuple[Any, Any]:
        model = compiled_model(self)
        data = mujoco.MjData(model)
        # Views, which follow the simulation.
        self.tool, self.object = data.qpos[:3], data.joint(model.body("object").jntadr[0]).qpos
        self._fingers = data.qpos[3:5]
        self._velocity = data.joint(model.body("object").jntadr[0]).qvel[:3]
        self.half_size, self.forces = model.geom("object").size, data.sensordata
        mocaps = [model.body(i).name for i in np.flatnonzero(model.body_mocapid >= 0)]
        index = mocaps.index("goal") if "goal" in mocaps else 0
        self.goal = data.mocap_pos[index] if mocaps else np.zeros(3)
        further = (np.arange(model.njnt) >= _ROBOT_JOINTS) & (
            model.jnt_bodyid != model.body("object").id
        )
        joints = list(map(data.joint, np.flatnonzero(further)))
        if joints and not self.revision:  # stored episodes and checkpoints have the shorter state
            warn_once(
                f"Set revision = 1 in {type(self).__name__}, so that `state` has all its bodies."
            )
            joints = []
        self._further = [joint.qpos for joint in joints] + [joint.qvel for joint in joints]
        self._mesh_rest, self._fitted = rest_height_of_mesh(model), b""
        # A mesh's origin may be anywhere, such as at its base.
        self._middle = self.object[:3] if self._mesh_rest is None else data.geom("object").xpos
        return model, data

    def pose_of(self, body: str) -> np.ndarray:
        """Gives access to the pose of any free body, such as a second object.

        Args:
            body: The name of a body in `bodies` that has a free joint.

        Returns:
            Its position and then its quaternion, as a view into the simulator that you can read or
            set.
        """
        check_choice("free body", body, free_bodies(self.model))
        return self.data.joint(self.model.body(body).jntadr[0]).qpos

    def visible_parts(self) -> list[Part]:
        model, labels = self.model, {"world": BACKGROUND, "gripper": ROBOT, "goal": GOAL}
        parts = every_part(model, labels_by_root(model, labels))
        if self.revision:
            return parts
        return [part for part in parts[: model.ngeom] if part[0].group[0] == 0]

    def arrange(self, random: np.random.Generator, options: Mapping[str, Any]) -> None:
        self.tool[:] = random.uniform((-0.12, -0.08, 0.11), (0.12, 0.1, 0.15))
        self.data.qpos[3:5] = _OPEN
        self.resize(random.uniform(*self.sizes) / 2)
        yaw = random.uniform(-0.3, 0.3)
        self.object[2:] = self.rest_height, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
        self.place(random)

    def resize(self, half: float) -> None:
        """Sets the object's size and inertia at a reset.

        Override it for an object that is not a cube, a ball or a mesh, as `Push` does for its
        cylinder.

        Args:
            half: Half of the width that was drawn from `sizes`, in metres.
        """
        # The model is compiled at the largest size, so that its collision bounds stay valid.
        if self._mesh_rest is None:
            body, is_ball = self.model.body("object"), self.model.geom("object").type[0] == _BALL
            self.half_size[:] = half
            body.inertia = body.mass * 2 / (5 if is_ball and self.revision else 3) * half**2

    def place(self, random: np.random.Generator) -> None:
        """Places the object and the goal for a new episode. Every task writes this method.

        Set `self.object[:2]` and, if the task has a goal, `self.goal[:2]`. The object's size,
        height and yaw and the gripper's start are already set. Place other bodies through
        `pose_of`.

        Args:
            random: The episode's generator. Draw from it alone, so that the seed decides the
                episode.
        """
        raise NotImplementedError

    def succeeded(self) -> bool:
        """Judges the task after each step. Every task writes this method.

        Returns:
            Whether the task is done, which ends the episode with a reward of 1.
        """
        raise NotImplementedError

    def progress(self) -> float:
        """Measures progress, for `reward="dense"` and the `cem` agent. Nothing else needs it.

        Returns:
            A number that rises toward success. The dense reward adds its change over each step.
        """
        raise NotImplementedError(f"The dense reward needs {type(self).__name__}.progress().")

    @property
    def rest_height(self) -> float:
        """The z of the object's origin when the object rests on the table."""
        return self.half_size[2] if self._mesh_rest is None else self._mesh_rest

    @property
    def height(self) -> float:
        """How far the object has been lifted above its `rest_height`."""
        return self.object[2] - self.rest_height

    @property
    def opening(self) -> float:
        """The distance between the fingers, from 0 to 0.1."""
        return self._fingers[0] + self._fingers[1]

    @property
    def holding(self) -> bool:
        """Whether the object is between the fingers, and both press on it with over 1 N."""
        half, reach = self.half_size[0], 0.04
        if self._mesh_rest is not None:
            half, reach = min(self.half_size) / 2, max(reach, self.model.geom("object").rbound[0])
        between = self.opening > half and math.dist(self.tool, self._middle) < reach
        return between and min(self.forces) > _HOLDING_FORCE

    def from_goal(self) -> float:
        """Measures how far the object is from the goal.

        Returns:
            The horizontal distance in metres, which ignores their heights.
        """
        return math.dist(self.object[:2], self.goal[:2])

    def robot_signals(self) -> np.ndarray:
        return np.array(
            [*self.tool.tolist(), self.opening, *(self.forces / _JAMMING_FORCE).tolist()]
        )

    def true_state(self) -> np.ndarray:
        position, velocity = self.object[:3], self._velocity
        parts = [
            self.robot_signals(),
            self.object,
            self.half_size[:1],
            velocity,
            position - self.tool,
        ]
        if self.model.nmocap:
            parts += [self.goal[:2], self.goal[:2] - position[:2]]
        return np.concatenate(parts + self._further)

    def judge(self) -> Verdict:
        jammed = max(self.forces.tolist()) > _JAMMING_FORCE
        self.tally["jammed_steps"] = self.tally["jammed_steps"] + 1 if jammed else 0
        self.tally["airborne_steps"] += bool(self.height > _AIRBORNE)
        success, failure = self.succeeded(), self.failure()
        return Verdict(success, success or failure is not None, failure)

    def failure(self) -> str | None:
        """Checks after each step whether the episode has failed. Override it to change the rules.

        Returns:
            `out_of_reach`, `jammed` or `dropped`, which ends the episode and becomes
            `info["outcome"]`, or `None` if the episode goes on.
        """
        if abs(self.object[0]) > _REACH[0] or abs(self.object[1]) > _REACH[1]:
            return "out_of_reach"
        if self.tally["jammed_steps"] >= _JAMMED_STEPS:
            return "jammed"
        if self.tally["airborne_steps"] and self.height < _LANDED and not self.holding:
            return "dropped"
        return None

    def grasp_progress(self) -> float:
        """Measures progress toward a grasp, as a term that you can add to `progress`.

        Returns:
            A number that rises as the gripper lines up over the object, comes down around it, and
            holds it.
        """
        aside = math.dist(self.tool[:2], self._middle[:2])
        return 0.5 * self.holding - 10 * (aside + math.dist(self.tool, self._middle))

    def _fields(self) -> list[np.ndarray]:
        """From revision 1, a saved state has the colours too, since a task may draw them at a reset."""
        return super()._fields() + [self.model.geom_rgba] * self.revision

    def _fit_to_sizes(self) -> None:
        watched = self.model.body_inertia, self.model.dof_M0  # the second is derived from the first
        if self.revision and b"".join(watched) != self._fitted:
            derive_constants(self.model)
            self._fitted = b"".join(watched)


class Pick(TabletopEnv):
    """Grasp the cube, and lift it 8 cm."""

    lift = 0.08

    def place(self, random: np.random.Generator) -> None:
        self.object[:2] = random.uniform((-0.14, -0.1), (0.14, 0.1))

    def succeeded(self) -> bool:
        return self.height > self.lift and self.holding

    def progress(self) -> float:
        return self.grasp_progress() + 20 * min(self.height, self.lift)


class Push(TabletopEnv):
    """Push the puck until its centre is within 2.5 cm of the green disc's. Lifting it fails."""

    bodies = """<body name="object" childclass="object">
        <freejoint/><geom name="object" type="cylinder" size="0.035 0.015"/></body>
    <body name="goal" mocap="true">
        <geom type="cylinder" size="0.04 0.0005" rgba="0.2 0.72 0.35 1"/></body>"""
    sizes = (0.05, 0.07)

    def resize(self, half: float) -> None:
        self.half_size[0] = half
        across = half**2 / 4 + self.rest_height**2 / 3
        body = self.model.body("object")
        body.inertia = body.mass * (across, across, half**2 / 2)

    @property
    def rest_height(self) -> float:
        return self.half_size[1]

    def place(self, random: np.random.Generator) -> None:
        self.object[:2] = random.uniform((-0.1, -0.07), (-0.02, 0.07))
        self.goal[:2] = random.uniform((0.07, -0.08), (0.14, 0.08))

    def succeeded(self) -> bool:
        return self.from_goal() < 0.025 and self.failure() is None

    def failure(self) -> str | None:
        return "lifted" if self.height > _AIRBORNE / 2 else super().failure()

    def progress(self) -> float:
        return -10 * (math.dist(self.tool, self.object[:3]) + 3 * self.from_goal())


def _bowl(radius: float, staves: int) -> str:
    geoms = [
        f'<geom type="cylinder" size="{radius} 0.002" pos="0 0 0.002" contype="0" conaffinity="0"/>'
    ]
    middle = radius + 0.005
    for stave in range(staves):
        angle = 2 * math.pi * stave / staves
        x = math.cos(angle)
        y = math.sin(angle)
        width = (radius + 0.012) * math.tan(math.pi / staves)
        geoms.append(
            f'<geom type="box" size="0.002 {width} 0.017" pos="{middle * x} {middle * y} 0.016" '
            f'xyaxes="{x} {y} -0.4 {-y} {x} 0"/>'
        )
    return f'<body name="goal" mocap="true" childclass="bowl">{"".join(geoms)}</body>'


class Bowl(TabletopEnv):
    """Put the cube in the bowl, and let go."""

    radius = 0.055  # at its bottom
    bodies, sizes = TabletopEnv.bodies + _bowl(radius, 16), (0.035, 0.05)

    def place(self, random: np.random.Generator) -> None:
        side = random.choice((-1, 1))
        self.object[:2] = random.uniform((0.06, -0.09), (0.14, 0.09)) * (side, 1)
        self.goal[:2] = random.uniform((0.08, -0.08), (0.13, 0.08)) * (-side, 1)

    def succeeded(self) -> bool:
        inside = self.from_goal() < self.radius and self.height < 0.015
        return inside and max(self.forces) == 0

    def failure(self) -> str | None:
        reason = super().failure()
        return None if reason == "dropped" and self.from_goal() < self.radius else reason

    def progress(self) -> float:
        if self.from_goal() < self.radius / 2:  # where letting go must cost nothing
            return 2 - 10 * (self.from_goal() + self.height / 2)
        return self.grasp_progress() + 20 * min(self.height, 0.05) - 10 * self.from_goal()


class PickV1(Pick):
    revision = 1


class PushV1(Push):
    revision = 1


class BowlV1(Bowl):
    revision = 1
