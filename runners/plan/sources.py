"""What an agent starts from: a checkpoint to play, or demonstrations and a base to train on."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium import spaces

from agents.checkpoints import Checkpoint
from agents.foreign_files import find_base, open_checkpoint
from agents.registry import AGENTS, name_of
from envs.core.errors import UserError
from envs.core.progress import notify
from runners.plan.recipes import EnvRecipe
from runners.plan.request import PlayRequest, Request, TrainRequest

if TYPE_CHECKING:
    from agents.demonstrations import Demonstrations

_Location = str | os.PathLike[str]

_OWN_TO_A_RUN = ("fold", "split", "render_mode")
_FLAGS = {
    "demos": "--demos, with the --out of `physzoo collect`",
    "base": "--base, with the --out of a bc or flow training, a DAPG policy file, or `scripted`",
}


class Sources:
    demos: "Demonstrations | None" = None
    base: str | None = None
    _saved_base: Checkpoint | None = None
    _single: Checkpoint | None = None  # the checkpoint, if all folds share it

    def __init__(self, request: Request, agent_class: type, env: EnvRecipe) -> None:
        self._request, self._agent_class, self._env_id = request, agent_class, env.spec.id
        if isinstance(request, TrainRequest):
            self._open_for_training(request.demos, request.base)
        elif isinstance(request, PlayRequest) and request.checkpoint is not None:
            if "{fold}" not in os.fspath(request.checkpoint):
                self._single = self.checkpoint(None)
            elif not env.takes("fold"):
                raise UserError(f"{env.spec.id} has no folds. Leave {{fold}} out of --checkpoint.")
        self.default_fold = (self._single and self._single.config["fold"]) or 0

    def checkpoint(self, fold: int | None) -> Checkpoint | None:
        if self._single or not isinstance(request := self._request, PlayRequest):
            return self._single
        if request.pretrained:
            return Checkpoint.pretrained(name_of(self._agent_class), self._env_id, fold)
        if request.checkpoint is None:
            return None
        path = os.fspath(request.checkpoint).replace("{fold}", str(fold))
        return open_checkpoint(path, self._agent_class, request.allow_pickle)

    def _open_for_training(self, demos: _Location | None, base: _Location | None) -> None:
        agent_class, env_id = self._agent_class, self._env_id
        for name, given in (("demos", demos), ("base", base)):
            if given is None and name in getattr(agent_class, "needs", ()):
                raise UserError(f"{name_of(agent_class)} needs {_FLAGS[name]}.")
            if given is not None and name in getattr(agent_class, "ignores", ()):
                raise UserError(f"{name_of(agent_class)} has no use for --{name}. Leave it out.")
        self.base = base if base is None or isinstance(base, str) else os.path.abspath(base)
        if self.base in AGENTS and Path(self.base).exists():
            raise UserError(
                f"{self.base} is both an agent's name and a folder here. For the folder, write "
                f"--base ./{self.base}. For the agent, run from elsewhere."
            )
        self._saved_base = None if self.base is None else find_base(self.base, env_id)
        if self._saved_base:
            notify(f"The base is {self._saved_base.path}")
            self._saved_base.warn_if_not_from(env_id)
        if demos is not None:
            from agents import demonstrations  # Minari is slow to import

            self.demos = demonstrations.Demonstrations(demos)
            if self.demos.env_spec and (source := self.demos.env_spec.id) != env_id:
                notify(f"Warning: the demonstrations are from {source}, and not from {env_id}.")

    def env_kwargs(self) -> dict[str, Any]:
        """The env keywords that the demonstrations and the base were made with."""
        spec = self.demos.env_spec if self.demos else None
        kwargs = dict(spec.kwargs if spec else {})
        kwargs |= self._saved_base.config["env_kwargs"] if self._saved_base else {}
        return {key: value for key, value in kwargs.items() if key not in _OWN_TO_A_RUN}

    def check_spaces(self, env: gymnasium.Env) -> None:
        """Compares only the shapes of demonstrations, whose number types and bounds may differ."""
        if self._saved_base:
            self._saved_base.check_spaces(env)
        for kind in ("observation", "action") if self.demos else ():
            stored, own = (_shapes(getattr(each, f"{kind}_space")) for each in (self.demos, env))
            if stored != own:
                raise UserError(
                    f"The demonstrations' {kind}s have the shape {stored}, and this env's {own}. Use "
                    "the env that they are from, or turn states into pixels with `physzoo demos render`."
                )

    def digests(self) -> dict[str, str | None]:
        base = self._saved_base.digest if self._saved_base else self.base
        return {"demos": self.demos.digest() if self.demos else None, "base": base}

    def base_recipe(self) -> dict[str, str]:
        """Stands in for the base's digest, so that bases which differ only by seed count as one."""
        training = self._saved_base.training if self._saved_base else None
        return {"base": training["recipe"]} if training else {}

    def trained_on(self, cases: Iterable[str]) -> dict[str, Any]:
        inherited = self._saved_base.config["trained_on"] if self._saved_base else {}
        stored = self.demos.attributes if self.demos else []
        names = {*cases, *inherited.get("cases", ())}
        names.update(str(attributes["case"]) for attributes in stored if "case" in attributes)
        seeds = {int(attributes["seed"]) for attributes in stored if "seed" in attributes}
        seeds.update(inherited.get("demonstration_seeds", ()))
        return inherited | {"cases": sorted(names), "demonstration_seeds": sorted(seeds)}


def _shapes(space: gymnasium.Space) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _shapes(space[key]) for key in sorted(space)}
    return space if isinstance(space, spaces.Discrete) else space.shape
