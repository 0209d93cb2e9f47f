"""Draws docs/cameras.png. It needs the metaworld extra."""

from typing import Any

import gymnasium
import numpy as np
from PIL import Image

import envs  # noqa: F401
from benchmarks.results import picture_path

_SIZE = 144, 176
_ROWS = {
    "metaworld/Assembly-v0": "wrist",
    "adroit/Hammer-v1": "wrist",
    "manip/Bowl-v1": "wrist",
    "soft/ClothFlatten-v1": "top",
}


def main() -> None:
    rows = []
    for env_id, second in _ROWS.items():
        pictures = [_picture(env_id, 0, cameras=[name]) for name in ("default", second)]
        look = ["colors", "lighting", "camera"]
        pictures += [_picture(env_id, seed, randomize=look) for seed in range(1, 4)]
        rows.append(np.hstack(pictures))
    Image.fromarray(np.vstack(rows)).save(picture_path("cameras.png"), optimize=True)


def _picture(env_id: str, seed: int, **keywords: Any) -> np.ndarray:
    env = gymnasium.make(env_id, obs_mode="image", image_size=_SIZE, **keywords)
    return env.reset(seed=seed)[0]


if __name__ == "__main__":
    main()
