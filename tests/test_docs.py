"""The examples in the README and the manual run as written."""

import importlib.util
import json
import re
import shlex
import sys
from functools import partial
from pathlib import Path

import pytest
import tyro

from envs.phyre import load_task

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{index}")
        for page in PAGES
        for index, code in enumerate(re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S))
    ]


@pytest.mark.slow
@pytest.mark.usefixtures("empty_tables")
@pytest.mark.filterwarnings("ignore:This system does not have apparently enough memory")
@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_raise_nothing(code, tmp_path):
    if "metaworld/" in code and not importlib.util.find_spec("metaworld"):
        pytest.skip("needs the extra physzoo[metaworld]")
    exec(code, {"__name__": "example"})
    assert '"error"' not in "".join(log.read_text() for log in tmp_path.rglob("episodes.jsonl"))


@pytest.mark.parametrize("code", blocks("sh"))
def test_commands_have_flags_that_exist(code, monkeypatch):
    """Running them all takes half an hour."""

    def parse_and_stop(parse, *arguments, **keywords):
        parse(*arguments, **keywords)
        raise StopIteration

    Path("kde.toml").write_text(blocks("toml")[0].values[0])
    for owner, name in ((tyro, "cli"), (tyro.extras, "subcommand_cli_from_dict")):
        monkeypatch.setattr(owner, name, partial(parse_and_stop, getattr(owner, name)))
    for line in code.replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["physzoo"]:
            words[:2] = ["python", "-m", f"runners.{words[1]}"]
        if words[:2] == ["python", "-m"] and words[2].startswith("runners."):
            monkeypatch.setattr(sys, "argv", words[2:])
            with pytest.raises(StopIteration):
                importlib.import_module(words[2]).main()


@pytest.mark.parametrize("code", blocks("json"))
def test_json_examples_are_tasks(code):
    assert load_task(json.loads(code)).goal == (0, 1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
