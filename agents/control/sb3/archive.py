"""Plays a model that plain Stable-Baselines3 saved, whatever its algorithm."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.preprocessing import is_image_space

from agents.base import Step
from agents.checkpoints import describe_spaces
from agents.control.images import parts_of
from agents.control.sb3.archive_files import read_model, read_statistics
from agents.control.sb3.masks import ACTION_MASK
from agents.control.sb3.player import Sb3Player
from agents.control.sb3.vector_wrappers import VectorWrappers
from agents.networks import find_device
from envs.core.errors import UserError, check_integer
from envs.core.progress import notify

_MOST_FRAMES = 256


class SavedModel(Sb3Player):
    """Plays a `model.zip` that was saved by plain Stable-Baselines3 or sb3-contrib.

    Name the file with `--checkpoint`. Loading that format runs code from the file, so it also needs
    `--allow-pickle`. A zip does not record the wrappers that it was trained with, so the settings
    below name them.

    Args:
        normalizer: The path of the model's `VecNormalize` statistics, or false to use none. By
            default the runners look for that file beside the zip. The statistics never change in
            evaluation.
        frames: The `n_stack` of the model's `VecFrameStack`, whether that wrapper lay inside or
            outside `VecNormalize`. 1 means that no frames were stacked.
        masks: Whether a `MaskablePPO` model obeys `info["action_mask"]`. If this is false, it may
            take any action. For an env that has a method `action_masks()` instead, add
            `--wrapper agents.control:ActionMaskInfo`.
        device: The torch device, such as `cpu` or `cuda`. `auto` uses CUDA if it is available.
    """

    def __init__(
        self,
        observation_space: gymnasium.Space,
        action_space: gymnasium.Space,
        *,
        normalizer: str | bool | None = None,
        frames: int = 1,
        masks: bool = True,
        device: str = "auto",
    ) -> None:
        super().__init__(observation_space, action_space)
        check_integer("frames", frames, 1, _MOST_FRAMES)
        self._statistics, self._device = normalizer, find_device(device)
        self._frames, self._obeys_masks = frames, masks
        self._stacks: dict[int, list[Any]] = {}
        self._masks: dict[int, np.ndarray] = {}

    def load_file(self, path: Path) -> None:
        policy, data = read_model(path)
        statistics = _statistics_for(data, self._statistics, path)
        source, target = self.observation_space, policy.observation_space
        wrappers = VectorWrappers.between(source, statistics, target, self._frames)
        if not wrappers or not _same_actions(policy.action_space, self.action_space):
            raise self._mismatch(path, policy, statistics)
        _check_pixel_scale(statistics.observation_space if statistics else source, target, path)
        self._wrappers = wrappers
        self._obeys_masks &= isinstance(policy, MaskableActorCriticPolicy)
        self.adopt(policy.to(self._device))

    def reset_slot(self, slot: int, *, seed: int, info: dict[str, Any]) -> None:
        if not hasattr(self, "policy"):
            raise UserError("sb3 plays a saved model. Add --checkpoint model.zip --allow-pickle.")
        super().reset_slot(slot, seed=seed, info=info)
        self._stacks.pop(slot, None)
        self._note_mask(slot, info)

    def act_batch(self, slots: Sequence[int], observations: Sequence[Any]) -> Sequence[Any]:
        stacks = {
            slot: self._wrappers.apply(observation, self._stacks.get(slot))
            for slot, observation in zip(slots, observations, strict=True)
        }
        actions = super().act_batch(slots, [stack[-1] for stack in stacks.values()])
        self._stacks |= stacks  # only now, since a batch that fails is tried again
        return actions

    def observe_slot(self, slot: int, step: Step) -> None:
        if not (step.terminated or step.truncated):
            self._note_mask(slot, step.info)

    def predict_keywords(self, slots: Sequence[int]) -> dict[str, Any]:
        if not self._obeys_masks:
            return {}
        return {"action_masks": np.stack([self._masks[slot] for slot in slots])}

    def _note_mask(self, slot: int, info: dict[str, Any]) -> None:
        if not self._obeys_masks:
            return
        if ACTION_MASK not in info:
            raise UserError(
                f"This MaskablePPO model needs action masks, and the env's info has no "
                f"{ACTION_MASK!r}. If the env has a method action_masks(), add --wrapper "
                "agents.control:ActionMaskInfo. To allow every action, give --agent-kwargs masks=false."
            )
        self._masks[slot] = np.array(info[ACTION_MASK], bool)

    def _mismatch(self, path: Path, policy: Any, statistics: Any) -> UserError:
        source, target = self.observation_space, policy.observation_space

        def counts(statistics: Any) -> list[int]:
            tried = range(1, _MOST_FRAMES + 1)
            return [n for n in tried if VectorWrappers.between(source, statistics, target, n)]

        advice = "Give the --env-kwargs and --wrapper of its training."
        if _same_actions(policy.action_space, self.action_space):
            if fitting := counts(statistics):
                advice = (
                    f"Those would fit with --agent-kwargs frames={fitting[0]}, which is the n_stack "
                    "of a VecFrameStack, or 1 for none. If that is not how it was trained, give the "
                    "--env-kwargs and --wrapper of its training."
                )
            elif statistics and counts(None):
                advice = (
                    f"The statistics in {self._statistics} are for other observations. "
                    "Name the right file with --agent-kwargs normalizer=PATH."
                )
        trained, own = (" and ".join(describe_spaces(each).values()) for each in (policy, self))
        return UserError(
            f"{path} was trained on the spaces {trained}, and this env has {own}. {advice}"
        )


def _statistics_for(data: dict[str, Any], name: str | bool | None, model: Path) -> Any:
    """Reads the model's `VecNormalize` statistics, if it needs any.

    A trained on-policy model stores an unscaled observation only if it ran under `VecNormalize`.
    Other models do not tell, so for them the presence of the file decides.
    """
    if name is False:
        return None
    if "buffer_size" in data or data.get("_last_obs") is None:
        if name or data.get("_last_original_obs") is not None:
            notify(f"VecNormalize statistics for {model.name}: {name or 'none found'}.")
        if name is None:
            return None
    elif data.get("_last_original_obs") is None:
        if isinstance(name, str):
            notify(f"Warning: {model} was trained without VecNormalize, so {name} is not used.")
        return None
    if not isinstance(name, str):
        raise UserError(
            f"{model} was trained under VecNormalize, and would play badly without its statistics. "
            "Name their file with --agent-kwargs normalizer=PATH, or give normalizer=false."
        )
    return read_statistics(name)


def _same_actions(trained: Any, own: Any) -> bool:
    """Releases of gym and Gymnasium differ in the precision that they give one env's actions."""
    if isinstance(trained, gymnasium.spaces.Box) and isinstance(own, gymnasium.spaces.Box):
        return trained.shape == own.shape and np.allclose(
            (trained.low, trained.high), (own.low, own.high)
        )
    return trained == own


def _check_pixel_scale(given: gymnasium.Space, trained: gymnasium.Space, path: Path) -> None:
    for key, part in parts_of(given).items():
        if is_image_space(part) != is_image_space(wanted := parts_of(trained)[key]):
            raise UserError(
                f"{path} was trained on images in {wanted}, and would be given {part}. If "
                "VecNormalize scaled them, name its file with --agent-kwargs normalizer=PATH. "
                "Otherwise give the --wrapper that did."
            )
