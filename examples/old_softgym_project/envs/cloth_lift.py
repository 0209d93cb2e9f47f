"""A task of the project's own, built on SoftGym's base class."""

import pyflex
from softgym.envs.cloth_env import ClothEnv


class ClothLiftEnv(ClothEnv):
    def _reset(self):
        self.action_tool.reset([0, 0.1, 0])
        return self._get_obs()

    def _step(self, action):
        self.action_tool.step(action)
        pyflex.step()

    def compute_reward(self, action=None, obs=None, set_prev_reward=False):
        return pyflex.get_positions().reshape(-1, 4)[:, 1].max()

    def _get_info(self):
        return {"held": self.action_tool.picked_particles}
