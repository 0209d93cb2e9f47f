"""Writes a run's folder: by one process at a time, with the settings that it began with."""

import importlib.metadata
import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import filelock

from agents.checkpoints import find_checkpoint
from envs.core.errors import UserError
from envs.core.keywords import as_json
from envs.core.progress import notify
from envs.core.storage import (
    check_unused,
    remove_scratch,
    user_path,
    write_text,
)
from runners.plan.planner import same_setting
from runners.store.reader import (
    EPISODES,
    FORMAT_VERSION,
    HEADER,
    SUMMARY,
    Run,
)

_LOCK = ".lock"
_WITHDRAWN = ".withdrawn"  # the header of a run that failed before its first result
_EARNED = ("code_changed", "seen_in_training")  # marks that a run may get after its start
_PACKAGES = ("physzoo", "gymnasium", "numpy", "numba", "torch", "stable-baselines3", "mujoco")


def write_summary(path: Path, summary: Mapping[str, Any]) -> None:
    """Call it last of all, since the summary marks the run as finished."""
    write_text(path / SUMMARY, json.dumps(summary, indent=2) + "\n")


def _new_folder(env_id: str, agent: str) -> Path:
    name = re.sub(r"[^\w-]+", "-", f"{env_id}-{agent}-{datetime.now():%Y%m%d-%H%M%S}")
    copy = 1
    while True:
        path = Path("runs", name if copy == 1 else f"{name}-{copy}")
        try:
            path.mkdir(parents=True)
            return path
        except FileExistsError:
            copy += 1
        except OSError as error:
            raise UserError(
                f"Cannot make {path}: {error.strerror}. Choose a folder with --out."
            ) from None


@contextmanager
def open_run(
    out: str | os.PathLike[str] | None,
    config: Mapping[str, Any],
    defaults: Mapping[str, Any],
    *,
    resume: bool,
    may_change: Collection[str] = (),
) -> Iterator[Run]:
    """Holds the folder against other processes. `config` is all that results depend on.

    `defaults` stand for what a stored config lacks. With no `out`, it makes a folder under runs/.
    The keys in `may_change` need not equal the stored ones.
    """
    config = as_json(config)
    path = _new_folder(config["env"], config["agent"]) if out is None else user_path(out)
    try:
        _check_unused(path, config["kind"], resume)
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
        _check_unused(path, config["kind"], resume)
        if not (path / HEADER).exists():
            _write_header(path, _header(config))
            (path / _WITHDRAWN).unlink(missing_ok=True)
        run = Run(path)
        if run.config["kind"] != config["kind"]:
            raise UserError(
                f"{path} holds a run of the kind {run.config['kind']}. Use another --out."
            )
        stored, asked = (_comparable(each, may_change) for each in (run.config, config))
        if difference := next(_differences(stored, asked, as_json(defaults)), None):
            raise UserError(
                f"Cannot resume {path}: {difference}. Restore that, or use another --out."
            )
        _warn_of_another_release(run)
        remove_scratch(path)
        try:
            yield run
        except (Exception, SystemExit):
            # An empty run must not block the corrected command. Files stay, as they may be the user's.
            if not has_results(run):
                with suppress(OSError):
                    (path / HEADER).replace(path / _WITHDRAWN)
            raise


def read_header(run: Run) -> dict[str, Any]:
    return dict(json.loads((run.path / HEADER).read_bytes()))


def amend(run: Run, config: Mapping[str, Any], **facts: Any) -> None:
    """Replaces some keys of the run's config, and `facts` beside it in the header."""
    run.config |= config
    _write_header(run.path, read_header(run) | {"config": run.config} | facts)


def mark(run: Run, name: str) -> None:
    amend(run, {"marks": run.config.get("marks", {}) | {name: True}})


def has_results(run: Run) -> bool:
    """Whether the run has anything to keep. A training without a checkpoint starts again."""
    if run.config["kind"] == "train":
        return any(find_checkpoint(run.path / "checkpoints" / name) for name in ("last", "best"))
    logs = *run.path.glob(EPISODES), *run.path.glob(f"step-*/{EPISODES}")
    return any(log.stat().st_size for log in logs)


def _check_unused(path: Path, kind: str, resume: bool) -> None:
    if (path / HEADER).exists():
        if not resume:
            raise UserError(f"{path} already holds a run. Add --resume, or choose another --out.")
    elif _withdrawn_kind(path) != kind or (path / SUMMARY).exists():
        check_unused(path)


def _warn_of_another_release(run: Run) -> None:
    """The config cannot show that a built-in agent has changed, and no hash covers our own code."""
    then, now = read_header(run).get("versions", {}).get("physzoo"), _version("physzoo")
    if then and now and then != now and not run.finished:
        notify(
            f"Warning: physzoo {then} began this run, and this is {now}. If the agent has changed "
            "between the two, the run will mix their results. To be safe, use another --out."
        )


def _withdrawn_kind(path: Path) -> str | None:
    try:
        return str(json.loads((path / _WITHDRAWN).read_bytes())["config"]["kind"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _comparable(config: Mapping[str, Any], may_change: Collection[str]) -> dict[str, Any]:
    marks = {name: value for name, value in config.get("marks", {}).items() if name not in _EARNED}
    ignored = (*may_change, "incidental")  # which grows with the env's keywords, and is no setting
    return {key: value for key, value in config.items() if key not in ignored} | {"marks": marks}


def _differences(
    stored: Mapping[str, Any], asked: Mapping[str, Any], defaults: Any, prefix: str = ""
) -> Iterator[str]:
    for key in {**stored, **asked}:
        was, now = stored.get(key, defaults.get(key)), asked.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            inner = {} if prefix else defaults.get(key, {})
            yield from _differences(was, now, inner, f"{prefix}{key}.")
        elif not same_setting(was, now):
            yield f"{prefix}{key} was {was!r} and is now {now!r}"


def _write_header(path: Path, header: Mapping[str, Any]) -> None:
    write_text(path / HEADER, json.dumps(header, indent=2) + "\n")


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
    """The commit of the working directory, which holds the user's own code."""
    # Not `git describe --dirty`, which locks the user's index, and leaves it locked if it is killed.
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno"]
    try:
        status = subprocess.run(command, capture_output=True, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    if not (commit := re.search(rb"^# branch.oid ([0-9a-f]+)$", status, re.MULTILINE)):
        return None
    return commit[1].decode() + ("-dirty" if re.search(rb"^[^#]", status, re.MULTILINE) else "")
