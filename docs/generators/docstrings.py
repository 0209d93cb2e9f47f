"""Reads what the source says of a class or a function. Imports give its signature and its parents."""

import functools
import inspect
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import griffe

_OURS = ("agents", "envs", "runners")


@dataclass
class Parsed:
    """A docstring, as Markdown."""

    prose: list[str] = field(default_factory=list)
    arguments: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    endings: list[str] = field(default_factory=list)  # what it returns, yields and raises


@dataclass
class Row:
    """A parameter or an attribute. Each part is empty if the source does not give it."""

    name: str
    annotation: str
    default: str
    description: str


@functools.cache
def module_source(name: str) -> Any:
    path = Path(str(sys.modules[name].__file__))
    return griffe.visit(name, path, path.read_text(encoding="utf-8"))


def source_of(definition: Any) -> Any:
    return module_source(definition.__module__)[definition.__qualname__]


def lineage(kind: type) -> list[Any]:
    """The source of a class, and then that of each parent that is ours."""
    return [source_of(each) for each in kind.__mro__ if each.__module__.split(".")[0] in _OURS]


def parse(source: Any) -> Parsed:
    parsed = Parsed()
    if source.docstring and re.search(r"^(Returns|Yields):\n.*:", source.docstring.value, re.M):
        raise ValueError(f"In {source.path}, a colon makes the start of the result read as a type.")
    options = {"warnings": False, "returns_multiple_items": False, "returns_named_value": False}
    for section in source.docstring.parse("google", **options) if source.docstring else ():
        match section.kind.value:
            case "text":
                parsed.prose.append(section.value)
            case "admonition":
                parsed.prose.append(f"**{section.title}.** {section.value.contents}")
            case "parameters":
                parsed.arguments |= _described(section.value)
            case "attributes":
                parsed.attributes |= _described(section.value)
            case "returns" | "yields":
                word = section.kind.value.capitalize()
                parsed.endings += [f"**{word}:** {item.description}" for item in section.value]
            case "raises":
                parsed.endings += [
                    f"**Raises** `{item.annotation}`: {item.description}" for item in section.value
                ]
            case other:
                raise ValueError(f"{source.path} has a section of the unknown kind {other!r}.")
    return parsed


def parameters(definition: Any) -> list[Row]:
    """A class inherits the description of each parameter that it does not describe itself."""
    sources = lineage(definition) if inspect.isclass(definition) else [source_of(definition)]
    given = inspect.signature(definition).parameters.values()
    rows = [
        Row(
            each.name,
            next(filter(None, (_annotation(source, each.name) for source in sources)), ""),
            "" if each.default is each.empty else literal(each.default),
            next(filter(None, (_description(source, each.name) for source in sources)), ""),
        )
        for each in given
        if each.name not in ("self", "cls")
    ]
    if stale := set(parse(sources[0]).arguments) - {row.name for row in rows}:
        raise ValueError(f"{sources[0].path} describes {sorted(stale)}, which it does not take.")
    return rows


def attributes(kind: type) -> list[Row]:
    """Those that the class itself describes, with its properties."""
    source = source_of(kind)
    texts = parse(source).attributes | {
        name: " ".join([*(parsed := parse(member)).prose, *parsed.endings])
        for name, member in source.attributes.items()
        if member.docstring and not name.startswith("_")
    }
    return [Row(name, _annotation(source, name), "", text) for name, text in texts.items()]


def literal(value: Any) -> str:
    return f'"{value}"' if isinstance(value, str) else repr(value).replace("'", '"')


def _described(items: list[Any]) -> dict[str, str]:
    # In "x, y: The centre.", griffe takes all but the first name for a type.
    return {
        name.strip("* "): item.description
        for item in items
        for name in (item.name + (str(item.annotation) if "," in item.name else "")).split(",")
    }


def _description(source: Any, name: str) -> str:
    parsed, member = parse(source), source.members.get(name)
    below = member.docstring.value if member and not member.is_alias and member.docstring else ""
    return parsed.arguments.get(name) or parsed.attributes.get(name) or below


def _annotation(source: Any, name: str) -> str:
    function = source.members.get("__init__") if source.is_class else source
    if function and name in function.parameters:
        return str(function.parameters[name].annotation or "")
    return str(getattr(source.members.get(name), "annotation", None) or "")
