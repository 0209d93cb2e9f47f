"""The API reference is complete and current."""

import re
import runpy
import sys

import pytest

from docs.generators import reference
from runners.cli import COMMANDS
from tests.conftest import ROOT


@pytest.fixture(scope="module")
def pages():
    return reference.pages()


def test_the_pages_are_current(pages):
    assert set(pages) == set(reference.FOLDER.iterdir())
    stale = [path.name for path, page in pages.items() if path.read_text() != page]
    assert not stale, "Run `make reference`."


def test_every_public_name_and_parameter_is_described(pages):
    assert not [fault for page in pages.values() for fault in reference.undescribed(page)]


def test_a_parameter_without_a_description_is_found(tmp_path, monkeypatch):
    source = (
        'def throw(speed, spin=0):\n    """Throws.\n\n    Args:\n        speed: In m/s.\n    """\n'
    )
    (tmp_path / "throwing.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    page = "\n".join(reference.entry("throwing", "throw"))
    assert "| `speed` |  | In m/s. |" in page
    assert list(reference.undescribed(page)) == ["`throw`: `spin`"]


def test_every_public_name_has_an_entry(pages):
    text = "".join(pages.values())
    for package in ("envs", "agents", "runners"):
        for path in (ROOT / package).rglob("*.py"):
            for listed in re.findall(r"^__all__ = \[(.*?)\]", path.read_text(), re.M | re.S):
                # These two are the released names of train_agent and collect_demos.
                for name in set(re.findall(r"\w+", listed)) - {"train", "collect"}:
                    assert f"\n### `{name}`\n" in text, path


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("command", COMMANDS)
def test_it_has_the_flags_that_help_shows(command, monkeypatch, capsys):
    for name, kind in reference.options_of(command).items():
        monkeypatch.setattr(sys, "argv", [*name.split(), "--help"])
        with pytest.raises(SystemExit):
            runpy.run_module(f"runners.{command}", run_name="__main__")
        shown = set(re.findall(r"^\W{1,4}(--[a-z][a-z-]*)", capsys.readouterr().out, re.MULTILINE))
        listed = {row.name for row in reference.flags_of(kind) if row.name.startswith("--")}
        assert listed == shown - {"--config"}
