"""Figures that follow from an episode's last info, for envs that report their inputs."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from envs.core.errors import UserError

DERIVED = ("spl", "rotation_error", "predicted_success")


def derived_figures(
    info: Mapping[str, Any], success: bool | None, notes: Mapping[str, Any]
) -> dict[str, Any]:
    """SPL, the rotation error and the predicted success, where their inputs are reported.

    An env may use these keys for other things, such as a plain angle. They then give no metric.
    """
    figures: dict[str, Any] = {}
    if success is not None and {"shortest_path", "path_length"} <= info.keys():
        with contextlib.suppress(TypeError, ValueError):
            figures["spl"] = spl(success, info["shortest_path"], info["path_length"])
    if {"rotation", "target_rotation"} <= info.keys():
        with contextlib.suppress(TypeError, ValueError):
            turns = info["rotation"], info["target_rotation"], info.get("symmetries", ())
            figures["rotation_error"] = rotation_error(*turns)
    if "predicted_success" in notes:
        try:
            figures["predicted_success"] = float(notes["predicted_success"]) >= 0.5
        except (TypeError, ValueError) as error:
            raise UserError(f"Make the agent's predicted_success a number: {error}.") from None
    return figures


def spl(success: bool, shortest: float, taken: float) -> float:
    """Success weighted by path length (Anderson et al., 2018)."""
    longest = max(float(taken), float(shortest))
    return bool(success) * (float(shortest) / longest if longest else 1.0)


def rotation_error(rotation: Any, target: Any, symmetries: Any) -> float:
    """In degrees: the least turn to the target, or to a pose that a symmetry makes the same."""
    from scipy.spatial.transform import Rotation

    def read(turn: Any) -> Any:
        if np.shape(turn) == (3, 3):
            return Rotation.from_matrix(turn)
        return Rotation.from_quat(np.reshape(turn, 4), scalar_first=True)

    error = read(rotation).inv() * read(target)
    return float(
        np.degrees(min(e.magnitude() for e in (error, *(error * read(s) for s in symmetries))))
    )
