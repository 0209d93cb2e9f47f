"""The Adroit hand's tasks (Rajeswaran et al. 2018), on the models of gymnasium-robotics."""

import contextlib
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import mujoco
import numpy as np

from envs.core.continuous import finite_action
from envs.core.errors import UserError
from envs.manipulation.env import ManipulationEnv, Verdict
from envs.manipulation.posing import solve
from envs.manipulation.shapes import Color, Part, bodies_of_parts, every_part
from envs.render.scene import BACKGROUND, GOAL, OBJECT, ROBOT, Camera

# On import, the package warns of its dense rewards, which are not used here.
with contextlib.redirect_stderr(io.StringIO()):
    from gymnasium_robotics.envs import adroit_hand

_TABLE, _SKIN, _WOOD = (0.86, 0.86, 0.84, 1.0), (0.95, 0.72, 0.52, 1.0), (0.55, 0.36, 0.22, 1.0)
_METAL, _BLUE, _GHOST = (0.72, 0.78, 0.86, 1.0), (0.15, 0.4, 0.9, 1.0), (0.1, 0.8, 0.3, 0.45)
_COLLISION_GROUP = 4  # revision 0 draws the hand as it collides, and not by its meshes
_UNDER_PALM = Camera((0.0, -0.075, -0.035), (0.0, -0.04, 0.1), 90, (0, 1, 0))
_MAX_TOUCH = 5.0  # newtons
# In metres or radians. A fit cannot be exact, since a state's entries are a substep apart in time.
_SAME_STATE, _FITTED = 1e-4, 0.05


