"""An evaluation's summary, as `physzoo eval` prints it."""

from collections.abc import Iterator, Mapping
from typing import Any

from envs.core.progress import counted, notify
from runners.reporting.terminal import for_terminal
from runners.reporting.wording import (
    MARKS,
    Rounding,
    describe_errors,
    describe_retries,
    formatted,
    protocol_of,
    title,
)
from runners.store.figures import Estimate, names_to_show
from runners.store.reader import Run

_ENDS = ("_low", "_high")  # of an interval


def print_summary(run: Run) -> None:
    summary = run.summary
    rows = [*(_series if "checkpoints" in summary else _figures)(summary), ("Run", str(run.path))]
    rows[:0] = [("Protocol", protocol)] if (protocol := protocol_of(run)) else []
    rows = [(for_terminal(label), text) for label, text in rows]
    width = max(12, *(len(label) for label, _ in rows)) + 2
    for line in (*(f"{label:<{width}}{text}".rstrip() for label, text in rows), *_notes(summary)):
        print(for_terminal(line))
    if failed := summary.get("first_diagnostics_error"):
        notify(f"Warning: diagnostics failed on some cases: {failed}")


def _notes(summary: Mapping[str, Any]) -> Iterator[str]:
    if errors := summary.get("outcomes", {}).get("error"):
        yield f"Errors: {describe_errors(errors, summary['episodes'])}"
    elif errors := summary.get("errors"):
        yield f"Errors: {describe_errors(errors, sum(r['episodes'] for r in summary['checkpoints']))}"
    if retries := summary.get("retries"):
        yield f"Retries: {describe_retries(retries)}"
    yield from (f"{title(mark)}: {text}" for mark, text in MARKS.items() if summary.get(mark))


def _series(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    def estimate(row: Mapping[str, Any], name: str) -> Estimate:
        low, high = (row.get(name + end) for end in _ENDS)
        return Estimate(row.get(name), None if low is None or high is None else (low, high))

    rows = summary["checkpoints"]
    ends = {name + end for row in rows for name in row for end in _ENDS}
    columns = dict.fromkeys(name for row in rows for name in row)
    names = names_to_show(name for name in columns if name not in {"step", "episodes", *ends})
    cells = {
        name: Rounding(name, (estimate(row, name) for row in rows), "%").cell for name in names
    }
    for row in rows:
        texts = (
            f"{title(name)} {cells[name](estimate(row, name))}" for name in names if name in row
        )
        yield f"Step {row['step']:,}", "   ".join(texts)


def _figures(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Episodes", f"{summary['episodes']:,}"
    for name in names_to_show(summary["intervals"]):
        if summary[name] is None:
            continue
        interval = summary["intervals"][name]
        rounding = Rounding(name, [Estimate(summary[name], interval)], "%")
        notes = [
            f"95% interval {rounding.span(interval)}" if interval else "no spread, so no interval"
        ]
        if (spread := summary.get("std_over_folds", {}).get(name)) is not None:
            notes.append(f"standard deviation over folds {rounding.number(spread)}")
        if (covered := summary["episodes_covered"][name]) < summary["episodes"]:
            notes.append(f"over {covered:,} of {counted(summary['episodes'], 'episode')}")
        yield title(name), f"{rounding.number(summary[name])}  ({'; '.join(notes)})"
    if usage := summary.get("model_usage"):
        tokens = "{prompt_tokens:,} prompt and {completion_tokens:,} completion tokens".format(
            **usage
        )
        unknown = usage["calls_without_usage"]
        note = f"; {unknown:,} of the calls gave no count" * bool(unknown)
        yield "Model calls", f"{usage['calls']:,}  ({tokens}{note})"
    infos = summary["infos"]
    # A benchmark's own scores say more than its infos, which summary.json has in any case.
    for name in () if "by_template" in summary else (k[:-6] for k in infos if k.endswith("_final")):
        mean = f", mean {infos[name + '_mean']:.4g}" if name + "_mean" in infos else ""
        yield f"  {name}", f"final {infos[name + '_final']:.4g}{mean}"
    if figures := dict(summary.get("diagnostics", {})):
        yield "Diagnostics", f"on {figures.pop('episodes'):,} cases"
        for name, value in figures.items():
            yield f"  {name.replace('_', ' ')}", formatted(name, value)
