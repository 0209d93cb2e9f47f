"""Sphinx's settings, for `make docs`."""

from importlib.metadata import version as _version

project = "physzoo"
release = _version(project)
extensions = ["myst_parser"]
exclude_patterns = ["generators"]
myst_heading_anchors = 4  # so that links to headings work as they do on GitHub
smartquotes = False  # they would turn the -- of a flag into a dash
html_theme = "furo"
html_show_copyright = False
