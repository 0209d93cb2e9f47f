"""The tabletop, Adroit and Meta-World tasks on MuJoCo, and pixels for any other MuJoCo env."""

from envs.core.errors import UserError

try:
    import mujoco  # noqa: F401
except OSError as error:
    raise UserError(
        f"MuJoCo does not load ({error}). Replacing MuJoCo 4 with an older one, as the extra "
        "physzoo[metaworld] does, leaves parts of it behind. Run pip uninstall mujoco mujoco-core "
        "mujoco-studio, and then install physzoo or that extra again."
    ) from error

from envs.manipulation.pixels import Pixels
from envs.manipulation.tabletop import TabletopEnv

__all__ = ["Pixels", "TabletopEnv"]
