"""Which runs are one agent under several training seeds, and in which setup each was evaluated."""

import functools
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from runners.reporting.entries import Curve, Entry
from runners.reporting.wording import FULL_PROTOCOL, printable, protocol_of
from runners.store.figures import Estimate, Figures, estimate
from runners.store.reader import Run, flattened
from runners.store.writer import read_header

_Item = TypeVar("_Item")
_NOT_SETTINGS = (
    "seed",
    "checkpoints",
    "agent_state",
    "diagnose",
    "log_steps",
    "incidental",
)
_ENV = "env_kwargs."


@dataclass(eq=False)
class Group:
    """Runs whose figures are averaged. Most groups hold a single run."""

    name: str
    agent: str  # its row in the paper table
    setup: str  # its column there
    entries: list[Entry]

    @property
    def env(self) -> str:
        return self.entries[0].env

    @property
    def figures(self) -> list[Figures]:
        return [entry.figures for entry in self.entries]

    @functools.cached_property
    def estimates(self) -> dict[str, Estimate]:
        """An estimate of each figure that all its runs have. The first is its leading figure."""
        return {name: estimate(name, self.figures) for name in shared_figures(self.entries)}

    @property
    def marks(self) -> list[str]:
        return list(dict.fromkeys(mark for entry in self.entries for mark in entry.marks))


def group_entries(entries: Sequence[Entry]) -> list[Group]:
    """Groups runs by `--names` if they were given, and otherwise by all settings but the seed."""
    groups, setups = [], _setups(entries)
    for agent, all_own in grouped(entries, _agent).items():
        by_setup = {
            setup: [own] if own[0].given is not None else list(_by_training_seed(own))
            for setup, own in grouped(all_own, setups.__getitem__).items()
        }
        # The keywords that tell its variants apart in any setup name its rows in all of them.
        keywords = [[_agent_keywords(part[0].run) for part in own] for own in by_setup.values()]
        varied = sorted({key for own in keywords for key in differing(own)})
        for (setup, parts), own in zip(by_setup.items(), keywords, strict=True):
            shown = [", ".join(f"{key}={each.get(key)}" for key in varied) for each in own]
            for part, text in zip(parts, shown, strict=True):
                name = part[0].name + (f" and {len(part) - 1} more" if part[1:] else "")
                variant = printable(f"{agent} ({text})") if text else agent
                row = variant if shown.count(text) == 1 else name
                alone = len(part) == 1 and part[0].given is None
                groups.append(Group(name if alone else row, row, setup, part))
    return sorted(groups, key=lambda group: entries.index(group.entries[0]))


def group_curves(curves: Sequence[Curve]) -> dict[str, list[Curve]]:
    """Groups trainings as `group_entries` does, under the name of their line in a chart."""

    def key(curve: Curve) -> Hashable:
        config = curve.run.config
        if curve.given is not None:
            return curve.given, str(config["env"]), config["kind"]
        return _text(settings(curve.run)) if config["kind"] == "train" else curve.name

    parts = []
    for own in grouped(curves, key).values():
        distinct = len({_text(curve.run.config.get("seed")) for curve in own}) == len(own)
        parts += [own] if own[0].given is not None or distinct else [[curve] for curve in own]
    agents = [printable(str(own[0].given or own[0].run.config["agent"])) for own in parts]
    counts, named = Counter(agents), {}
    for agent, own in zip(agents, parts, strict=True):
        several = (
            f"{agent if counts[agent] == 1 else own[0].name + ' and others'}, {len(own)} seeds"
        )
        named[several if len(own) > 1 else own[0].name] = own
    return named


def comparisons(groups: Sequence[Group]) -> Iterator[tuple[Group, Group]]:
    """Pairs each group with the first of its setup, and that one with the first of its env."""
    by_setup: dict[str, Group] = {}
    by_env: dict[str, Group] = {}
    for group in groups:
        firsts = by_setup.setdefault(group.setup, group), by_env.setdefault(group.env, group)
        if first := next((each for each in firsts if each is not group), None):
            yield first, group


def shared_figures(entries: Iterable[Entry]) -> list[str]:
    first, *others = (entry.figures.names for entry in entries)
    return [name for name in first if all(name in other for other in others)]


