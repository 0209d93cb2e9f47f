"""Finds the fenced blocks of a page, and runs its commands as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

_FENCE = re.compile(r"^(?:<!-- file: (\S+) -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    code: str
    span: tuple[int, int]  # of the code in the page
    file: str | None  # where the reader is told to save it

    @property
    def runs(self) -> bool:
        """Whether it holds commands, other than those that install and test physzoo itself."""
        return self.language == "sh" and not re.search(r"^(make|pip) ", self.code, re.MULTILINE)


def blocks_of(page: Path) -> list[Block]:
    matches = _FENCE.finditer(page.read_text(encoding="utf-8"))
    return [Block(match[2], match[3], match.span(3), match[1]) for match in matches]


def carry_out(block: Block, folder: Path, prelude: str = "") -> str:
    """Saves the block or runs it, after the shell code in `prelude`. Returns what it printed."""
    if block.file:
        (folder / block.file).parent.mkdir(parents=True, exist_ok=True)
        (folder / block.file).write_text(block.code, encoding="utf-8")
    if block.file or not block.runs:
        return ""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        ["bash", "-ec", f"{prelude}\n{block.code}"],
        cwd=folder,
        env=os.environ | {"PATH": path, "COLUMNS": "120"},
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise RuntimeError(f"These commands failed:\n{block.code}\n{result.stderr}")
    return result.stdout
