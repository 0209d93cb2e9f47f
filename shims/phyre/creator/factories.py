"""The decorators that make a function into a task template."""

import contextlib
import functools
import hashlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from envs.core.errors import UserError, check_choice, check_integer
from envs.phyre.scripts import Draft
from envs.phyre.task import warn_of_misplacements
from phyre.creator.constants import BENCHMARK_TIERS
from phyre.creator.creator import TaskCreator

__all__ = [
    "SearchParams",
    "SkipTemplateParams",
    "TempateTaskScript",
    "define_task",
    "define_task_template",
]

_MAX_COMBINATIONS = 10_000_000  # that are put in order
_TRIVIAL_SHARE = 0.1  # of actions that solve a task
_FLAGS = [
    f"{tier}:{name}"
    for tier in BENCHMARK_TIERS
    for name in ("IMPOSSIBLE", "GOOD_STABLE", "TRIVIAL")
]
_SHORTHANDS = {
    "reject_ball_solvable": ("excluded_flags", "BALL:GOOD_STABLE"),
    "require_ball_solvable": ("required_flags", "BALL:GOOD_STABLE"),
    "require_two_ball_solvable": ("required_flags", "TWO_BALLS:GOOD_STABLE"),
}


class SkipTemplateParams(Exception):
    """Raised in a template to drop the present combination of values."""


class SearchParams(NamedTuple):
    """What a template asks of the search that chooses among its tasks."""

    max_search_tasks: int = 200
    diversify_tier: str | None = None
    required_flags: Sequence[str] = ()
    excluded_flags: Sequence[str] = ()


class TempateTaskScript:  # spelled as in the original
    """A decorated function. Its tasks are numbered from 0, in an order that is fixed."""

    def __init__(
        self,
        builder: Callable[..., None],
        params: Mapping[str, Sequence[Any]],
        max_tasks: int,
        search_params: SearchParams,
        version: str,
    ) -> None:
        self.builder, self.params, self.max_tasks = builder, params, max_tasks
        self.search_params, self.version = search_params, version
        self._starts = [0]  # for each task so far, the place in `_order` where its search begins
        self._warned = False

    @property
    def defines_single_task(self) -> bool:
        return not self.params

    def get_version(self) -> str:
        return self.version

    def __call__(self, template_id: str, eval_stats: None = None) -> list[Any]:
        if eval_stats is not None:
            raise UserError(
                "Tasks cannot be chosen by eval_stats. For tasks that are known to have a solution, "
                "use `physzoo tasks generate`."
            )
        tasks = self.build_tasks(template_id, self.max_tasks)
        if len(tasks) < self.max_tasks and (not tasks or tasks[0].tier in BENCHMARK_TIERS):
            raise UserError(
                f"Template {template_id} gives {len(tasks)} tasks, and max_tasks is "
                f"{self.max_tasks}. List more values, or lower max_tasks."
            )
        return tasks

    def build_tasks(self, template_id: str, max_tasks: int) -> list[Any]:
        return list(itertools.islice(self.yield_tasks(template_id), max_tasks))

    def build_tasks_for_search(self, template_id: str) -> list[Any]:
        return self.build_tasks(template_id, self.search_params.max_search_tasks)

    def yield_tasks(self, template_id: str) -> Iterator[Any]:
        return self._tasks_from(template_id, 0)

    def get_specific_task(self, task_id: str) -> Any:
        template_id, _, digits = task_id.partition(":")
        if digits.isdecimal() and (task := next(self._tasks_from(template_id, int(digits)), None)):
            return task
        raise UserError(f"This template has no task {task_id!r}. Its ids run from :000 upward.")

    def draft(self, task_id: str, values: Mapping[str, Any]) -> Draft | None:
        """What `envs.phyre.generate_tasks` needs: see `envs.phyre.scripts.Template`."""
        if not (task := self._build(task_id, values)):
            return None
        balls = 2 if task.tier.endswith("TWO_BALLS") else 1
        excluded = self.search_params.excluded_flags
        share = _TRIVIAL_SHARE if any(flag.endswith(":TRIVIAL") for flag in excluded) else 1
        return Draft(task.to_task(), balls, "BALL:GOOD_STABLE" in excluded, share)

    @functools.cached_property
    def _order(self) -> list[int]:
        """Indices into the product of the lists of values, shuffled as in the official tasks."""
        if (count := math.prod(map(len, self.params.values()))) > _MAX_COMBINATIONS:
            raise UserError(
                f"The template has {count:,} combinations of values, over the limit of "
                f"{_MAX_COMBINATIONS:,}. List fewer, or draw some with `physzoo tasks generate`."
            )
        return sorted(
            range(count), key=lambda n: hashlib.md5(b"%d" % n, usedforsecurity=False).digest()
        )

    def _tasks_from(self, template_id: str, first: int) -> Iterator[Any]:
        number, names = min(first, len(self._starts) - 1), sorted(self.params)
        sizes = [len(self.params[name]) for name in names]
        for place in range(self._starts[number], len(self._order)):
            indices = zip(names, np.unravel_index(self._order[place], sizes), strict=True)
            values = {name: self.params[name][int(index)] for name, index in indices}
            if task := self._build(f"{template_id}:{number:03d}", values):
                if (number := number + 1) == len(self._starts):
                    self._starts.append(place + 1)
                if number > first:
                    with contextlib.suppress(UserError):  # it need not be one that can be simulated
                        self._warned = self._warned or warn_of_misplacements(task.to_task())
                    yield task

    def _build(self, task_id: str, values: Mapping[str, Any]) -> Any:
        creator = TaskCreator()
        try:
            self.builder(creator, **values)
        except SkipTemplateParams:
            return None
        creator.check_task()
        creator.task.taskId, creator.task.template_params = task_id, dict(values)
        return creator.task


def define_task(f: Callable[..., None]) -> TempateTaskScript:
    """Decorates a function of `C` that builds one task."""
    return TempateTaskScript(f, {}, 1, SearchParams(), "1")


def define_task_template(
    max_tasks: int | None = None,
    search_params: Mapping[str, Any] | SearchParams | None = None,
    version: str = "1",
    **dict_of_template_values: Iterable[Any],
) -> Callable[[Callable[..., None]], TempateTaskScript]:
    """Decorates a function that takes `C`, and one value from each list that is given here."""
    if not dict_of_template_values:
        raise UserError("A template needs a list of values. For a single task, use define_task.")
    params = {name: _listed(name, values) for name, values in dict_of_template_values.items()}
    search, max_tasks = _search_params(search_params or {}), 100 if max_tasks is None else max_tasks
    check_integer("max_tasks, which max_search_tasks limits,", max_tasks, 1, search[0])
    return lambda builder: TempateTaskScript(builder, params, max_tasks, search, version)


def _listed(name: str, values: Any) -> Sequence[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        listed: Any = values if isinstance(values, Sequence | np.ndarray) else list(values)
        if len(listed):
            return listed
    raise UserError(f"The template's {name} must be a list of one value or more, not {values!r}.")


def _search_params(given: Mapping[str, Any] | SearchParams) -> SearchParams:
    fields = given._asdict() if isinstance(given, SearchParams) else dict(given)
    for key in fields:
        check_choice("key of search_params", key, [*SearchParams._fields, *_SHORTHANDS])
    for key in ("required_flags", "excluded_flags"):
        fields[key] = list(fields.get(key, ()))
        for flag in fields[key]:
            check_choice("flag", flag, _FLAGS)
    for shorthand, (key, flag) in _SHORTHANDS.items():
        if fields.pop(shorthand, False):
            fields[key].append(flag)
    return SearchParams(**fields)
