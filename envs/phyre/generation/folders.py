"""Fills a folder with generated tasks, a file each, and goes on where it was stopped."""

import json
import os
from pathlib import Path

import filelock

from envs.core.errors import UserError, check_integer
from envs.core.progress import progress
from envs.core.storage import check_unused, remove_scratch, user_path, write_text
from envs.phyre.generation.generator import TaskGenerator
from envs.phyre.task_files import MAX_FOLDER_FILES, read_task, save_task

_REQUEST = ".generated"  # hidden, and no .json, so that it is not taken for a task


def generate_folder(
    out: str | os.PathLike[str],
    template: str,
    count: int,
    *,
    seed: int = 0,
    balls: int | None = None,
    listed_values: bool = False,
    threads: int | None = None,
) -> int:
    """Returns how many tasks it added. The other arguments are those of `generate_tasks`."""
    check_integer("count", count, 1, MAX_FOLDER_FILES)
    folder, generator = user_path(out), TaskGenerator(template, seed, balls, listed_values, threads)
    request = {
        "template": generator.source.name,
        "template version": generator.source.version,
        "seed": seed,
        "balls": balls,
        "listed-values": listed_values,
    }
    if not (folder / _REQUEST).exists():
        check_unused(folder)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{generator.id_of(n).replace(':', '_')}.json" for n in range(count)]
    try:
        with filelock.FileLock(folder / f"{_REQUEST}.lock", blocking=False):
            _claim(folder, request)
            return _fill(paths, generator)
    except filelock.Timeout:
        raise UserError(f"Another process is writing to {folder}. Wait for it to end.") from None


def _claim(folder: Path, request: dict[str, object]) -> None:
    """A folder holds the tasks of one request. Until it has any, the request may change."""
    path = folder / _REQUEST
    if not path.exists() or not any(folder.glob("[!.]*")):
        write_text(path, json.dumps(request))
    try:
        stored = dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError):
        raise UserError(f"{path} is damaged. Choose a new folder with --out.") from None
    for key, value in request.items():
        if stored.get(key) != value:
            was, now = ("the default" if own is None else own for own in (stored.get(key), value))
            raise UserError(
                f"The tasks in {folder} were made with {was} as their {key}, not {now}. Ask for "
                "the same to add to them, or choose a new folder with --out."
            )
    remove_scratch(folder)


def _fill(paths: list[Path], generator: TaskGenerator) -> int:
    missing = {path for path in paths if not path.exists()}
    with progress("Generating tasks", len(paths), len(paths) - len(missing)) as advance:
        for number, path in enumerate(paths if missing else ()):
            if path in missing:
                save_task(generator.make(number), path)
                advance()
            else:
                generator.add(read_task(path))
    return len(missing)
