"""A run's folder, which is complete at every moment."""

import functools
import importlib.metadata
import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import filelock

from envs.errors import UserError
from envs.storage import atomic_path, write_text
from runners.cases import Key
from runners.recording import FILES, Episode

FORMAT_VERSION = 1
_HEADER, _EPISODES, _SUMMARY, _LOCK = "run.json", "episodes.jsonl", "summary.json", ".lock"
_PACKAGES = ("physzoo", "gymnasium", "numpy", "numba", "torch", "stable-baselines3", "mujoco")


class Run:
    """Reads the run in a folder, finished or not."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        try:
            header = json.loads((self.path / _HEADER).read_bytes())
            version, self.config = header["format_version"], dict(header["config"])
        except (OSError, ValueError, LookupError, TypeError):
            raise UserError(f"{self.path} is not a run: it has no readable {_HEADER}.") from None
        if version != FORMAT_VERSION:
            raise UserError(f"{self.path} has the newer format {version}. Upgrade physzoo.")

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def episodes(self) -> list[Episode]:
        """The finished episodes. A last line that was cut short is not one."""
        path = self.path / _EPISODES
        episodes = []
        for number, line in enumerate(
            path.read_bytes().split(b"\n")[:-1] if path.exists() else [], 1
        ):
            try:
                if line.strip():
                    key_of(episode := json.loads(line))
                    episodes.append(episode)
            except (ValueError, LookupError, TypeError):
                raise UserError(f"Line {number} of {path} is damaged. Delete that line.") from None
        return episodes

    @property
    def summary(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.path / _SUMMARY).read_bytes()))
        except (FileNotFoundError, ValueError):
            raise UserError(f"{self.path} has no summary yet. Finish it with --resume.") from None


class RunWriter:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._log = run.path / _EPISODES
        if self._log.exists():
            with self._log.open("rb+") as log:
                log.truncate(log.read().rfind(b"\n") + 1)

    def append(self, episode: Episode) -> Episode:
        """Its files come first, so that a line stands for a whole episode. Returns that line."""
        for name, content in episode.get(FILES, {}).items():
            (path := self.run.path / name).parent.mkdir(exist_ok=True)
            with atomic_path(path) as scratch:
                scratch.write_bytes(content)
        row = {key: value for key, value in episode.items() if key != FILES}
        with self._log.open("ab") as log:
            log.write(json.dumps(row).encode() + b"\n")
        return row

    def finish(self, episodes: list[Episode], summary: Mapping[str, Any]) -> None:
        """Rewrites the episodes in the order given, which does not depend on the workers."""
        write_text(self._log, "".join(json.dumps(episode) + "\n" for episode in episodes))
        self.write_summary(summary)

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        write_text(self.run.path / _SUMMARY, json.dumps(summary, indent=2) + "\n")


def key_of(episode: Episode) -> Key:
    return episode["fold"], episode["case"], episode["repeat"]


@contextmanager
def open_run(path: Path, config: Mapping[str, Any], *, resume: bool) -> Iterator[RunWriter]:
    """Holds the folder against other processes. `config` is all that results depend on."""
    config = as_json(config)
    try:
        _check_unused(path, resume)
        path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(path / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(
            f"Another process is writing {path}. Wait, or choose another --out."
        ) from None
    except OSError as error:
        raise UserError(
            f"Cannot write to {path}: {error.strerror}. Choose another --out."
        ) from None
    with lock:
        _check_unused(path, resume)
        if new := not (path / _HEADER).exists():
            write_text(path / _HEADER, json.dumps(_header(config), indent=2) + "\n")
        run = Run(path)
        if run.config["kind"] != config["kind"]:
            raise UserError(
                f"{path} holds a run of runners.{run.config['kind']}. Use another --out."
            )
        if difference := next(_differences(run.config, config), None):
            raise UserError(
                f"Cannot resume {path}: {difference}. Restore that, or use another --out."
            )
        try:
            yield RunWriter(run)
        except UserError:
            if new:
                _withdraw(path)
            raise


def _withdraw(path: Path) -> None:
    """A run that was refused before its first result must not block the corrected command."""
    if not (path / _EPISODES).exists() and not any(path.glob("checkpoints/*/config.json")):
        for entry in (entry for entry in path.iterdir() if not entry.name.startswith(".")):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def _check_unused(path: Path, resume: bool) -> None:
    if (path / _HEADER).exists():
        if not resume:
            raise UserError(f"{path} already holds a run. Add --resume, or choose another --out.")
    elif path.exists() and any(not entry.name.startswith(".") for entry in path.iterdir()):
        raise UserError(f"{path} is not empty, and is not a run. Choose another --out.")


def _differences(
    stored: Mapping[str, Any], asked: Mapping[str, Any], prefix: str = ""
) -> Iterator[str]:
    for key in {**stored, **asked}:
        was, now = stored.get(key), asked.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _differences(was, now, f"{prefix}{key}.")
        elif json.dumps(was) != json.dumps(now):
            yield f"{prefix}{key} was {was!r} and is now {now!r}"


def as_json(settings: Mapping[str, Any]) -> dict[str, Any]:
    return dict(json.loads(json.dumps(settings, default=_describe)))


def _describe(value: Any) -> Any:
    """For a setting that JSON cannot hold. It must read the same in the next process."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if hasattr(value, "tolist"):
        return value.tolist()
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}:{named.__qualname__}"


def _header(config: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "command": sys.orig_argv,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "config": config,
        "versions": {"python": platform.python_version()} | {n: _version(n) for n in _PACKAGES},
        "git_commit": _git_commit(),
    }


def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def _git_commit() -> str | None:
    """Of the working directory, which holds the user's own code."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return (
            subprocess.run(command, capture_output=True, text=True, timeout=10).stdout.strip()
            or None
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
