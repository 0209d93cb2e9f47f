"""A tabletop task of your own, and an agent that demonstrates it."""

import numpy as np

from agents import Agent
from envs.manipulation import TabletopEnv

DISC = """<body name="goal" mocap="true">
    <geom type="cylinder" size="0.04 0.0005" rgba="0.2 0.72 0.35 1"/></body>"""


class Carry(TabletopEnv):
    """Hold the cube 5 cm above the green disc."""

    revision = 1  # as the -v1 envs
    bodies = TabletopEnv.bodies + DISC

    def place(self, random: np.random.Generator) -> None:
        self.object[:2] = random.uniform((-0.12, -0.08), (-0.04, 0.08))
        self.goal[:2] = random.uniform((0.05, -0.08), (0.12, 0.08))

    def succeeded(self) -> bool:
        return self.holding and self.height > 0.05 and self.from_goal() < 0.02

    def progress(self) -> float:
        return self.grasp_progress() + 20 * min(self.height, 0.05) - 10 * self.from_goal()


class Carrier(Agent):
    """Lines up over the cube, comes down, grips it, and heads for the disc."""

    privileged = True  # so it is handed the env, and its runs are marked

    def act(self, observation: object) -> np.ndarray:
        env = self.env.unwrapped
        way, fingers = env.object[:3] - env.tool, 1
        if env.holding:
            way, fingers = np.append(env.goal[:2], 0.1) - env.tool, -1
        elif np.linalg.norm(way[:2]) > 0.012:
            way[2] += 0.07
        elif way[2] > -0.01:
            fingers = -1
        return np.append(35 * way, fingers).clip(-1, 1)
