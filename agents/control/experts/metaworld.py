"""Meta-World's own experts."""

import warnings
from collections.abc import Iterator

import numpy as np
from metaworld.policies import ENV_POLICY_MAP

from envs.manipulation.metaworld import MetaWorldEnv
from envs.manipulation.metaworld.tasks import original_name


def play(env: MetaWorldEnv) -> Iterator[np.ndarray]:
    # They ask for more than a full action by design, and then warn that it will be clipped.
    warnings.filterwarnings("ignore", r"Constant\(s\) may be too high", module="metaworld")
    policy = ENV_POLICY_MAP[original_name(env.name)]()
    while True:
        yield policy.get_action(env.true_state())  # a copy, which the door's experts write into
