"""The tasks that an env plays: a split of an official fold, or what its keyword `tasks` names."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from envs.benchmark import ListedCase, MissingSplit
from envs.core.errors import UserError, check_choice, check_integer, unknown
from envs.core.storage import user_path
from envs.phyre.data import catalog
from envs.phyre.data.folds import FOLDS, SPLITS, load_fold
from envs.phyre.simulation import TaskSource, load_task
from envs.phyre.task import Task, template_of
from envs.phyre.task_files import MAX_FOLDER_FILES

Tasks = TaskSource | Sequence[TaskSource]

_DISJOINT = ("train", "dev", "test")


class SplitTasks:
    """The tasks of an env's split. `opened` collects the id of every task that has been opened."""

    def __init__(
        self, setup: str, fold: int, split: str, tasks: Tasks | Mapping[str, Tasks] | None
    ) -> None:
        check_integer("fold", fold, 0, FOLDS - 1)
        check_choice("split", split, SPLITS)
        self.split, self.opened = split, set[str]()
        self._own = None if tasks is None else _OwnTasks(tasks)
        self._in_split = self._own.of(split, setup, fold) if self._own else {}
        self.ids: tuple[str, ...] = tuple(self._in_split) or getattr(load_fold(setup, fold), split)

    @property
    def most_own_shapes(self) -> int:
        """Counted over all of the user's splits, so that their envs have the same spaces."""
        return max(task.shape_count for task in self._own.all.values()) if self._own else 0

    @property
    def has_own_splits(self) -> bool:
        """Unless the user gave each split its own tasks, agents learn from the official ones."""
        return self._own is not None and self._own.by_split

    def open(self, task_id: str) -> Task:
        """One of the user's tasks in this split. If the user gave none, any official task."""
        if self._own and task_id not in self._in_split:
            raise unknown("task", task_id, self._in_split)
        task = self._in_split[task_id] if self._own else catalog.load_task(str(task_id))
        self.opened.add(task.id)
        return task

    def cases(self) -> list[ListedCase]:
        """Templates take turns, so that a run of a few episodes still covers many templates."""
        seen: Counter[str] = Counter()
        turns = {}
        for task_id in self.ids:
            seen[template_of(task_id)] += 1
            turns[task_id] = seen[template_of(task_id)]
        return [
            ListedCase(task_id, {"task_id": task_id}, {"template": template_of(task_id)})
            for task_id in sorted(turns, key=turns.__getitem__)
        ]

    def provenance(self) -> dict[str, Any]:
        return {"tasks": self._own.digests()} if self._own else {}


class _OwnTasks:
    """One set of tasks that stands for every split, or with a dict by split, a set for each."""

    def __init__(self, tasks: Tasks | Mapping[str, Tasks]) -> None:
        self._splits: dict[str, dict[str, Task]] = {}
        if isinstance(tasks, Mapping) and not tasks.keys().isdisjoint(SPLITS):
            for split, own in tasks.items():
                check_choice("split in tasks", split, _DISJOINT)
                self._splits[split] = _by_id(own, f"The {split} split of tasks")
            _check_disjoint(self._splits)
            self.all = {key: task for own in self._splits.values() for key, task in own.items()}
        else:
            self.all = _by_id(tasks, "tasks")
        self._templates = [source for source in _listed(tasks) if _is_template(source)]

    @property
    def by_split(self) -> bool:
        return bool(self._splits)

    def of(self, split: str, setup: str, fold: int) -> dict[str, Task]:
        """A template that the fold divides among its splits stands for this split's share."""
        if not self.by_split:
            elsewhere: set[str] = set()
            for template in self._templates:
                ids = set(catalog.templates()[template])
                in_split = getattr(load_fold(setup, fold), split)
                elsewhere |= set() if ids.isdisjoint(in_split) else ids.difference(in_split)
            return {key: task for key, task in self.all.items() if key not in elsewhere}
        parts = ("train", "dev") if split == "trainval" else (split,)
        if parts[0] not in self._splits:
            raise MissingSplit(
                f"tasks has no {parts[0]} split, only {' and '.join(self._splits)}. Add one. An "
                "agent that is fitted for an evaluation needs a train split too."
            )
        return {key: task for part in parts for key, task in self._splits.get(part, {}).items()}

    def digests(self) -> dict[str, Any]:
        if self.by_split:
            return {split: _digests(self._splits[split]) for split in sorted(self._splits)}
        return _digests(self.all)


def _listed(sources: Any) -> Sequence[Any]:
    return sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]


def _is_template(source: Any) -> bool:
    return isinstance(source, str) and source.isdecimal() and not user_path(source).is_dir()


def _by_id(sources: Any, what: str) -> dict[str, Task]:
    tasks = [task for source in _listed(sources) for task in _load(source)]
    if not tasks:
        raise UserError(f"{what} is empty. Name at least one task, or leave it out.")
    for task_id, count in Counter(task.id for task in tasks).items():
        if count > 1:
            raise UserError(f"{count} tasks have the id {task_id!r}. Give each its own.")
    return {task.id: task for task in tasks}


def _load(source: Any) -> Iterator[Task]:
    """A task, those in a folder's JSON files, or the official ones of a template."""
    if not isinstance(source, str | os.PathLike) or source == "":
        yield load_task(source)
    elif (path := user_path(source)).is_dir():
        files = list(itertools.islice(path.glob("[!.]*.[jJ][sS][oO][nN]"), MAX_FOLDER_FILES + 1))
        if not 0 < len(files) <= MAX_FOLDER_FILES:
            raise UserError(
                f"The folder {path} must hold from 1 to {MAX_FOLDER_FILES:,} .json tasks."
            )
        yield from map(load_task, sorted(files))
    elif _is_template(source):
        check_choice("template", source, catalog.templates())
        yield from map(catalog.load_task, catalog.templates()[str(source)])
    elif path.exists() or path.suffix or path.name[:1].isdigit():
        yield load_task(source)
    else:
        raise UserError(
            f"There is no folder {path}. Name a folder, a .json file, or the id of a task or template."
        )


def _check_disjoint(splits: Mapping[str, Mapping[str, Task]]) -> None:
    """A scene that is in two splits, under whatever ids, would be tested after it was learned."""
    first: dict[str, tuple[str, str]] = {}
    for split, tasks in splits.items():
        for task_id, task in tasks.items():
            for kind, key in (("id", task_id), ("scene", task.digest())):
                other_split, other = first.setdefault(f"{kind} {key}", (split, task_id))
                if other_split != split:
                    raise UserError(
                        f"The {other_split} task {other!r} and the {split} task {task_id!r} have "
                        f"the same {kind}. Give each split tasks and ids of its own."
                    )


def _digests(tasks: Mapping[str, Task]) -> dict[str, str]:
    return {task_id: task.digest() for task_id, task in tasks.items()}
