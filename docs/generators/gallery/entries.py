"""Joins a family's file with the envs that it describes.

A file in `families/` has the page's `title`, its `blurb` for the index, its opening `text`, the
`namespace` of its ids, its `obs_modes`, and any `extra` that it needs. `[tables]` describes indices.
`[tasks.NAME]` describes an entry, and takes what it leaves out from the task that it is `like`, and
then from `[defaults]`:

    summary, note, reward, start, end   Prose, as Jinja templates. See `Entry.prose`.
    older                               The same, on how the older id differs, if there is one.
    tables                              Which table describes a space, where it has another name.
    picture                             The keywords of its drawing in `pictures.py`.
"""

import importlib.util
import tomllib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import jinja2
import numpy as np
from gymnasium.spaces import Box, Dict

from docs.generators.gallery.indices import GalleryError, Table, rows_of
from envs.manipulation.metaworld.tasks import TASKS
from envs.phyre.data.folds import load_fold
from envs.soft.env import SoftEnv

FAMILIES = ("phyre", "tabletop", "adroit", "metaworld", "soft")

_PROSE = jinja2.Environment(undefined=jinja2.StrictUndefined)
_PROSE.globals.update(load_fold=load_fold, metaworld_tasks=TASKS)


class Space(NamedTuple):
    """An action or observation space, with a table for each of its arrays that is not an image."""

    label: str
    text: str
    tables: list[Table]


class Entry:
    """One task, under all its ids. No env is made until a space or some prose is asked for."""

    def __init__(self, family: "Family", name: str, ids: list[str]) -> None:
        self.family, self.name = family, name
        *self.older_ids, self.id = ids
        self.data = family.task_data(name)
        self.picture = f"pictures/{family.name}-{name}.png"

    @cached_property
    def env(self) -> Any:
        """The newest id's env, with its default keywords and without wrappers."""
        return gymnasium.make(self.id).unwrapped

    def prose(self, field: str) -> str:
        """A field, which may use the other fields, `name`, `env`, and `steps`, the time limit."""
        steps = gymnasium.spec(self.id).max_episode_steps or getattr(self.env, "horizon", None)
        template = _PROSE.from_string(self.data.get(field, ""))
        return template.render(self.data, name=self.name, env=self.env, steps=steps)

    @cached_property
    def spaces(self) -> list[Space]:
        """The action space in each action mode, and then the observation space in each `obs_mode`."""
        return [
            Space(label, text_of(space), list(self._tables(name, space)))
            for label, name, space in self._spaces()
        ]

    def _spaces(self) -> Iterator[tuple[str, str, gymnasium.Space]]:
        action_modes = self.env.task.modes if isinstance(self.env, SoftEnv) else ()
        for mode in action_modes:
            space = gymnasium.make(self.id, action_mode=mode).action_space
            yield f'Action, `action_mode="{mode}"`', mode, space
        if not action_modes:
            yield "Action", "action", self.env.action_space
        for mode in self.family.data["obs_modes"]:
            space = gymnasium.make(self.id, obs_mode=mode).observation_space
            yield f'Observation, `obs_mode="{mode}"`', mode, space

    def _tables(self, name: str, space: gymnasium.Space) -> Iterator[Table]:
        for key, box in space.items() if isinstance(space, Dict) else [(name, space)]:
            assert isinstance(box, Box)
            if box.dtype != np.uint8:
                yield self._table(self.data["tables"].get(key, key), box)

    def _table(self, key: str, box: Box) -> Table:
        try:
            table = self.family.data["tables"][key]
            rows = rows_of(table["rows"], box, self.family.data, getattr(self.env, "model", None))
        except (GalleryError, KeyError) as error:
            raise GalleryError(
                f"Correct the table `{key}` of {self.family.name}.toml for {self.id}: {error!r}"
            ) from None
        heading = "Column" if len(box.shape) > 1 else "Index"
        return Table(table["title"].format(self.name), table.get("text", ""), heading, rows)


class Family:
    """One page of the gallery."""

    def __init__(self, name: str) -> None:
        path = Path(__file__).with_name("families") / f"{name}.toml"
        self.name, self.data = name, tomllib.loads(path.read_text(encoding="utf-8"))
        self.extra: str | None = self.data.get("extra")
        self.is_installed = not self.extra or bool(importlib.util.find_spec(self.extra))
        self.entries = [Entry(self, task, self._ids(task)) for task in self.data["tasks"]]

    def task_data(self, name: str) -> dict[str, Any]:
        own = self.data["tasks"][name]
        base = self.task_data(own["like"]) if "like" in own else self.data["defaults"]
        return (
            base
            | own
            | {key: base.get(key, {}) | own.get(key, {}) for key in ("tables", "picture")}
        )

    def _ids(self, task: str) -> list[str]:
        wanted = self.data["namespace"], task
        specs = [
            spec for spec in gymnasium.registry.values() if (spec.namespace, spec.name) == wanted
        ]
        if not specs:
            raise GalleryError(f"{self.name}.toml describes {task}, which is not registered.")
        return [spec.id for spec in sorted(specs, key=lambda spec: spec.version or 0)]


def check_complete(families: Iterable[Family]) -> None:
    """Between them, they must describe every id that physzoo registers."""
    specs = gymnasium.registry.values()
    registered = {spec.id for spec in specs if str(spec.entry_point).startswith("envs.")}
    entries = [entry for family in families for entry in family.entries]
    described = {env_id for entry in entries for env_id in (entry.id, *entry.older_ids)}
    if missing := sorted(registered - described):
        raise GalleryError(f"Add an entry for {', '.join(missing)} to a file in families/.")


def text_of(space: gymnasium.Space) -> str:
    """Not `repr`, which changes between releases of Gymnasium and NumPy."""
    if isinstance(space, Dict):
        return f"Dict({', '.join(f'{key}: {text_of(space[key])}' for key in sorted(space.keys()))})"
    assert isinstance(space, Box)
    return f"Box({space.low.min():g}, {space.high.max():g}, {space.shape}, {space.dtype})"
