"""The soft-body tasks, one in each file, and their base classes for cloth, rope and water."""

import pkgutil
import re

from envs.core.errors import UserError
from envs.core.keywords import load_class
from envs.soft.task import SoftTask


def task_named(name: str | type[SoftTask]) -> type[SoftTask]:
    """`ClothFold` is the class of that name in `cloth_fold.py`. A user's own is `module:Class`."""
    found = name
    if isinstance(name, str):
        module = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
        ours = module in (each.name for each in pkgutil.iter_modules(__path__))
        found = load_class("soft task", f"{__name__}.{module}:{name}" if ours else name)
    if not (isinstance(found, type) and issubclass(found, SoftTask)):
        raise UserError(f"{name!r} is no soft task. Name a subclass of envs.soft.SoftTask.")
    return found
