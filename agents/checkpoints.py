"""A checkpoint: a folder with the files that an agent saved, and `config.json`, which describes them."""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium import spaces

from agents.base import RESUME_PREFIX, Agent
from agents.registry import name_of
from envs.core.errors import UserError
from envs.core.progress import notify
from envs.core.storage import file_digest, user_path

FORMAT, FORMAT_VERSION = "physzoo checkpoint", 1
PRETRAINED = Path(__file__).with_name("pretrained")
CONFIG = "config.json"
_MAX_CONFIG = 16 << 20  # bytes
_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("agent_kwargs", "env_kwargs", "spaces", "trained_on", "files"), dict),
    **{"agent": str, "env": str, "fold": int | None, "step": int},
}
_AGAIN = "Copy or train it again."


class Checkpoint:
    """Opens a checkpoint, and verifies its files.

    Given a training run's folder, it opens that run's best checkpoint, or else its last.
    """

    knows_its_training = True

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = _locate(user_path(path))
        self.config = _read_config(self.path)
        for name, digest in self.config["files"].items():
            if name not in _files(self.path) or not _is_unaltered(self.path / name, digest):
                raise UserError(f"{self.path / name} is missing, cut short or altered. {_AGAIN}")

    @classmethod
    def pretrained(cls, agent: str, env_id: str, fold: int | None) -> "Checkpoint":
        if (path := pretrained_path(agent, env_id, fold)).exists():
            return cls(path)
        offers = "; ".join(
            f"{env} fold {', '.join(map(str, folds))}" if folds else env
            for (name, env), folds in shipped().items()
            if name == agent
        )
        offers = offers or f"checkpoints of {', '.join(sorted({name for name, _ in shipped()}))}"
        where = env_id if fold is None else f"{env_id} fold {fold}"
        raise UserError(f"No {agent} checkpoint is shipped for {where}. There are: {offers}.")

    @property
    def step(self) -> int:
        return int(self.config["step"])

    @property
    def digest(self) -> str:
        """A hash of the files' contents, which does not depend on where they lie."""
        return hashlib.sha256(repr(sorted(self.config["files"].items())).encode()).hexdigest()[:12]

    @property
    def training(self) -> dict[str, Any] | None:
        """The training's seed and a hash of its other settings, or None if they are not stored."""
        if "recipe" not in self.config:
            return None
        return {"seed": self.config.get("seed"), "recipe": self.config["recipe"]}

    def agent_for(self, agent_class: type) -> type:
        """Returns the class that is to load this checkpoint, or refuses `agent_class`.

        It compares class names and imports nothing. A subclass will do, as will a class that moved.
        """
        saved = self.config["agent"]
        names = [
            name_of(parent).rpartition(":")[2]
            for parent in agent_class.__mro__
            if parent is not Agent
        ]
        if saved.rpartition(":")[2] not in names:
            raise UserError(f"{self.path} is a checkpoint of another agent. Use --agent {saved}.")
        if not hasattr(agent_class, "load"):
            raise UserError(f"{agent_class.__name__} needs a method load(folder) for a checkpoint.")
        return agent_class

    def check_spaces(self, env: gymnasium.Env, actions_only: bool = False) -> None:
        for kind, space in describe_spaces(env).items():
            saved = self.config["spaces"].get(kind)
            if saved != space and not (actions_only and kind == "observation"):
                raise UserError(
                    f"{self.path} was trained on {self.config['env']} with the {kind} space {saved}, "
                    f"and this env has {space}. Use the env, keywords and wrappers of its training."
                )

    def warn_if_not_from(self, env_id: str) -> None:
        if (source := self.config.get("env", env_id)) != env_id:
            notify(f"Warning: the checkpoint was trained on {source}, and not on {env_id}.")

    def load_into(self, agent: Any) -> None:
        agent.load(self.path)

    def contents(self) -> dict[str, bytes]:
        return {name: (self.path / name).read_bytes() for name in (CONFIG, *self.config["files"])}


def shipped() -> dict[tuple[str, str], list[int]]:
    """The folds that have a pretrained checkpoint, by agent and env. An env with no folds has none."""
    found: dict[tuple[str, str], list[int]] = {}
    for config in map(_read_config, sorted(PRETRAINED.glob("*/*/"))):
        folds = found.setdefault((config["agent"], config["env"]), [])
        folds += [] if config["fold"] is None else [config["fold"]]
    return found


def pretrained_path(agent: str, env_id: str, fold: int | None) -> Path:
    name = env_id.replace("/", "-") + ("" if fold is None else f"-fold{fold}")
    return PRETRAINED / agent / name


