"""Fills in the templates."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import jinja2

from docs.generators.gallery.entries import Family
from docs.generators.gallery.indices import GalleryError, Table

FOLDER = Path(__file__).parents[2] / "gallery"
COMMAND = "python -m docs.generators.gallery"


def index_page(families: Iterable[Family]) -> str:
    return _filled("index", families=families)


def family_page(family: Family) -> str:
    """A table that several entries use stands once, ahead of them. Any other stands in its entry."""
    tables: dict[str, Table] = {}
    uses = Counter[str]()
    for entry in family.entries:
        for table in (table for space in entry.spaces for table in space.tables):
            if tables.setdefault(table.title, table) != table:
                raise GalleryError(
                    f"{entry.id} has other rows in `{table.title}` than those before."
                )
        uses.update({table.title for space in entry.spaces for table in space.tables})
    shared = [table for title, table in tables.items() if uses[title] > 1]
    return _filled("family", family=family, shared=shared)


def _filled(template: str, **values: object) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(anchor=_anchor, indices=_indices, wrapped=_wrapped)
    text = templates.get_template(f"{template}.jinja").render(values, command=COMMAND)
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"


def _anchor(heading: str) -> str:
    return "#" + re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def _indices(indices: range) -> str:
    first, *others = indices
    return f"{first}, {others[0]}, … {others[-1]}" if others else str(first)


def _wrapped(prose: str) -> str:
    """Values that are filled in change the length of a line. Tables and lists stay as they are."""
    return "\n\n".join(
        block
        if block.startswith(("|", "- ", "#"))
        else textwrap.fill(block, 120, break_long_words=False, break_on_hyphens=False)
        for block in prose.strip().split("\n\n")
    )
