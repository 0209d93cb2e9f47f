"""Does the tutorials at full size, and writes what their commands print into their `text` blocks."""

import tempfile
from pathlib import Path

import tyro

from docs.generators.blocks import blocks_of, carry_out
from envs.core.storage import write_text

PAGES = tuple(sorted((Path(__file__).parents[1] / "tutorials").glob("*.md")))


def main(pages: tuple[Path, ...] = PAGES) -> None:
    """Takes about ten minutes.

    Args:
        pages: The tutorials to do.
    """
    for page in pages:
        text, outputs, printed = page.read_text(encoding="utf-8"), [], ""
        with tempfile.TemporaryDirectory() as folder:
            for block in blocks_of(page):
                if block.language == "text":
                    outputs.append((block.span, printed))
                printed = carry_out(block, Path(folder))
        if page.read_text(encoding="utf-8") != text:
            raise RuntimeError(f"{page} was edited while its commands ran. Run this again.")
        for (start, end), printed in reversed(outputs):
            text = text[:start] + printed + text[end:]
        write_text(page, text)
        print(f"Wrote {len(outputs)} outputs into {page}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
