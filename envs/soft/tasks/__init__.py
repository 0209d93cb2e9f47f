"""The tasks, a file each, over a base for cloth, rope and water."""

import importlib
import re

from envs.soft.task import Task


def task_named(name: str) -> type[Task]:
    """`ClothFold` is the class of that name in `cloth_fold.py`."""
    module = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
