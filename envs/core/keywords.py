"""A user's keywords: checks them against a class, stores them, and finds the classes they name."""

import functools
import importlib
import inspect
import json
import os
import typing
from collections.abc import Callable, Mapping
from typing import Any

from envs.core.errors import UserError, unknown

_ACCEPTED = {bool: (bool,), int: (int,), float: (int, float), str: (str,)}
_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def reference_in(value: Any) -> tuple[str, str] | None:
    """The module and the name in text of the form `module:Name`, or None for any other value."""
    module, _, name = value.partition(":") if isinstance(value, str) else ("", "", "")
    return (module, name) if all(map(str.isidentifier, [*module.split("."), name])) else None


def load_class(what: str, name: str) -> Any:
    """Imports `module:Class`."""
    if not (reference := reference_in(name)):
        raise UserError(f"Name the {what} as module:Class, such as my_file:MyClass, not {name!r}.")
    module_name, attribute = reference
    try:
        module = importlib.import_module(module_name)
    except ImportError as error:
        raise UserError(
            f"Cannot import the {what} {name!r}: {error}. Install it, or run from its folder."
        ) from None
    if not hasattr(module, attribute):
        classes = [key for key, value in vars(module).items() if inspect.isclass(value)]
        if not classes:
            raise UserError(
                f"The module {module_name} has no class {attribute}. Name the one that defines it."
            )
        raise unknown(f"class in {module_name}:", attribute, classes)
    return getattr(module, attribute)


def parameters_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(function).parameters)


def defaults_of(parameters: Mapping[str, inspect.Parameter]) -> dict[str, Any]:
    return {name: own.default for name, own in parameters.items() if own.default is not own.empty}


def check_names(
    what: str, parameters: Mapping[str, inspect.Parameter], given: Mapping[str, Any]
) -> None:
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in given:
            if name not in parameters:
                raise unknown(what, name, parameters)


def check_types(parameters: Mapping[str, inspect.Parameter], given: Mapping[str, Any]) -> None:
    """Checks the values of parameters that are annotated with a plain type or a `Literal`."""
    for name, value in given.items():
        kind = parameters[name].annotation if name in parameters else None
        if typing.get_origin(kind) is typing.Literal and value not in typing.get_args(kind):
            raise unknown(name, value, typing.get_args(kind))
        for plain, accepted in _ACCEPTED.items():
            if kind is plain and (
                not isinstance(value, accepted) or isinstance(value, bool) != (plain is bool)
            ):
                raise UserError(f"{name} must be {_WORDS[plain]}, not {value!r}.")


def as_json(settings: Any) -> Any:
    """Settings as a run or a checkpoint stores them."""
    return json.loads(json.dumps(settings, default=_describe))


def is_plain(value: Any) -> bool:
    """Whether `as_json` gives a keyword's value, and not only the name of its class."""
    if isinstance(value, Mapping | list | tuple):
        return all(map(is_plain, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, str | int | float | os.PathLike | None) or hasattr(value, "tolist")


def _describe(value: Any) -> Any:
    """For a setting that JSON cannot hold. It must read the same in the next process."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if hasattr(value, "tolist"):
        return value.tolist()
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}:{named.__qualname__}"


def listed(names: Any) -> Any:
    """Text such as `depth,mask`, as a flag gives it, stands for a list. All else is left as it is."""
    return names.split(",") if isinstance(names, str) else names
