"""What a reader must know before comparing a report's figures."""

from collections.abc import Iterator, Sequence

from runners.reporting.entries import Curve, Entry
from runners.reporting.groups import (
    Group,
    comparisons,
    differing,
    group_curves,
    grouped,
    incidental,
    settings,
    training_seed,
    weights,
)
from runners.reporting.wording import (
    FULL_PROTOCOL,
    MARKS,
    describe_errors,
    printable,
    protocol_of,
    title,
)

_MARKS = MARKS | {"unfinished": "the run lacks some of its cases, which may not be a fair sample."}
_PROTOCOL = ("wrappers", "stop_if_stuck", "timeout")


def cautions_of(groups: Sequence[Group], curves: Sequence[Curve]) -> list[str]:
    entries = [entry for group in groups for entry in group.entries]
    texts = [*_on_runs(entries), *_on_seeds(groups), *_on_comparisons(groups)]
    for name, own in group_curves(curves).items():
        if keys := differing([settings(curve.run) for curve in own]):
            texts.append(f"Not only seeds: the curves of {name} differ in {', '.join(keys)}.")
    return [printable(text) for text in dict.fromkeys(texts)]


def _on_runs(entries: Sequence[Entry]) -> Iterator[str]:
    for mark, text in _MARKS.items():
        if names := [entry.name for entry in entries if mark in entry.marks]:
            yield f"{title(mark)} ({', '.join(names)}): {text}"
    for entry in entries:
        if entry.errors:
            yield f"Errors ({entry.name}): {describe_errors(entry.errors, len(entry.episodes))}"
        if entry.retries:
            yield f"Retries ({entry.name}): {entry.retries}"


def _on_seeds(groups: Sequence[Group]) -> Iterator[str]:
    for group in groups:
        first, runs = group.entries[0], [entry.run for entry in group.entries]
        which = f"the runs of {group.name} on {group.setup}"
        if keys := differing([settings(run) for run in runs]):
            yield f"Not only seeds: {which} share a name, but differ in {', '.join(keys)}."
        if not all(_same_cases(first, other) for other in group.entries):
            yield f"Different cases: {which} are averaged, though they did not play the same cases."
        trainings = [training_seed(run) or weights(run) for run in runs]
        if len(set(trainings)) < len(runs):
            yield f"Repeated seeds: some of {which} share a training seed, so are not independent."
    unknown = [
        group.entries[0]
        for group in groups
        if group.entries[0].given is None and training_seed(group.entries[0].run) is None
    ]
    for own in grouped(unknown, lambda entry: str(settings(entry.run))).values():
        if len({weights(entry.run) for entry in own}) > 1:
            yield (
                f"Unknown seeds ({', '.join(entry.name for entry in own)}): these runs do not record "
                "their training. If they are seeds of one agent, give them one name with --names."
            )


def _on_comparisons(groups: Sequence[Group]) -> Iterator[str]:
    for first, other in comparisons(groups):
        ours, theirs = (set().union(*(e.keys for e in each.entries)) for each in (other, first))
        both = f"{other.name} and {first.name}"
        if ours != theirs:
            yield (
                f"Different cases: {other.name} ({len(ours):,}) and {first.name} "
                f"({len(theirs):,}) share {len(ours & theirs):,}, so their means do not compare."
            )
        runs = other.entries[0].run, first.entries[0].run
        for key in _PROTOCOL:
            if (runs[0].config.get(key) or None) != (runs[1].config.get(key) or None):
                yield f"Different protocols: {both} differ in {key}."
        if protocol_of(runs[0]) != protocol_of(runs[1]):
            own = " and ".join(protocol_of(run) or FULL_PROTOCOL for run in runs)
            yield f"Different protocols: {both} played under {own}, and were not shown the same."
            continue
        # What only one of the agents reads belongs to that agent.
        own_keys = incidental(runs[0]) | incidental(runs[1])
        differences = differing([settings(run) for run in runs])
        keys = [key.partition(".") for key in differences if key not in own_keys]
        if names := [name for part, _, name in keys if part in ("env_kwargs", "provenance")]:
            yield f"Different envs: {both} differ in {', '.join(names)}."
    if len(envs := dict.fromkeys(group.env for group in groups)) > 1:
        yield f"Different envs: runs are compared only within each of {', '.join(envs)}."


def _same_cases(first: Entry, other: Entry) -> bool:
    return first is other or first.keys.sort_values().equals(other.keys.sort_values())