def settings(run: Run) -> dict[str, Any]:
    """All that a run's results depend on, apart from seeds and weights."""
    config = {key: value for key, value in run.config.items() if key not in _NOT_SETTINGS}
    config["code"] = read_header(run).get("code", {})
    left_out = incidental(run)
    own = {
        key: value
        for key, value in flattened(config).items()
        if key not in left_out and (value or not key.startswith("marks."))
    }
    if protocol_of(run) is None:  # as in runs from before the keyword
        own.pop(f"{_ENV}protocol", None)
    recipes = [training.get("recipe") for training in _trainings(run)]
    return own | {"training settings": recipes}


def incidental(run: Run) -> set[str]:
    """The keys of its config that changed none of its scores."""
    return {f"{_ENV}{name}" for name in _listed(run, "incidental")}


def differing(configs: Sequence[Mapping[str, Any]]) -> list[str]:
    keys = dict.fromkeys(key for config in configs for key in config)
    return [key for key in keys if len({_text(config.get(key)) for config in configs}) > 1]


def training_seed(run: Run) -> str | None:
    """The seed of the checkpoint's training, or the run's own seed if it has no checkpoint.

    It is None for an agent that was passed in built, and for a checkpoint of release 0.1.0.
    """
    seeds = [training.get("seed") for training in _trainings(run)] or [run.config.get("seed")]
    unknown = None in seeds or run.config.get("agent_state")
    return None if unknown else " ".join(dict.fromkeys(map(_text, seeds)))


def weights(run: Run) -> str:
    """Identifies what a run's agent had learned before the run."""
    return _text(
        [run.config.get("agent_state"), [each.get("digest") for each in _checkpoints(run)]]
    )


def training_steps(run: Run) -> str:
    return " ".join(dict.fromkeys(_text(saved.get("step")) for saved in _checkpoints(run)))


def grouped(items: Iterable[_Item], key: Callable[[_Item], Any]) -> dict[Any, list[_Item]]:
    parts = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return dict(parts)


def _by_training_seed(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    """Where one training was evaluated at several steps, only equal steps go together."""

    def one_each(own: Sequence[Entry]) -> bool:
        return len({training_seed(entry.run) for entry in own} - {None}) == len(own)

    for alike in grouped(entries, lambda entry: _text(settings(entry.run))).values():
        by_step = grouped(alike, lambda entry: training_steps(entry.run)).values()
        for own in [alike] if one_each(alike) else by_step:
            yield from [own] if one_each(own) else ([entry] for entry in own)


def _setups(entries: Sequence[Entry]) -> dict[Entry, str]:
    """Names each run's setup: its env and protocol, with the split and the keywords that vary.

    A keyword counts only if it varies among one agent's runs. Other keywords belong to the agent,
    as the kind of observation does.
    """
    setups = {}
    for env, own in grouped(entries, lambda entry: entry.env).items():
        keywords = {entry: _env_keywords(entry.run) for entry in own}
        varied = {"split"}.intersection(differing(list(keywords.values())))
        for runs in grouped(own, lambda entry: (_agent(entry), protocol_of(entry.run))).values():
            varied.update(differing([keywords[entry] for entry in runs]))
        if any(protocol_of(entry.run) for entry in own):
            varied.add("protocol")
        for entry in own:
            values = {"protocol": FULL_PROTOCOL} | keywords[entry]
            shown = ", ".join(f"{key}={values.get(key)}" for key in sorted(varied))
            setups[entry] = printable(f"{env} ({shown})") if shown else env
    return setups


def _env_keywords(run: Run) -> dict[str, Any]:
    own = settings(run).items()
    return {key.removeprefix(_ENV): value for key, value in own if key.startswith(_ENV)}


def _agent_keywords(run: Run) -> dict[str, Any]:
    return flattened(own) if isinstance(own := run.config.get("agent_kwargs"), dict) else {}


def _agent(entry: Entry) -> str:
    return printable(str(entry.run.config["agent"])) if entry.given is None else entry.given


def _checkpoints(run: Run) -> list[dict[str, Any]]:
    return [saved for saved in _listed(run, "checkpoints") if isinstance(saved, dict)]


def _trainings(run: Run) -> list[dict[str, Any]]:
    trainings = (saved.get("training") for saved in _checkpoints(run))
    return [training if isinstance(training, dict) else {} for training in trainings]


def _listed(run: Run, key: str) -> list[Any]:
    return value if isinstance(value := run.config.get(key), list) else []


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
