"""The CPU renderer against MuJoCo's own. Run it with MUJOCO_GL=osmesa and the metaworld extra.

Both draw the same states through the model's own cameras. A pixel's mask agrees only if both see the
very same geom there. It saves the pictures side by side: ours, GL's, and where the masks differ.
"""

from collections.abc import Iterator
from typing import Any

import gymnasium
import mujoco
import numpy as np
import tyro
from PIL import Image

from benchmarks.results import Table, picture_path
from envs.manipulation import Pixels
from envs.render.renderer import FAR

AGREEMENT = Table(
    "rendering-fidelity",
    ("Envs", "Camera", "Pixels", "Masks", "Depths", "Worst env", "Colour error"),
    keys=3,
)

_SIZES, _STATES, _STEPS = (84, 224), 4, 15
_CLOSE = 0.01  # m


def main() -> None:
    """Writes the table and docs/rendering.png. It needs MUJOCO_GL=osmesa and the metaworld extra."""

    def family(name: str, version: int) -> list[str]:
        specs = gymnasium.registry.values()
        return [spec.id for spec in specs if (spec.namespace, spec.version) == (name, version)]

    groups = [
        ("Meta-World, all 50", family("metaworld", 0), "corner4"),
        ("Meta-World, all 50", family("metaworld", 0), "gripperPOV"),
        ("Adroit, all 4", family("adroit", 1), "fixed"),
        *((name, [name], "track") for name in ("Ant-v5", "Humanoid-v5", "HalfCheetah-v5")),
    ]
    rows = []
    for label, env_ids, camera in groups:
        for size in _SIZES:
            pairs = [list(both_pictures(env_id, camera, size)) for env_id in env_ids]
            scores = np.array([np.mean([agreement(*pair) for pair in own], 0) for own in pairs])
            masks, depths, error = scores.mean(0)
            shares = (f"{share:.1%}" for share in (masks, depths, scores[:, :2].min()))
            AGREEMENT.write(label, f"`{camera}`", size, *shares, f"{error:.1f}")
        ours, theirs = pairs[len(pairs) // 2][-1]
        differs = np.uint8(255) * (ours["mask"] != theirs["mask"])
        rows.append(np.vstack([ours["pixels"], theirs["pixels"], np.dstack([differs] * 3)]))
    Image.fromarray(np.hstack(rows)).save(picture_path("rendering.png"))


def both_pictures(env_id: str, camera: str, size: int) -> Iterator[tuple[Any, Any]]:
    """Along an episode of random actions."""
    env = Pixels(gymnasium.make(env_id), camera, size, depth=True, mask=True)
    core: Any = env.unwrapped
    core.model.vis.quality.offsamples = 0
    env.action_space.seed(0)
    with mujoco.Renderer(core.model, size, size) as gl:
        for seed in range(_STATES):
            env.reset(seed=seed)
            action = env.action_space.sample()
            for _ in range(_STEPS):
                ours = env.step(action)[0]
            yield ours, _gl_pictures(gl, core, camera)


def agreement(ours: Any, theirs: Any) -> tuple[float, float, float]:
    """The shares of pixels with the same mask and depth, and the mean error in grey levels."""
    return (
        np.mean(ours["mask"] == theirs["mask"]),
        np.mean(abs(ours["depth"] - theirs["depth"]) < _CLOSE),
        np.mean(abs(ours["pixels"].astype(int) - theirs["pixels"])),
    )


def _gl_pictures(gl: Any, core: Any, camera: str) -> dict[str, np.ndarray]:
    gl.update_scene(core.data, camera)
    pixels = gl.render()
    gl.enable_depth_rendering()
    depth = np.minimum(gl.render(), FAR)
    gl.disable_depth_rendering()
    gl.enable_segmentation_rendering()
    ids, kinds = np.moveaxis(gl.render(), 2, 0)
    gl.disable_segmentation_rendering()
    is_site = kinds == mujoco.mjtObj.mjOBJ_SITE.value
    return {"pixels": pixels, "depth": depth, "mask": 1 + ids + is_site * core.model.ngeom}


if __name__ == "__main__":
    tyro.cli(main)
