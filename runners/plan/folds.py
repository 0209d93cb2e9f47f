"""Which folds and which split a request means."""

import re
from collections.abc import Iterable
from typing import Any

from envs.core.errors import UserError, check_integer
from runners.plan.recipes import EnvRecipe

_MAX_FOLD = 999


def parse_folds(folds: int | str | Iterable[int]) -> list[int]:
    """Reads a number, a list of numbers, or text such as `0-9` or `0,3-5`."""
    if isinstance(folds, str):
        ranges = [
            re.fullmatch(r"\s*(\d{1,3})\s*(?:-\s*(\d{1,3})\s*)?", p) for p in folds.split(",")
        ]
        spans = [range(int(match[1]), int(match[2] or match[1]) + 1) for match in ranges if match]
        if len(spans) < len(ranges) or not all(spans):
            raise UserError(
                f"Unknown fold {folds!r}. Give one such as 0, a range 0-9, or a list 0,3."
            )
        return sorted({fold for span in spans for fold in span})
    listed = list(folds) if isinstance(folds, Iterable) else [folds]
    for fold in listed or [None]:  # type: ignore[list-item]
        check_integer("fold", fold, 0, _MAX_FOLD)
    return sorted(set(map(int, listed)))


def choose(recipe: EnvRecipe, keyword: str, flag: Any, default: Any) -> Any:
    """The value of `fold` or `split`, from its flag or the env keywords. None if the env has none."""
    if flag is not None and not recipe.takes(keyword):
        raise UserError(f"{recipe.spec.id} has no {keyword}s. Leave out --{keyword}.")
    if flag is not None and keyword in recipe.kwargs:
        raise UserError(
            f"The {keyword} is given twice. Keep --{keyword}, and drop the env keyword."
        )
    if flag is not None:
        return flag
    return recipe.kwargs.get(keyword, default) if recipe.takes(keyword) else None
