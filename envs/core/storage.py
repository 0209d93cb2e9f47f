"""Where downloads and derived data live, and how files are written."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from envs.core.errors import UserError


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, it takes a name such as `~draft` as it is."""
    return Path(os.path.expanduser(path))


def home(*parts: str) -> Path:
    """A folder under `$PHYSZOO_HOME`, made if it is missing."""
    root = os.environ.get("PHYSZOO_HOME") or platformdirs.user_cache_dir("physzoo")
    folder = user_path(root).joinpath(*parts).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot make {folder}: {error.strerror}. Set PHYSZOO_HOME to a writable folder."
        ) from error
    return folder


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path` if the block ends well: readers never see half a file."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def remove_scratch(folder: Path) -> None:
    """Deletes what `atomic_path` left when its process was killed. Nothing may be writing there."""
    for path in folder.rglob("." + "[0-9a-f]" * 32 + "*"):
        path.unlink()


def check_unused(out: Path) -> None:
    if out.exists() and (out.is_file() or any(not e.name.startswith(".") for e in out.iterdir())):
        raise UserError(
            f"{out} is in use: it is a file, or already holds some. Choose a new folder with --out."
        )


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
