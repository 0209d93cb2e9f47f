"""The examples in the README and the manual run as written."""

import importlib.util
import json
import re
import shlex
import sys
import tomllib
from functools import partial
from pathlib import Path

import pytest
import tyro

from agents.registry import AGENTS
from docs.generators.blocks import blocks_of, carry_out
from envs.phyre import load_task

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
SMALL = f'physzoo() {{ python -P {shlex.quote(str(ROOT / "tests" / "small.py"))} "$@"; }}'


def name_of(page):
    return "-".join(page.relative_to(ROOT).with_suffix("").parts).removeprefix("docs-")


def blocks(*languages):
    return [
        pytest.param(block.code, id=f"{name_of(page)}-{index}")
        for page in PAGES
        for index, block in enumerate(blocks_of(page))
        if block.language in languages and not block.file
    ]


def pages_with_commands():
    """A page's Meta-World commands are a case of their own, since few setups have that extra."""
    for page in PAGES:
        for extra in (False, True):
            own = [b for b in blocks_of(page) if ("metaworld/" in b.code) == extra or b.file]
            if any(block.runs for block in own):
                yield pytest.param(own, id=name_of(page) + "-with_extra" * extra)


def skip_without_extra(code):
    if "metaworld/" in code and not importlib.util.find_spec("metaworld"):
        pytest.skip("needs the extra physzoo[metaworld]")


def labels(output):
    """What a command's lines start with, which does not depend on the size of the job."""
    return re.findall(r"^(?:\| |% )?[A-Za-z\\][A-Za-z]+", output, re.MULTILINE)


@pytest.mark.slow
@pytest.mark.usefixtures("empty_tables")
@pytest.mark.filterwarnings("ignore:This system does not have apparently enough memory")
@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_raise_nothing(code, tmp_path):
    skip_without_extra(code)
    exec(code, {"__name__": "example"})
    assert '"error"' not in "".join(log.read_text() for log in tmp_path.rglob("episodes.jsonl"))


@pytest.mark.slow
@pytest.mark.parametrize("page", list(pages_with_commands()))
def test_commands_run_in_order_at_a_small_size(page, tmp_path, monkeypatch):
    skip_without_extra("".join(block.code for block in page))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "examples" / "my_zoo"))
    printed = ""
    for block in page:
        if block.language == "text" and printed:
            assert labels(block.code) == labels(printed), "Run python -m docs.generators.tutorials"
        printed = carry_out(block, tmp_path, SMALL)


@pytest.mark.parametrize("code", blocks("sh", "console"))
def test_commands_have_flags_and_targets_that_exist(code, monkeypatch):
    """This covers the `console` blocks too, which need a server, a download or a user's file."""

    def parse_and_stop(parse, *arguments, **keywords):
        parse(*arguments, **keywords)
        raise StopIteration

    for block in blocks_of(ROOT / "docs" / "commands.md"):
        if block.file:
            carry_out(block, Path())
    for owner, name in ((tyro, "cli"), (tyro.extras, "subcommand_cli_from_dict")):
        monkeypatch.setattr(owner, name, partial(parse_and_stop, getattr(owner, name)))
    for line in code.replace("\\\n", "").splitlines():
        words = shlex.split(line.removeprefix("$ "), comments=True)
        if words[:1] == ["make"]:
            assert all(f"\n{target}:" in (ROOT / "Makefile").read_text() for target in words[1:])
        if words[:1] == ["physzoo"]:
            words[:2] = ["python", "-m", f"runners.{words[1]}"]
        if words[:2] == ["python", "-m"] and words[2].startswith("runners."):
            monkeypatch.setattr(sys, "argv", words[2:])
            with pytest.raises(StopIteration):
                importlib.import_module(words[2]).main()


@pytest.mark.parametrize("code", blocks("json"))
def test_json_examples_are_tasks(code):
    assert load_task(json.loads(code)).goal == (0, 1)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
            assert anchor in slugs, f"{path}#{anchor}"


def test_the_readme_repeats_figures_that_the_results_page_has():
    scores = re.findall(
        r"^\| [^|]+ \| ([\d., ]+) \(`(\w+)`\) \| ([\d., ]+) ", README.read_text(), re.M
    )
    rows = re.findall(r"^\|.*", (ROOT / "docs" / "results.md").read_text(), re.M)
    numbers = [set(re.findall(r"\d+(?:\.\d+)?", row)) for row in rows]
    assert len(scores) == 6
    for ours, _, published in scores:
        for pair in zip(ours.split(", "), published.split(", "), strict=True):
            assert any(set(pair) <= row for row in numbers), pair
    assert f"{len(AGENTS)} agents" in README.read_text()


def test_the_version_is_the_same_everywhere():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {version}\n" in (ROOT / "docs" / "releases.md").read_text()
