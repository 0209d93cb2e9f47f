"""Rewrites the gallery's pages, and each picture that is out of date."""

import tyro

from docs.generators.gallery import pages, pictures
from docs.generators.gallery.entries import FAMILIES, Family, check_complete


def main(only: tuple[str, ...] = FAMILIES, draw: bool = True) -> None:
    """Writes docs/gallery/.

    Args:
        only: The families whose pages are written, such as `soft`. The index is always written.
        draw: Whether to draw the pictures too, which takes a minute or two.
    """
    families = {name: Family(name) for name in FAMILIES}
    check_complete(families.values())
    (pages.FOLDER / "index.md").write_text(pages.index_page(families.values()), encoding="utf-8")
    for family in (families[name] for name in only):
        if not family.is_installed:
            print(f"Left {family.name}.md and its pictures alone. Install physzoo[{family.extra}].")
            continue
        (pages.FOLDER / f"{family.name}.md").write_text(pages.family_page(family), encoding="utf-8")
        for name, drawing in pictures.drawings(family).items() if draw else ():
            pictures.update(pages.FOLDER / name, drawing())


if __name__ == "__main__":
    tyro.cli(main)
