"""Many projects have a package of their own called `envs` or `agents`, which would hide ours."""

import functools
import importlib.util
import pkgutil
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
_NAMES = ("envs", "agents")


def hiding(name: str) -> Path | None:
    """The user's file that `import name` would run in place of ours."""
    spec = importlib.util.find_spec(name)
    origin = Path(spec.origin) if spec and spec.origin else None
    return None if not origin or origin.samefile(ROOT / name / "__init__.py") else origin


def refuse_if_hidden(*names: str) -> None:
    """Refuses to run in a user's program where `import agents` or `import envs` means theirs."""
    for name in names:
        if theirs := hiding(name):
            raise ImportError(
                f"physzoo needs its own package `{name}`, which is hidden by {theirs}. Rename "
                f"yours, to my_{name} for instance, or use the `physzoo` command, which finds both."
            )


@functools.cache
def import_ours() -> dict[str, Path]:
    """Imports our `envs` and `agents` though the user's hide them, and returns the hiding files.

    The user's other modules in those packages can then still be imported.
    """
    hidden = {name: theirs for name in _NAMES if (theirs := hiding(name))}
    for name in hidden:
        spec: Any = PathFinder.find_spec(name, [str(ROOT)])
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return hidden


def check_shared_packages(*, own_code: bool) -> None:
    """Warns of the user's modules that ours hide, or refuses if `own_code` may need them."""
    from envs.core.errors import UserError
    from envs.core.progress import notify

    for name, theirs in import_ours().items():
        fix = f"Rename your `{name}`, to my_{name} for instance, and its imports with it."
        taken = [theirs.name]
        if theirs.stem == "__init__":
            taken = sorted(_modules_in(theirs.parent) & _modules_in(ROOT / name))
        if taken and own_code:
            raise UserError(
                f"physzoo has a package `{name}` too, which hides your {', '.join(taken)} in "
                f"{theirs.parent}. {fix}"
            )
        if theirs.read_bytes().strip():
            notify(
                f"Warning: physzoo has a package `{name}` too, so {theirs} is not run. If your code "
                f"needs that: {fix}"
            )


def _modules_in(folder: Path) -> set[str]:
    return {module.name for module in pkgutil.iter_modules([str(folder)])}
