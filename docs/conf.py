"""Sphinx's settings, for `make docs`. It reads the repository's root, so that every link works."""

from importlib import metadata
from typing import Any

project = "physzoo"
release = metadata.version(project)
extensions = ["myst_parser"]
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/*.md", "docs/*/*.md"]
exclude_patterns = [".*", "runs", "site"]
myst_heading_anchors = 4  # so that links to headings work as they do on GitHub
smartquotes = False  # they would turn the -- of a flag into a dash
html_theme = "furo"
html_show_copyright = False

_MENU = {
    "Tutorials": "tutorials/phyre-agent tutorials/residual-policy tutorials/own-task",
    "Envs": """gallery/index gallery/phyre gallery/tabletop gallery/adroit gallery/metaworld
        gallery/soft""",
    "Guides": """phyre making-tasks language-models manipulation metaworld soft cameras agents rankers
        imitation control commands demonstrations reports scaling extending compatibility""",
    "Reference": """results reference/runners reference/envs reference/agents
        reference/built-in-agents formats glossary""",
    "Project": "releases architecture ../CONTRIBUTING",
}


def _add_menu(app: Any, page: str, source: list[str]) -> None:
    """The README is the home page. It cannot hold Sphinx's directives, which GitHub would show."""
    for caption, names in _MENU.items() if page == root_doc else ():
        entries = "\n".join(f"docs/{name}" for name in names.split())
        source[0] += f"\n```{{toctree}}\n:caption: {caption}\n:hidden:\n\n{entries}\n```\n"


def setup(app: Any) -> None:
    app.connect("source-read", _add_menu)