class AdroitEnv(ManipulationEnv):
    """The Adroit hand of Rajeswaran et al. (2018), which has 24 joints, at 100 steps a second.

    An action gives each joint a target, from -1 to 1 over the joint's range. The models, start
    states, actions and `state` observations are those of gymnasium-robotics. An episode is a
    success once the goal has held on more than 25 steps, or 20 in Pen, which need not be
    consecutive. The sparse reward is 1 on every step from then on, and the episode runs to its time
    limit unless the pen is dropped. The named cameras are `default`, `wrist` and the model's own,
    such as `fixed` and `vil_camera`.

    `reset` takes one option, `initial_state_dict`, which replaces the random start. It is a start
    state from the original DAPG demonstrations, or the result of gymnasium-robotics'
    `get_env_state()` at any moment of an episode.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 100}  # noqa: RUF012
    substeps, tallied, reset_options = 5, ("goal_steps",), ("initial_state_dict",)
    wrist_camera = "palm", _UNDER_PALM
    goal_steps: ClassVar[int] = 25
    original: ClassVar[Any]
    placed: ClassVar[dict[str, tuple[str, str, str]]]  # the model's entries behind a DAPG state
    shown_joints: ClassVar[Sequence[int]]  # the entries of qpos with which a state starts
    colors: ClassVar[dict[str, tuple[Color, int]]]  # by body: revision 0's colour, and the label

    def load_physics(self) -> tuple[Any, Any]:
        self._original = self.original()
        model, data = self._original.model, self._original.data
        names = [model.sensor(index).name for index in range(model.nsensor)]
        self._touch = np.flatnonzero([name.startswith("ST_Tch") for name in names])
        # Views, since MuJoCo is slow to look things up by name.
        self._sites = {model.site(i).name: data.site_xpos[i] for i in range(model.nsite)}
        self._object = data.body("Object").xpos if "Object" in self.colors else np.zeros(3)
        self._joints = data.qpos[: model.nu], data.qvel[: model.nu]
        self._palm = self._sites["S_grasp"]
        self._places = {
            key: getattr(getattr(model, kind)(name), field)
            for key, (kind, name, field) in self.placed.items()
        }
        self._usual_places = {key: place.copy() for key, place in self._places.items()}
        return model, data

    def visible_parts(self) -> list[Part]:
        if self.revision:
            return every_part(self.model, list(map(self._label, bodies_of_parts(self.model))))
        parts: list[Part] = []
        for geom in map(self.model.geom, range(self.model.ngeom)):
            body = self.model.body(geom.bodyid[0]).name
            if geom.group[0] == _COLLISION_GROUP:
                parts.append((geom, _SKIN, ROBOT))
            elif body in self.colors:
                parts.append((geom, *self.colors[body]))
            elif body == "table" and geom.type[0] == mujoco.mjtGeom.mjGEOM_BOX.value:
                parts.append((geom, _TABLE, BACKGROUND))  # its top, and not its legs
        return parts

    def arrange(self, random: np.random.Generator, options: Mapping[str, Any]) -> None:
        for key, place in self._places.items():  # the original's reset leaves some as they are
            place[:] = self._usual_places[key]
        self._original.np_random = random
        self._original.reset_model()
        if (given := options.get("initial_state_dict")) is not None:
            self.restore(given)

    def restore(self, given: Any) -> None:
        # `given` is a state dict of DAPG or gymnasium-robotics, from any moment of an episode.
        for key, target in {"qpos": self.data.qpos, "qvel": self.data.qvel, **self._places}.items():
            try:
                target[:] = finite_action(given[key], target.size)
            except (LookupError, TypeError, UserError):
                raise UserError(
                    f"A start state of {type(self).__name__} needs {target.size} numbers as {key!r}."
                ) from None

    def follow_state(self, state: np.ndarray, *, start: bool) -> Any:
        # For rendering episodes that were recorded elsewhere. It moves the simulator to the pose
        # that a `state` observation shows, and returns this env's observation there. What the state
        # does not show stays as simulated. With `start`, it also moves what a reset places, such as
        # the door's frame.
        own, name = self.true_state(), type(self).__name__
        if np.shape(state) != own.shape or not np.isfinite(state).all():
            raise UserError(f"A state of {name} is {own.size} finite numbers. Choose its own env.")
        if np.abs(state - own).max() > _SAME_STATE:
            qpos, shown = self.data.qpos, list(self.shown_joints)
            qpos[shown] = state[: len(shown)]
            unknown = [qpos[i : i + 1] for i in range(len(qpos)) if i not in shown]
            unknown += self._places.values() if start else ()
            if solve(self._posed_state, state, unknown) > _FITTED:
                raise UserError(f"No pose of {name} gives that state. Choose its own env.")
            mujoco.mj_forward(self.model, self.data)
        return self._observation()

    def controls(self, action: np.ndarray) -> np.ndarray:
        return self._original.act_mean + action * self._original.act_rng

    def true_state(self) -> np.ndarray:
        return self._original._get_obs()

    def robot_signals(self) -> np.ndarray:
        touch = np.minimum(self.data.sensordata.take(self._touch), _MAX_TOUCH)
        return np.concatenate([*self._joints, self._palm, touch])

    def at_goal(self) -> bool:
        raise NotImplementedError

    def judge(self) -> Verdict:
        self.tally["goal_steps"] += bool(self.at_goal())
        return Verdict(self.tally["goal_steps"] > self.goal_steps, ended=False)

    def _label(self, body: int) -> int:
        if (name := self.model.body(body).name) in self.colors:
            return self.colors[name][1]
        is_hand = self.model.body_rootid[body] == self.model.body("palm").rootid[0]
        return ROBOT if is_hand else BACKGROUND

    def _posed_state(self) -> np.ndarray:
        mujoco.mj_kinematics(self.model, self.data)
        return self.true_state()

    def _between(self, site: str, other: str) -> float:
        return math.dist(self._sites[site], self._sites[other])


class Door(AdroitEnv):
    """Turn the latch, and pull the door open by 1.35 radians."""

    original = adroit_hand.AdroitHandDoorEnv
    camera = Camera((0.45, -0.95, 1.05), (0.05, 0.0, 0.2), 38)
    shown_joints = (*range(1, 28), 29, 28)
    placed: ClassVar = {"door_body_pos": ("body", "frame", "pos")}
    colors: ClassVar = {
        "frame": (_WOOD, OBJECT),
        "door": (_WOOD, OBJECT),
        "latch": (_METAL, OBJECT),
    }

    def at_goal(self) -> bool:
        return self.data.qpos[-2] >= 1.35

    def progress(self) -> float:
        hinge, latch = self.data.qpos[-2:]
        return 10 * (hinge + 0.2 * latch - self._between("S_grasp", "S_handle"))


class Hammer(AdroitEnv):
    """Pick up the hammer, and drive the nail to within 1 cm of the board."""

    original = adroit_hand.AdroitHandHammerEnv
    camera = Camera((-0.75, -0.6, 0.6), (-0.06, -0.16, 0.13), 36)
    shown_joints = range(27)
    placed: ClassVar = {"board_pos": ("body", "nail_board", "pos")}
    colors: ClassVar = {
        "nail_board": (_WOOD, GOAL),
        "nail": (_METAL, GOAL),
        "Object": (_BLUE, OBJECT),
    }

    def at_goal(self) -> bool:
        return self._between("S_target", "nail_goal") < 0.01

    def progress(self) -> float:
        reach = math.dist(self._palm, self._object)
        aim, nail = self._between("tool", "S_target"), self._between("S_target", "nail_goal")
        return -10 * (reach + aim + 10 * nail)


class Pen(AdroitEnv):
    """Turn the pen in the hand to match the green one. Dropping it ends the episode."""

    original, goal_steps = adroit_hand.AdroitHandPenEnv, 20
    camera = Camera((0.07, 0.25, 0.75), (0.07, -0.2, 0.22), 35)
    wrist_camera = "palm", _UNDER_PALM._replace(up=(0, -1, 0))  # this palm faces up
    shown_joints = range(24)
    placed: ClassVar = {"desired_orien": ("body", "target", "quat")}
    colors: ClassVar = {"Object": (_BLUE, OBJECT), "target": ((*_GHOST[:3], 1.0), GOAL)}

    def visible_parts(self) -> list[Part]:
        """In revision 0 the pens have pale barrels, so that their ends can be told apart."""
        parts = super().visible_parts()
        if self.revision:
            return parts
        return [(g, _METAL if g.name in ("pen", "target") else c, label) for g, c, label in parts]

    def at_goal(self) -> bool:
        return self._from_home() < 0.075 and self._alignment() > 0.95

    def judge(self) -> Verdict:
        dropped = self._object[2] < 0.075
        return Verdict(super().judge().success, dropped, "dropped" if dropped else None)

    def progress(self) -> float:
        return 10 * (self._alignment() - 5 * self._from_home())

    def _from_home(self) -> float:
        return math.dist(self._object, self._sites["eps_ball"])

    def _alignment(self) -> float:
        pen, target = (
            self._sites[f"{name}_top"] - self._sites[f"{name}_bottom"]
            for name in ("object", "target")
        )
        return pen @ target / (math.hypot(*pen) * math.hypot(*target))


class Relocate(AdroitEnv):
    """Carry the ball to within 10 cm of the green target."""

    original = adroit_hand.AdroitHandRelocateEnv
    camera = Camera((0.55, 0.85, 0.7), (0.0, 0.03, 0.16), 42)
    shown_joints = range(30)
    placed: ClassVar = {
        "obj_pos": ("body", "Object", "pos"),
        "target_pos": ("site", "target", "pos"),
    }
    colors: ClassVar = {"Object": (_BLUE, OBJECT)}

    def restore(self, given: Any) -> None:
        """`obj_pos` is the ball's place in the world, so the travel of its joints is taken off."""
        super().restore(given)
        self._places["obj_pos"] -= self.data.qpos[30:33]

    def visible_parts(self) -> list[Part]:
        """Draws the target more strongly, since the model's own is too faint for a small image."""
        others = [part for part in super().visible_parts() if part[0].name != "target"]
        return [*others, (self.model.site("target"), _GHOST, GOAL)]

    def at_goal(self) -> bool:
        return self._from_target() < 0.1

    def progress(self) -> float:
        return -10 * (math.dist(self._palm, self._object) + self._from_target())

    def _from_target(self) -> float:
        return math.dist(self._object, self._sites["target"])


class DoorV1(Door):
    revision = 1


class HammerV1(Hammer):
    revision = 1


class PenV1(Pen):
    revision = 1


class RelocateV1(Relocate):
    revision = 1
