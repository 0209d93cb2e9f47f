"""Reads a command's flags, and the config file beneath them."""

import argparse
import dataclasses
import itertools
import json
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tyro

from runners.packages import check_shared_packages
from runners.plan.request import PlayRequest, Request

_Request = TypeVar("_Request", bound=Request)

_STYLE = (tyro.conf.DisallowNone,)
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_KEYWORD_FLAGS = ("env_kwargs", "agent_kwargs")
_MAX_CONFIG = 1 << 20  # bytes


@dataclasses.dataclass
class _ConfigFlag:
    config: Annotated[Path | None, tyro.conf.arg(metavar="FILE.toml")] = None
    """TOML file that gives any of these options, such as `episodes = 10`. Flags override it."""


def read_flags(
    name: str, kind: Any, flags: list[str] | None = None, about: str | None = None
) -> Any:
    options = tyro.cli(kind, prog=f"physzoo {name}", description=about, args=flags, config=_STYLE)
    return _with_parsed_keywords(options)


def read_subcommand(name: str, about: str, kinds: dict[str, Any]) -> Any:
    parse = tyro.extras.subcommand_cli_from_dict
    options = parse(kinds, prog=f"physzoo {name}", description=about, config=_STYLE)
    return _with_parsed_keywords(options)


def read_request(kind: type[_Request]) -> _Request:
    finder = argparse.ArgumentParser(f"physzoo {kind.purpose}", add_help=False, allow_abbrev=False)
    finder.add_argument("--config", action="append", default=[])
    found, flags = finder.parse_known_args()
    options = _read_config(found.config, kind) if found.config else {}
    both: Any = tuple[tuple(Annotated[own, tyro.conf.arg(name="")] for own in (kind, _ConfigFlag))]  # type: ignore[misc]
    # Of a flag that is given twice, the later counts.
    about = str(kind.__doc__).partition("\n")[0]
    request, _ = read_flags(kind.purpose, both, [*_as_flags(options), *flags], about)
    for name in _KEYWORD_FLAGS:
        setattr(request, name, options.get(name, {}) | getattr(request, name))
    request.wrappers = [*itertools.chain(*request.wrappers)] or options.get("wrappers", [])
    if isinstance(request, PlayRequest) and request.workers is None and request.ray is None:
        request.workers = 1  # unlike a Python call, so that a hang or a crash fails one episode
    check_shared_packages(own_code=":" in "".join([request.env, request.agent, *request.wrappers]))
    return request


def parse_pairs(groups: Iterable[Iterable[str]]) -> dict[str, Any]:
    """Values are JSON, or else strings. Python's spelling of True, False and None is accepted too."""
    from envs.core.errors import UserError

    pairs = {}
    for pair in (pair for group in groups for pair in group):
        key, equals, text = pair.partition("=")
        if not key or not equals:
            raise UserError(f"Write a keyword as key=value, with no spaces, not {pair!r}.")
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            value = _WORDS.get(text.lower(), text)
        pairs[key.replace("-", "_")] = value
    return pairs


def _with_parsed_keywords(options: Any) -> Any:
    """Turns the `key=value` pairs of a dataclass, or of a tuple of dataclasses, into dicts."""
    for part in options if isinstance(options, tuple) else [options]:
        for name in _KEYWORD_FLAGS:
            if hasattr(part, name):
                setattr(part, name, parse_pairs(getattr(part, name) or ()))
    return options


def _read_config(names: list[str], kind: type[Request]) -> dict[str, Any]:
    from envs.core.errors import UserError, unknown
    from envs.core.storage import user_path

    if len(names) > 1:
        raise UserError("--config is given twice. Join the files into one.")
    if (path := user_path(names[0])).stat().st_size > _MAX_CONFIG:
        raise UserError(f"{path} is over {_MAX_CONFIG >> 20} MB. Name a config file.")
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not TOML in UTF-8: {error}. Mend it, or save it so.") from None
    defaults, options = {field.name: field.default for field in dataclasses.fields(kind)}, {}
    for key, value in written.items():
        name = "wrappers" if key == "wrapper" else key.replace("-", "_")
        if name not in defaults:
            raise unknown(f"option of {kind.purpose} in {path}:", key, defaults)
        if name in options:
            raise UserError(f"{path} gives {name} twice. Keep one.")
        if wanted := _misfit(name, value, defaults[name]):
            raise UserError(f"In {path}, {key} must be {wanted}, not {value!r}.")
        if name in _KEYWORD_FLAGS:
            value = {keyword.replace("-", "_"): own for keyword, own in value.items()}
        options[name] = [value] if defaults[name] == () and isinstance(value, str) else value
    return options


def _misfit(name: str, value: Any, default: Any) -> str | None:
    """Says what a config value of the wrong type should have been. tyro checks the rest."""
    items = value if isinstance(value, list) and (name == "fold" or default == ()) else [value]
    if name in _KEYWORD_FLAGS:
        return None if isinstance(value, dict) else f"a table, as in [{name}]"
    if isinstance(default, bool):
        return None if isinstance(value, bool) else "true or false"
    if default == ():
        return None if all(isinstance(item, str) for item in items) else "a list of names"
    return None if all(type(item) in (str, int, float) for item in items) else "a number or text"


def _as_flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif name == "log_steps":
            yield from (f"--{flag}", *value)
        elif name not in (*_KEYWORD_FLAGS, "wrappers"):
            yield f"--{flag}={','.join(map(str, value)) if isinstance(value, list) else value}"
