"""Writes docs/reference/ from the docstrings. It fails if a public parameter has no description."""

import dataclasses
import importlib
import inspect
import re
import sys
import tomllib
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tyro

import agents
import runners
from agents.registry import AGENTS, find_agent
from docs.generators import docstrings
from docs.generators.docstrings import Row
from runners.cli import COMMANDS
from runners.plan.request import CollectRequest, EvalRequest, TrainRequest

FOLDER = Path(__file__).parents[1] / "reference"
MISSING = "NOT DESCRIBED"
PACKAGES = {
    "envs": ("envs", "envs.phyre", "envs.manipulation", "envs.soft"),
    "agents": ("agents", "agents.puzzle", "agents.control"),
}

_BANNER = "<!-- Written from the docstrings by `make reference`. Edit those, and not this page. -->"
_ENV_CLASSES = {
    "envs.phyre.env:PhyreEnv": "phyre/*",
    "envs.manipulation.tabletop:TabletopEnv": "manip/*",
    "envs.manipulation.adroit:AdroitEnv": "adroit/*",
    "envs.manipulation.metaworld:MetaWorldEnv": "metaworld/*",
    "envs.soft.env:SoftEnv": "soft/*",
}
_REQUESTS = {
    "eval": ("evaluate", EvalRequest),
    "train": ("train_agent", TrainRequest),
    "collect": ("collect_demos", CollectRequest),
}
_OPENINGS = {
    "envs": """# Envs

`import envs` registers every env id with Gymnasium. This page lists the keywords of each family of
envs, and then the other public names in `envs`. The [gallery](../gallery/index.md) shows each env
with its spaces. The packages `phyre`, `softgym` and `pyflex` take the parameters of
[the packages that they replace](../compatibility.md).""",
    "agents": """# The agent interface

These are the classes that you extend or call to write an agent. [Agents](../agents.md) explains how
the commands use them, and [Built-in agents](built-in-agents.md) lists our own agents' settings.""",
    "built-in-agents": """# Built-in agents

Choose an agent with `--agent NAME`, and change a setting with `--agent-kwargs key=value`. Where an
agent has tuned values, the commands use those in place of the defaults. A row for particular envs
overrides the rows above it, and `steps` is the default of `physzoo train --steps`.""",
    "runners": """# Commands and runners

Each command is `physzoo NAME`, and also `python -m runners.NAME`. [Commands](../commands.md) shows
them at work. An option with no default is required. A flag whose default is `False` takes no value,
and a default of `None` or `()` means that the flag is left out.""",
}


def pages() -> dict[Path, str]:
    blocks = {
        "envs": _envs_page(),
        "agents": _agents_page(),
        "built-in-agents": _built_in_page(),
        "runners": _runners_page(),
    }
    return {
        FOLDER / f"{name}.md": "\n\n".join(filter(None, [_BANNER, _OPENINGS[name], *own])) + "\n"
        for name, own in blocks.items()
    }


def _envs_page() -> Iterator[str]:
    yield "## Env keywords"
    yield "Give these to `gymnasium.make`, or to a command as `--env-kwargs key=value`."
    for path, ids in _ENV_CLASSES.items():
        module, name = path.split(":")
        yield from entry(module, name, f"This is the class of the `{ids}` envs.")
    yield from _packages(PACKAGES["envs"])


def _agents_page() -> Iterator[str]:
    yield from _packages(PACKAGES["agents"])


def _built_in_page() -> Iterator[str]:
    tuned = tomllib.loads(Path(agents.__file__).with_name("tuned.toml").read_text(encoding="utf-8"))
    links = ([f"[`{name}`](#{name})", agent.summary] for name, agent in AGENTS.items())
    yield _table(["Agent", "What it does"], links)
    for name in AGENTS:
        kind = find_agent(name)
        yield f"## `{name}`"
        yield from docstrings.parse(docstrings.source_of(kind)).prose or [MISSING]
        rows = [row for row in docstrings.parameters(kind) if not row.name.endswith("_space")]
        yield _rows("Setting", rows) or "It has no settings."
        tables = {"*": tuned.get(name, {})} | tuned.get(name, {})
        yield _table(["Envs", "Tuned values"], filter(None, map(_tuned_row, tables.items())))


def _tuned_row(item: tuple[str, Any]) -> list[str] | None:
    ids, table = item
    pairs = table.items() if isinstance(table, dict) else ()
    values = [f"`{key}={docstrings.literal(own)}`" for key, own in pairs if type(own) is not dict]
    where = "All" if ids == "*" else ", ".join(f"`{pattern}`" for pattern in ids.split())
    return [where, ", ".join(values)] if values else None


def _runners_page() -> Iterator[str]:
    yield "## Commands"
    for command in COMMANDS:
        for name, kind in options_of(command).items():
            yield f"### `physzoo {name}`"
            yield from docstrings.parse(docstrings.source_of(kind)).prose or [MISSING]
            if command in _REQUESTS:
                yield "It also takes `--config FILE.toml`, a file that can hold any of these options."
            yield _rows("Flag", flags_of(kind))
    yield "## `runners`"
    for command, (name, kind) in _REQUESTS.items():
        function = getattr(runners, name)
        parsed = docstrings.parse(docstrings.source_of(function.__wrapped__))
        yield from (f"### `{name}`", _signature(f"runners.{name}", function), *parsed.prose)
        names = ", ".join(f"`{row.name}`" for row in docstrings.parameters(kind))
        link = f"[`physzoo {command}`](#physzoo-{command})"
        yield from (f"Its parameters are the options of {link}: {names}.", *parsed.endings)
    yield from entry("runners", "Run")


