"""Drives one of Meta-World's own envs, so that it can be reset cleanly, saved and restored."""

import copy
from typing import Any

import mujoco
import numpy as np
from gymnasium.envs.mujoco import MujocoEnv

from envs.core.errors import UserError

_FRAME = 18  # numbers in a state that describe one moment
_PLACED = ("body_pos", "site_pos", "site_sameframe")  # the model's fields that a reset changes
_SCALAR_TYPES = (type(None), bool, int, float, np.bool_, np.float32, np.float64)


class Original:
    """An env of the `metaworld` package.

    Its tasks keep their goals and reward constants in attributes, which differ from task to task.
    Every numeric attribute is therefore treated as part of the saved state.

    Attributes:
        env: Meta-World's env.
        state: Its latest observation.
    """

    def __init__(self, name: str) -> None:
        try:
            from metaworld.env_dict import ALL_V3_ENVIRONMENTS
        except ImportError as error:
            raise UserError(
                f"The metaworld/ envs need Meta-World ({error}), which needs an older MuJoCo. Run "
                "pip uninstall mujoco mujoco-core mujoco-studio, and then "
                "pip install 'physzoo[metaworld]'."
            ) from error
        self.env = env = ALL_V3_ENVIRONMENTS[name]()
        env._set_task_called = env.seeded_rand_vec = True
        env._partially_observable = env._freeze_rand_vec = False
        del env.sawyer_observation_space  # cached with the goal held at zero
        self._bounds = env.sawyer_observation_space
        self.state = np.zeros(self._bounds.shape)
        self._new_model = {field: getattr(env.model, field).copy() for field in _PLACED}
        self._new_attributes = _copied(vars(env))

    def reset(self, random: np.random.Generator) -> None:
        """Gives what a new env gives on its first reset, with a placement drawn from `random`."""
        env = self.env
        vars(env).clear()
        vars(env).update(_copied(self._new_attributes))
        for field, values in self._new_model.items():
            getattr(env.model, field)[:] = values
        mujoco.mj_resetData(env.model, env.data)
        mujoco.mj_forward(env.model, env.data)
        # The original places its scene twice, and some tasks read in the second pass what they
        # moved in the first. Its own reset would draw another placement for each.
        env.np_random = random
        env.reset_model()
        env._freeze_rand_vec = True
        state, _ = MujocoEnv.reset(env)
        env._prev_obs = state[:_FRAME].copy()
        self.state[:] = state
        self.state[_FRAME : 2 * _FRAME] = env._prev_obs
        self._arrays = [key for key, value in vars(env).items() if isinstance(value, np.ndarray)]
        self._scalars = [key for key, value in vars(env).items() if type(value) in _SCALAR_TYPES]

    def step(self, action: np.ndarray) -> tuple[float, dict[str, Any]]:
        """Returns the reward and the info. The env's own `step` would refuse a 501st step."""
        env = self.env
        action = action.astype(np.float32)  # it computes in the action's precision, which is this
        env.set_xyz_action(action[:3])
        env.data.ctrl = action[3], -action[3]
        mujoco.mj_step(env.model, env.data, env.frame_skip)
        mujoco.mj_forward(env.model, env.data)
        state = np.minimum(np.maximum(env._get_obs(), self._bounds.low), self._bounds.high)
        verdict = env.evaluate_state(state, action)
        self.state[:] = state
        return verdict

    def arrays(self) -> list[np.ndarray]:
        """The env's array attributes. Restore them in place, since some are views of other arrays."""
        return [self.state, *(getattr(self.env, key) for key in self._arrays)]

    def scalars(self) -> np.ndarray:
        """A row for each scalar attribute, with its value and the index of its (changeable) type."""
        values = (getattr(self.env, key) for key in self._scalars)
        return np.array([(_SCALAR_TYPES.index(type(v)), v or 0) for v in values], np.float64)

    def set_scalars(self, rows: np.ndarray) -> None:
        for key, (index, value) in zip(self._scalars, rows.tolist(), strict=True):
            kind: Any = _SCALAR_TYPES[int(index)]
            setattr(self.env, key, kind(value) if index else None)


def _copied(attributes: dict[str, Any]) -> dict[str, Any]:
    """Copies the env's attributes, except the views of the fingers, which must stay views."""
    positions, copies = attributes["data"].xpos, dict(attributes)
    for key, value in attributes.items():
        own_array = isinstance(value, np.ndarray) and not np.shares_memory(value, positions)
        if own_array or isinstance(value, dict):
            copies[key] = copy.deepcopy(value)
    return copies
