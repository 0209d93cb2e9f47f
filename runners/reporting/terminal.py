"""Tables on the terminal. Where the output is piped, no row is wrapped."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from runners.reporting.wording import printable

_GAP = 3  # characters between two columns


def for_terminal(text: str) -> str:
    """One line, with escapes for whatever standard output cannot show."""
    return encodable(printable(text))


def encodable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def show(*parts: Table | Text) -> None:
    _console().print(*parts)


def show_table(
    caption: str, names: Iterable[str], rows: Iterable[Sequence[str]], *, numbers: bool = False
) -> None:
    """Prints a table. If it is too wide, one of `numbers` continues below, and one of text wraps."""
    columns = [
        [Text(encodable(cell)) for cell in column] for column in zip(names, *rows, strict=True)
    ]
    show(Text(encodable(caption)))
    for part in _parts(columns) if numbers else [columns]:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for index, (name, *_) in enumerate(part):
            table.add_column(
                name, justify="right" if index and numbers else "left", overflow="fold"
            )
        for row in list(zip(*part, strict=True))[1:]:
            table.add_row(*row)
        show(table)


def _parts(columns: Sequence[list[Text]]) -> Iterator[list[list[Text]]]:
    """Splits a table. Each part has the first column, and as many others as fit."""

    def width(column: Sequence[Text]) -> int:
        return _GAP + max(line.cell_len for cell in column for line in cell.split(allow_blank=True))

    part, room = [columns[0]], _console().width
    for column in columns[1:]:
        if len(part) > 1 and sum(map(width, (*part, column))) > room:
            yield part
            part = [columns[0]]
        part.append(column)
    yield part


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 1000, highlight=False)
