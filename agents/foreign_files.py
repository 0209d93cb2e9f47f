"""Opens whatever `--checkpoint` and `--base` name, including files in other projects' formats."""

import contextlib
import json
import os
import re
import time
import zipfile
import zlib
from pathlib import Path
from typing import Any

import gymnasium

from agents.checkpoints import CONFIG, Checkpoint
from agents.registry import AGENTS, find_agent, name_of
from envs.core.errors import UserError
from envs.core.storage import file_digest, user_path

_FROM_SB3 = ("sb3", "sac", "ppo", "recurrent-ppo")
_MAX_DESCRIPTION = 256 << 20  # bytes of an archive's `data`


class ForeignFile(Checkpoint):
    """A single file for an agent's `load_file`. It says nothing about its env or its training."""

    knows_its_training = False

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = {"agent_kwargs": {}, "env_kwargs": {}, "fold": None, "step": 0}
        self.config |= {"trained_on": {"cases": []}, "files": {"file": file_digest(path)}}

    def agent_for(self, agent_class: type) -> type:
        return agent_class

    def check_spaces(self, env: gymnasium.Env, actions_only: bool = False) -> None:
        pass

    def load_into(self, agent: Any) -> None:
        agent.load_file(self.path)


class DapgFile(ForeignFile):
    """A DAPG policy file, which the `scripted` agent plays."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.config["agent"] = "scripted"


class Sb3Archive(ForeignFile):
    """A `model.zip`, with the `VecNormalize` file that lies beside it. Opening it runs no code."""

    def __init__(self, path: Path, allow_pickle: bool) -> None:
        if not allow_pickle:
            raise UserError(
                f"{path} holds pickles, which run code when they are loaded. If you trust its "
                "source, add --allow-pickle."
            )
        super().__init__(path)
        try:
            with zipfile.ZipFile(path) as archive, archive.open("data") as description:
                self.config["step"] = int(
                    json.loads(description.read(_MAX_DESCRIPTION))["num_timesteps"]
                )
        except (zipfile.BadZipFile, zlib.error, LookupError, ValueError, TypeError, RuntimeError):
            raise UserError(
                f"{path} is no whole Stable-Baselines3 model. Save or copy it again."
            ) from None
        if statistics := _statistics_of(path):
            self.config["agent_kwargs"] = {"normalizer": str(statistics)}
            self.config["files"]["normalizer"] = file_digest(statistics)

    def agent_for(self, agent_class: type) -> type:
        if name_of(agent_class) not in _FROM_SB3:
            raise UserError(f"{self.path} is a Stable-Baselines3 model. Use --agent sb3.")
        return find_agent("sb3")


def open_checkpoint(path: str, agent_class: type, allow_pickle: bool) -> Checkpoint:
    file = user_path(path)
    if not file.exists() and Path(f"{file}.zip").is_file():  # as `model.save` names it
        file = Path(f"{file}.zip")
    if file.is_dir() and name_of(agent_class) == "sb3":
        raise UserError(f"{file} is a folder. Name a model.zip, or add --all-checkpoints.")
    loads_files = hasattr(agent_class, "load_file")
    if (
        file.is_file()
        and file.suffix.lower() == ".zip"
        and (name_of(agent_class) in AGENTS or not loads_files)
    ):
        return Sb3Archive(file, allow_pickle)
    if file.is_file() and name_of(agent_class) == "sb3":
        return Sb3Archive(file, allow_pickle)
    return ForeignFile(file) if loads_files and file.is_file() else Checkpoint(path)


def find_base(source: str | os.PathLike[str], env_id: str) -> Checkpoint | None:
    """Opens the checkpoint that `--base` names. An agent's name means its shipped checkpoint.

    It returns None for an agent that needs no checkpoint, such as `scripted`.
    """
    if source not in AGENTS:
        path = user_path(source)
        is_policy = path.is_file() and path.suffix.lower() in (".pickle", ".pkl")
        return DapgFile(path) if is_policy else Checkpoint(source)
    learns = hasattr(find_agent(str(source)), "fit")
    return Checkpoint.pretrained(str(source), env_id, None) if learns else None


def checkpoints_in(
    folder: Path, allow_pickle: bool, settled: float | None = None
) -> list[Checkpoint]:
    """Lists a folder's checkpoints in the order of their steps.

    Give `settled`, in seconds, for a folder that is still being written to. Zips that are younger
    than that are then left out, as is any checkpoint that does not open.
    """
    within = folder / "checkpoints" if (folder / "checkpoints").is_dir() else folder
    found: list[Checkpoint] = []
    for path in sorted(within.glob("[!.]*")):
        is_archive = path.suffix.lower() == ".zip"
        if path.name in ("best", "last") and (folder / "run.json").exists():
            continue  # a training replaces these, and also keeps each under its step
        if is_archive and not allow_pickle:
            Sb3Archive(path, allow_pickle)  # raises an error that must not be suppressed below
        with contextlib.suppress(*((UserError, OSError) if settled is not None else ())):
            if is_archive and not (settled and time.time() - path.stat().st_mtime < settled):
                found.append(Sb3Archive(path, allow_pickle))
            elif (path / CONFIG).is_file():
                found.append(Checkpoint(path))
    return sorted(found, key=lambda saved: saved.step)


def _statistics_of(archive: Path) -> Path | None:
    """Finds a zip's `VecNormalize` file.

    That is the file that `CheckpointCallback` saved with it, or else the only such file in its
    folder or one folder below.
    """
    numbered = re.sub(r"_(\d+_steps)$", r"_vecnormalize_\1", archive.stem)
    if numbered != archive.stem:
        return path if (path := archive.with_name(f"{numbered}.pkl")).is_file() else None
    for pattern in ("*.pkl", "*/*.pkl"):
        names = r"(?i).*vec.?normali[sz]e(?!_\d+_steps).*"
        paths = [path for path in archive.parent.glob(pattern) if re.fullmatch(names, path.stem)]
        if paths:
            return paths[0] if len(paths) == 1 else None
    return None
