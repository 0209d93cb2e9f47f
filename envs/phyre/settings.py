"""The keywords of `PhyreEnv` that govern an episode, checked and completed for the protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from envs.benchmark import WITHIN
from envs.core.errors import UserError, check_choice, check_integer
from envs.phyre import observations, protocols
from envs.phyre.rules import MAX_ATTEMPTS, MAX_STEPS

_MAX_IMAGE_SIZE = 1024


# A protocol replaces a default, but refuses the same value from a user. The signature must still
# show the released values, so these defaults equal those values and are recognised by identity.
class _DefaultText(str):
    pass


class _DefaultNumber(int):
    pass


DEFAULT_OBS_MODE = _DefaultText("objects")
DEFAULT_MAX_ATTEMPTS = _DefaultNumber(MAX_ATTEMPTS)
DEFAULT_FRAME_STRIDE = _DefaultNumber(0)


@dataclass
class Settings:
    """`PhyreEnv` describes the fields. `implied` holds the values that the protocol chose."""

    balls: int
    protocol: str
    obs_mode: str
    image_size: int
    engine: str
    max_attempts: int
    max_invalid: int
    charge_invalid: bool | None
    verdict_only: bool
    paths: bool
    describe: bool
    frame_stride: int
    frame_keys: Sequence[str]
    implied: dict[str, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._check_values()
        if self.on_grid:
            self._apply_deepphy_rules()
        default_keys = self.frame_keys is observations.DEFAULT_FRAME_KEYS
        self.frame_keys = observations.checked_frame_keys(self.frame_keys, self.frame_stride)
        if self.only_pictures:
            self._show_only_pictures(default_keys)
        if self.describe:
            self.check_describable()

    @property
    def only_pictures(self) -> bool:
        return self.protocol != "full"

    @property
    def on_grid(self) -> bool:
        return self.protocol == "deepphy"

    @property
    def needs_motion(self) -> bool:
        """Whether an attempt must be simulated to its end, since more than its status is shown."""
        return bool(self.paths or self.frame_stride) or not (
            self.verdict_only or self.only_pictures
        )

    @property
    def frames_shown(self) -> int:
        """How many frames of an attempt `info` holds, given a `frame_stride`."""
        return protocols.DEEPPHY_FRAMES if self.on_grid else -(-MAX_STEPS // self.frame_stride)

    def metadata(self) -> dict[str, Any]:
        """What the protocol changes in the env's metadata. `envs.benchmark` explains the keys."""
        changes: dict[str, Any] = {}
        if self.on_grid:
            changes["scores"] = [WITHIN.format(most) for most in range(self.max_attempts, 0, -1)]
        if self.only_pictures:
            changes |= {"implied": self.implied, "unrestricted": {"protocol": "full"}}
        return changes

    def check_describable(self) -> None:
        """A description in words needs the exact geometry, and the simulator's contacts."""
        if self.only_pictures:
            raise protocols.shows_too_much(self.protocol, "describe=True")
        if self.engine == "official":
            raise UserError(
                "The official engine reports no contacts to describe. Use the fast one."
            )

    def _check_values(self) -> None:
        check_choice("protocol", self.protocol, protocols.PROTOCOLS)
        check_choice("obs_mode", self.obs_mode, ("objects", "pixels"))
        check_integer("image_size", self.image_size, 8, _MAX_IMAGE_SIZE)
        check_integer("max_attempts", self.max_attempts, 1)
        check_integer("max_invalid", self.max_invalid, 1)
        check_integer("frame_stride", self.frame_stride or 0, 0, MAX_STEPS)
        check_choice("value of charge_invalid", self.charge_invalid, (True, False, None))
        for name in ("paths", "describe", "verdict_only"):
            check_choice(f"value of {name}", getattr(self, name), (True, False))

    def _apply_deepphy_rules(self) -> None:
        if self.max_attempts is DEFAULT_MAX_ATTEMPTS:
            self.max_attempts = self.implied["max_attempts"] = protocols.DEEPPHY_ATTEMPTS
        if self.frame_stride is DEFAULT_FRAME_STRIDE:
            self.frame_stride = self.implied["frame_stride"] = protocols.DEEPPHY_STRIDE
        if self.charge_invalid is None:
            self.charge_invalid = self.implied["charge_invalid"] = True
        protocols.check_deepphy(
            self.balls, self.max_attempts, self.charge_invalid, self.frame_stride or 0
        )

    def _show_only_pictures(self, default_keys: bool) -> None:
        if self.obs_mode is DEFAULT_OBS_MODE:
            self.obs_mode = "pixels"
        if default_keys or not self.frame_stride:
            self.frame_keys = ["images" if self.on_grid else "frames"]
        protocols.check_only_pictures(
            self.protocol,
            self.obs_mode,
            self.image_size,
            self.frame_keys,
            self.paths,
            self.describe,
        )
        self.implied["obs_mode"] = self.obs_mode
        if self.frame_stride:
            self.implied["frame_keys"] = self.frame_keys
