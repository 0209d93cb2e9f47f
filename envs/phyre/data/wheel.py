"""Gets the official `phyre` wheel, which holds the tasks and the reference simulator."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import filelock

from envs.core.errors import UserError
from envs.core.progress import notify
from envs.core.storage import file_digest, home, user_path

VERSION = "0.2.2"
SETTING = "PHYSZOO_PHYRE_WHEEL"
FILE_NAME = f"phyre-{VERSION}-cp39-none-manylinux1_x86_64.whl"
SHA256 = "cf865c34aa8252e4d9445ab6440439651c308fe12999217c5e16f048198dd56f"
_DATA = "phyre/data/"
_DOWNLOAD = (
    "pip download --no-deps --only-binary=:all: --python-version 3.9 "
    f"--platform manylinux1_x86_64 phyre=={VERSION}"
)
_DOWNLOAD_TIMEOUT = 600  # seconds


def official_wheel() -> Path:
    """The checked wheel: the one that `$PHYSZOO_PHYRE_WHEEL` names, or else a download."""
    if named := os.environ.get(SETTING):
        path = user_path(named)
        if not path.is_file():
            raise UserError(
                f"{SETTING} names {path}, which is not a file. Get it with: {_DOWNLOAD}"
            )
        return _checked(path)
    path = home("phyre") / FILE_NAME
    if not path.exists():
        _download(path)
    return _checked(path)


def unpacked_data() -> Path:
    """The wheel's folder of data files."""
    folder = home("phyre") / f"data-{VERSION}"
    with filelock.FileLock(folder.with_name("data.lock")):
        if not folder.exists():
            with (
                zipfile.ZipFile(official_wheel()) as wheel,
                tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
            ):
                wheel.extractall(scratch, [n for n in wheel.namelist() if n.startswith(_DATA)])
                Path(scratch, _DATA).replace(folder)
    return folder


def _download(path: Path) -> None:
    notify("Downloading the official PHYRE tasks (16 MB), on first use only.")
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        command = [sys.executable, "-m", *_DOWNLOAD.split(), "--dest", scratch]
        command += ["--no-input", "--no-color", "--disable-pip-version-check"]
        try:
            pip = subprocess.run(
                command, capture_output=True, timeout=_DOWNLOAD_TIMEOUT, text=True, errors="replace"
            )
            cause = _cause(pip.stderr)
        except subprocess.TimeoutExpired:
            cause = "pip timed out"
        downloaded = Path(scratch, FILE_NAME)
        if not downloaded.exists():
            raise UserError(
                f"Could not download the PHYRE tasks ({cause}).\n"
                f"Run `{_DOWNLOAD}` where there is a network, and set {SETTING} to that file."
            )
        _checked(downloaded).replace(path)


def _cause(report: str) -> str:
    """With no network, pip's errors only say that no version exists. Its retries say why."""
    lines = [line.strip() for line in report.splitlines() if line.strip()]
    errors = [line for line in lines if line.lower().startswith("error")]
    retries = [line for line in lines if line.startswith("WARNING: Retrying")]
    if retries and any("No matching distribution" in line for line in errors):
        return f"pip could not reach its index: {retries[-1].partition('broken by ')[2]}"
    others = [line for line in lines if not line.startswith(("[notice]", "WARNING"))]
    return (errors or others or ["pip gave no wheel"])[-1]


def _checked(path: Path) -> Path:
    if file_digest(path) != SHA256:
        raise UserError(
            f"{path} is not the official wheel: its SHA-256 differs.\n"
            f"Get {FILE_NAME} with `{_DOWNLOAD}`, and set {SETTING} to it."
        )
    return path
