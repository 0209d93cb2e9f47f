"""Writes what the benchmarks measure into the tables of docs/results.md.

A script declares each of its tables as a module-level `Table`. On the page, that table directly
follows the line `<!-- table: NAME -->`. A write changes only the cells that it is given, so a partial
rerun leaves the other figures alone.

To try a script without touching the manual, copy the page to another folder and set
`PHYSZOO_RESULTS_PAGE` to the copy. A copy also takes runs of any size, and the pictures go beside it.
"""

# This module imports nothing of physzoo, because `release.py` also runs scripts on release 0.1.

import hashlib
import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import filelock

MANUAL = Path(__file__).resolve().parents[1] / "docs" / "results.md"
MARKER = "<!-- table: {} -->"
_MEAN = "Mean"


def page() -> Path:
    """The file that the tables are written to."""
    return Path(os.environ.get("PHYSZOO_RESULTS_PAGE") or MANUAL).resolve()


def picture_path(name: str) -> Path:
    """Where a picture of the manual is saved."""
    return page().with_name(name)


def may_write(full_size: bool) -> bool:
    """The manual takes only what was measured at the size that its text states."""
    return full_size or page() != MANUAL


def span(values: Iterable[float], form: str) -> str:
    """The lowest and highest values, as in `34 to 38`, or one value if they print alike."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(end, form) for end in (ordered[0], ordered[-1])))


def mean_of(cells: Iterable[str]) -> str:
    """The mean of printed numbers, to one decimal. A half rounds up."""
    numbers = [Decimal(cell) for cell in cells]
    return str((sum(numbers) / Decimal(len(numbers))).quantize(Decimal("0.1"), ROUND_HALF_UP))


@dataclass(frozen=True)
class Table:
    """A table of the results page.

    Args:
        name: The name in the table's marker.
        columns: The cells of the header.
        keys: Number of leading columns that identify a row.
        averaged: Columns whose means stand in a last row, which every write brings up to date.
    """

    name: str
    columns: tuple[str, ...]
    keys: int = 1
    averaged: tuple[str, ...] = ()

    def write(self, *cells: object, full_size: bool = True) -> None:
        """Prints a row, and puts it on the page in place of the row with the same keys, or last.

        Args:
            *cells: A value for each column. None keeps the cell that is on the page.
            full_size: Whether the run had the published size. If not, the row is only printed.
        """
        if len(cells) != len(self.columns):
            raise ValueError(f"The table {self.name} has {len(self.columns)} columns: {cells}")
        new = [None if cell is None else str(cell) for cell in cells]
        shown = _line("…" if cell is None else cell for cell in new)
        if not may_write(full_size):
            print(f"{self.name} (not the published size, so not written): {shown}", flush=True)
            return
        print(f"{self.name}: {shown}", flush=True)  # first, so that a failed write loses no figure
        with self._editing() as rows:
            row = next((row for row in rows if row[: self.keys] == new[: self.keys]), None)
            if row is None:
                rows.append(row := [""] * len(new))
            row[:] = [old if cell is None else cell for old, cell in zip(row, new, strict=True)]

    def write_cells(self, *keys: str, cells: Mapping[str, object], full_size: bool = True) -> None:
        """Like `write`, for some cells of the row with these `keys`, by the names of their columns."""
        row: list[object] = [*keys, *[None] * (len(self.columns) - self.keys)]
        for column, cell in cells.items():
            row[self.columns.index(column)] = cell
        self.write(*row, full_size=full_size)

    def rows(self) -> list[list[str]]:
        """The rows that are on the page now."""
        lines = page().read_text("utf-8").splitlines()
        return [_cells(line) for line in lines[self._body(lines)]]

    @contextmanager
    def _editing(self) -> Iterator[list[list[str]]]:
        """Yields the rows to change. Scripts that run side by side take turns."""
        path = page()
        name = hashlib.sha256(bytes(path)).hexdigest()[:16]
        with filelock.FileLock(Path(tempfile.gettempdir(), f"physzoo-results-{name}.lock")):
            lines = path.read_text("utf-8").splitlines()
            body = self._body(lines)
            rows = [row for row in map(_cells, lines[body]) if row[0] != _MEAN]
            yield rows
            lines[body] = map(_line, [*rows, self._means(rows)] if self.averaged else rows)
            scratch = path.with_name(f".{path.name}.new")
            scratch.write_text("\n".join(lines) + "\n", "utf-8")
            scratch.replace(path)

    def _means(self, rows: list[list[str]]) -> list[str]:
        """A column with an empty cell has no mean."""
        columns = zip(self.columns, zip(*rows, strict=True), strict=True)
        means = [
            mean_of(own) if name in self.averaged and all(own) else "" for name, own in columns
        ]
        return [_MEAN, *means[1:]]

    def _body(self, lines: list[str]) -> slice:
        """Which lines hold the rows."""
        top = [MARKER.format(self.name), _line(self.columns), "|---" * len(self.columns) + "|"]
        for start in range(len(top), len(lines) + 1):
            if lines[start - len(top) : start] == top:
                body = itertools.takewhile(lambda line: line.startswith("|"), lines[start:])
                return slice(start, start + len(list(body)))
        raise LookupError(
            f"The table {self.name} needs these lines in {page()}:\n" + "\n".join(top)
        )


def _line(cells: Iterable[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.split("|")[1:-1]]
