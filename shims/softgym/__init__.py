"""The API of SoftGym, on physzoo's solver. See `docs/compatibility.md`."""

import pyflex  # noqa: F401  # which says so if another package called envs hides ours

__all__ = ["register_flex_envs"]


def register_flex_envs() -> None:
    """There is nothing to register: envs are made from `softgym.registered_env`."""