def write_checkpoint(path: Path, agent: Any, config: Mapping[str, Any], *, resumable: bool) -> None:
    """Replaces a checkpoint so that `path`, or else `_aside(path)`, is whole at every moment."""
    scratch = path.with_name(f".{path.name}.new")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    agent.save(scratch)
    if (scratch / CONFIG).exists():
        raise UserError(f"The agent saved a {CONFIG}, which is the checkpoint's own. Rename it.")
    for name in _files(scratch):
        if name.startswith(RESUME_PREFIX) and not resumable:
            (scratch / name).unlink()
    files = {name: file_digest(scratch / name) for name in _files(scratch)}
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, **config, "files": files}
    (scratch / CONFIG).write_bytes(json.dumps(header).encode() + b"\n")
    for name in _files(scratch):
        with (scratch / name).open("rb+") as file:
            os.fsync(file.fileno())
    if path.exists():
        shutil.rmtree(_aside(path), ignore_errors=True)
        path.rename(_aside(path))
    scratch.rename(path)
    shutil.rmtree(_aside(path), ignore_errors=True)


def find_checkpoint(path: Path) -> Path | None:
    """Finds the checkpoint that was written to `path`, even after a crash in mid-replacement."""
    return next((folder for folder in (path, _aside(path)) if folder.is_dir()), None)


def describe_spaces(env: Any) -> dict[str, str]:
    """`env` is anything that has the two spaces."""
    return {"observation": _describe(env.observation_space), "action": _describe(env.action_space)}


def _describe(space: gymnasium.Space) -> str:
    """Describes a space in a fixed form, since `repr` changes between releases of Gymnasium."""
    match space:
        case spaces.Box():
            return (
                f"{space.dtype}{list(space.shape)} from {space.low.min():g} to {space.high.max():g}"
            )
        case spaces.Dict():
            return "{" + ", ".join(f"{key}: {_describe(space[key])}" for key in sorted(space)) + "}"
        case spaces.Tuple():
            return "(" + ", ".join(map(_describe, space.spaces)) + ")"
        case spaces.Discrete():
            return f"{space.n} choices"
        case spaces.MultiDiscrete():
            return f"{space.nvec.tolist()} choices"
    return f"{type(space).__name__}{list(space.shape or ())}"


def _aside(path: Path) -> Path:
    return path.with_name(f".{path.name}.old")


def _is_unaltered(path: Path, digest: str) -> bool:
    """A residual holds its base's config, whose one line ending git may convert either way."""
    if path.name != CONFIG:
        return file_digest(path) == digest
    content = path.read_bytes()
    forms = (content, *(content.rstrip(b"\r\n") + ending for ending in (b"\n", b"\r\n")))
    return any(hashlib.sha256(form).hexdigest() == digest for form in forms)


def _locate(path: Path) -> Path:
    if path.is_file() and (path.parent / CONFIG).is_file():
        return path.parent
    if (path / CONFIG).is_file():
        return path
    for name in ("checkpoints/best", "checkpoints/last", "best", "last"):
        if found := find_checkpoint(path / name):
            return found
    problem = f"holds no {CONFIG} and no checkpoints" if path.is_dir() else "is not a folder"
    raise UserError(
        f"{path} {problem if path.exists() else 'does not exist'}. "
        "Name the --out of `physzoo train`, or a checkpoint in it."
    )


def _read_config(folder: Path) -> dict[str, Any]:
    path = folder / CONFIG
    try:
        if path.stat().st_size > _MAX_CONFIG:
            raise ValueError(f"it is over {_MAX_CONFIG >> 20} MB")
        config = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"{path} is damaged or cut short ({error}). {_AGAIN}") from None
    if not isinstance(config, dict) or config.get("format") != FORMAT:
        raise UserError(f"{folder} is not a physzoo checkpoint. Make one with `physzoo train`.")
    if (version := config.get("format_version")) != FORMAT_VERSION:
        raise UserError(f"{folder} has the newer format {version}. Upgrade physzoo.")
    for key, kind in _FIELDS.items():
        if key not in config or not isinstance(config[key], kind):
            raise UserError(f"{path} has no valid {key!r}. {_AGAIN}")
    cases = config["trained_on"].get("cases")
    if not isinstance(cases, list) or not all(isinstance(name, str) for name in cases):
        raise UserError(f"{path} does not list the cases that it was trained on. {_AGAIN}")
    return config


def _files(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())