def options_of(command: str) -> dict[str, type]:
    """The dataclass that holds the command's flags, or one for each of its subcommands."""
    if command in _REQUESTS:
        return {command: _REQUESTS[command][1]}
    module = importlib.import_module(f"runners.{command}")
    return {
        command
        + re.sub("(?=[A-Z])", "-", name.removesuffix("Options")).lower().replace("-", " ", 1): kind
        for name, kind in vars(module).items()
        if inspect.isclass(kind) and kind.__module__ == module.__name__ and name[0] != "_"
    }


def flags_of(kind: type) -> list[Row]:
    types, rows = typing.get_type_hints(kind, include_extras=True), []
    for row in docstrings.parameters(kind):
        marks = getattr(types[row.name], "__metadata__", ())
        name = next((mark.name for mark in marks if getattr(mark, "name", None)), row.name)
        flag = name.upper() if tyro.conf.Positional in marks else f"--{name.replace('_', '-')}"
        rows.append(dataclasses.replace(row, name=flag, annotation=""))
    return rows


def _packages(names: Iterable[str]) -> Iterator[str]:
    keyworded = [path.partition(":")[2] for path in _ENV_CLASSES]
    for package in names:
        yield f"## `{package}`"
        for name in importlib.import_module(package).__all__:
            if name in keyworded:
                yield f"### `{package}.{name}`"
                yield f"This class is described [with its keywords](#{name.lower()})."
            else:
                yield from entry(package, name)


def entry(module: str, name: str, lead: str = "") -> Iterator[str]:
    found = getattr(importlib.import_module(module), name)
    yield f"### `{name}`"
    if inspect.isclass(found):
        yield from _class(f"{module}.{name}", found, lead)
    elif inspect.isfunction(found):
        yield from _function(f"{module}.{name}", found)
    else:  # a constant, which is described where it is assigned
        while (source := docstrings.module_source(module).members[name]).is_alias:
            module, _, name = source.target_path.rpartition(".")
        yield from docstrings.parse(source).prose or [MISSING]


def _class(path: str, kind: type, lead: str) -> Iterator[str]:
    sources = docstrings.lineage(kind)
    built = dataclasses.is_dataclass(kind) or issubclass(kind, tuple)
    built |= any("__init__" in source.members for source in sources)
    rows = docstrings.parameters(kind) if built else []
    yield _signature(f"class {path}", kind) if built else f"```py\nclass {path}\n```"
    yield from (lead, *(docstrings.parse(sources[0]).prose or [MISSING]))
    # What a private parent offers is shown here, since that parent has no entry of its own.
    parents = kind.__mro__[1 : len(sources)]
    public = next((each for each in parents if each.__name__ in _public_names()), None)
    if public:
        yield f"It extends [`{public.__name__}`](#{public.__name__.lower()})."
    shown = [each for each in (kind, *parents) if not (public and issubclass(public, each))]
    yield _rows("Parameter", rows)
    attributes = {row.name: row for each in shown[::-1] for row in docstrings.attributes(each)}
    taken = {row.name for row in rows}
    yield _rows("Attribute", [row for name, row in attributes.items() if name not in taken])
    methods = {
        name: getattr(each, name)
        for each in shown[::-1]
        for name, source in docstrings.source_of(each).functions.items()
        if source.docstring and not name.startswith("_")
    }
    for name, method in methods.items():
        yield f"#### `{kind.__name__}.{name}`"
        yield from _function(name, method)


def _public_names() -> list[str]:
    modules = [importlib.import_module(name) for names in PACKAGES.values() for name in names]
    return [name for module in modules for name in module.__all__]


def _function(path: str, function: Any) -> Iterator[str]:
    parsed = docstrings.parse(docstrings.source_of(function))
    yield from (_signature(path, function), *(parsed.prose or [MISSING]))
    yield from (_rows("Parameter", docstrings.parameters(function)), *parsed.endings)


def _signature(path: str, definition: Any) -> str:
    """Keyword-only parameters are left to the table, if there are many."""
    words = []
    given = [
        each for each in inspect.signature(definition).parameters.values() if each.name != "self"
    ]
    for each in given:
        if each.kind is each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        words.append(
            each.name
            + ("" if each.default is each.empty else f"={docstrings.literal(each.default)}")
        )
    if len(path + ", ".join(words)) > 100 and "*" in words:
        words[words.index("*") :] = ["*", "..."]
    return f"```py\n{path}({', '.join(words)})\n```"


def _rows(what: str, rows: list[Row]) -> str:
    """A table, without the columns that no row fills."""
    columns = {
        what: [row.name for row in rows],
        "Type": [row.annotation for row in rows],
        "Default": [row.default for row in rows],
    }
    cells = {
        title: [f"`{text}`" if text else "" for text in texts]
        for title, texts in columns.items()
        if any(texts)
    }
    cells["Description"] = [row.description or MISSING for row in rows]
    return _table(list(cells), zip(*cells.values(), strict=True))


def _table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    everything = [header, ["---"] * len(header), *lines] if lines else []
    return "\n".join(f"| {' | '.join(line)} |" for line in everything)


def undescribed(page: str) -> Iterator[str]:
    heading = ""
    for line in page.splitlines():
        heading = line.lstrip("# ") if line.startswith("#") else heading
        if MISSING in line:
            yield f"{heading}: {line.split(' | ')[0].lstrip('| ')}"


def main() -> None:
    faults: list[str] = []
    for path, page in pages().items():
        path.write_text(page, encoding="utf-8")
        faults += undescribed(page)
    if faults:
        sys.exit("\n".join(["These have no description:", *faults]))


if __name__ == "__main__":
    main()
