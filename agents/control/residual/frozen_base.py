"""The agent under a residual: what it proposes, what the learner sees of it, and its files."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from agents import registry
from agents.base import Step
from agents.control.spaces import ObservationSplitter, check_bounded_box, from_unit, to_unit
from agents.foreign_files import DapgFile, find_base
from envs.core.errors import UserError, check_number

_FOLDER, _NAME, _POLICY = "base", "base.txt", "base.pickle"


class FrozenBase:
    """Runs the base agent, and converts between its actions and residuals.

    `source` is the path of a checkpoint or of a DAPG policy, a built-in agent's name, or an agent
    object. An object stays on its own device, and any other base's network is put on `device`.
    """

    def __init__(self, source: Any, env: Any, scale: float, device: str = "auto") -> None:
        check_number("scale", scale, 0, 2)
        self.box, self._scale = check_bounded_box(env.action_space), scale
        self._files: dict[str, bytes] = {}
        is_built = not isinstance(source, str | os.PathLike)
        self.agent = source if is_built else self._open(source, env, device)
        self.privileged = bool(getattr(self.agent, "privileged", False))
        self._splitter = (
            None
            if hasattr(self.agent, "feature_size")
            else ObservationSplitter(env.observation_space, legacy=True)  # planes stay flat
        )
        if self._splitter and self._splitter.shapes:
            raise UserError(
                "From pixels, a residual reads its base's features, so the base must be a checkpoint "
                "of bc or flow. With this base, use obs_mode=state."
            )
        size = self._splitter.vector_size if self._splitter else self.agent.feature_size
        self.input_space = spaces.Box(-np.inf, np.inf, (size + self.box.low.size,), np.float32)
        self.residual_space = spaces.Box(-1, 1, (self.box.low.size,), np.float32)

    @classmethod
    def load(cls, folder: Path, env: Any, scale: float, device: str = "auto") -> "FrozenBase":
        source: str | Path = folder / (_POLICY if (folder / _POLICY).is_file() else _FOLDER)
        if (folder / _NAME).is_file():
            source = (folder / _NAME).read_text("utf-8")
        return cls(source, env, scale, device)

    def save(self, folder: Path) -> None:
        for name, content in self._files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def reset(self, env: Any, seed: int, info: dict[str, Any]) -> None:
        if self.privileged:
            self.agent.env = env
        if hasattr(self.agent, "reset"):
            self.agent.reset(seed=seed, info=info)

    def propose(self, observation: Any) -> np.ndarray:
        """Asks the base for its action, stores that as `action`, and returns the learner's input."""
        self.action = np.asarray(self.agent.act(observation))
        seen = (
            self._splitter.split_one(observation)[1][0] if self._splitter else self.agent.features
        )
        self._unit_action = to_unit(self.action, self.box).ravel()
        return np.concatenate([seen, self._unit_action], dtype=np.float32)

    def corrected(self, residual: np.ndarray) -> np.ndarray:
        return from_unit(self._unit_action + self._scale * residual, self.box)

    def residual_to(self, action: np.ndarray) -> np.ndarray:
        """The residual that brings the base's latest action nearest to `action`."""
        difference = to_unit(action, self.box).ravel() - self._unit_action
        return np.clip(difference / max(self._scale, 1e-9), -1, 1)

    def observe(self, step: Step) -> None:
        if hasattr(self.agent, "observe"):
            self.agent.observe(step)

    def _open(self, source: Any, env: Any, device: str) -> Any:
        spec = getattr(env, "spec", None)
        saved = find_base(source, spec.id if spec else "")
        name = saved.config["agent"] if saved else source
        if name not in registry.AGENTS:  # or loading a checkpoint would import what it names
            raise UserError(
                f"A base from a checkpoint must be a built-in agent, not {name}. Give your own, "
                "built, to agents.control.ResidualEnv."
            )
        kind = registry.find_agent(name)
        settings = registry.resolve_settings(kind, saved.config["agent_kwargs"] if saved else {})
        if "device" in settings:
            settings["device"] = device
        if not saved:
            self._files = {_NAME: name.encode()}
            return registry.make_agent(kind, env, settings)
        saved.check_spaces(env)
        saved.load_into(agent := registry.make_agent(kind, env, settings))
        if isinstance(saved, DapgFile):
            self._files = {_POLICY: saved.path.read_bytes()}
        else:
            self._files = {f"{_FOLDER}/{name}": own for name, own in saved.contents().items()}
        return agent
