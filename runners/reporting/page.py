"""A report as one HTML page, with its pictures and videos inside it."""

import base64
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
import pandas as pd

from envs.core.progress import progress
from runners.media.plots import Line, heat_map, line_chart
from runners.reporting.entries import Curve, Entry
from runners.reporting.failed_cases import failed_cases
from runners.reporting.groups import Group, group_curves, grouped, shared_figures
from runners.reporting.statistics import learning_curve
from runners.reporting.tables import Table
from runners.reporting.wording import is_share, printable, title
from runners.store.reader import stored_file

_TYPES = {".gif": "image/gif", ".mp4": "video/mp4", ".png": "image/png"}
_VIDEOS, _MAX_VIDEO = 6, 4 << 20  # of each run, and the bytes of each
_MAX_LABELS = 100  # in a heat map


class Picture(NamedTuple):
    caption: str
    address: str


def page(
    groups: Sequence[Group],
    curves: Sequence[Curve],
    tables: Sequence[Table],
    cautions: Sequence[str],
    drawn_failures: int,
) -> str:
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    charts = [*_successes(groups), *_heat_maps(groups), *_learning(curves)]
    entries = [
        e for group in groups for e in group.entries if e.episodes["success"].eq(False).any()
    ]
    failures = {}
    with progress("Drawing failures", len(entries)) as advance:
        for entry in entries:
            failures[entry.name] = list(_films(entry)), failed_cases(entry.run, drawn_failures)
            advance()
    parts = {"tables": tables, "cautions": cautions, "charts": charts, "failures": failures}
    return str(template.render(parts, rows=_rows, address=_address))


def _rows(table: Table) -> Iterator[list[tuple[str, str]]]:
    """Each cell in two lines, of which the second has its interval."""
    for row in table.texts.values:
        matches = ((cell, re.fullmatch(r"(.+) (\(\S+ to \S+\).*)", cell)) for cell in row)
        yield [(match[1], match[2]) if match else (cell, "") for cell, match in matches]


def _embedded(caption: str, content: bytes, suffix: str = ".png") -> Picture:
    return Picture(printable(caption), _address(content, suffix))


def _address(content: bytes, suffix: str = ".png") -> str:
    return f"data:{_TYPES[suffix]};base64,{base64.b64encode(content).decode()}"


def _by_setup(groups: Iterable[Group]) -> dict[str, list[Group]]:
    return grouped(groups, lambda group: group.setup)


def _successes(groups: Sequence[Group]) -> Iterator[Picture]:
    for setup, own in _by_setup(g for g in groups if "success_rate" in g.estimates).items():
        entries = [entry for group in own for entry in group.entries]
        unit = "attempts" if all(map(_counts_attempts, entries)) else "steps"
        spent = {entry: entry.numbers(unit) for entry in entries}
        if unit == "steps" and all(steps.nunique() == 1 for steps in spent.values()):
            continue  # every episode runs to its limit, so its length tells nothing
        most = max(1, *(each.max() for each in spent.values()))
        counts, lines = np.unique(np.geomspace(1, most, 400).round()), {}
        for group in own:
            needed = [np.sort(spent[e][e.figures["success_rate"] > 0]) for e in group.entries]
            solved = [np.searchsorted(each, counts, "right") for each in needed]
            shares = 100 * np.divide(solved, [[len(run)] for run in group.figures])
            lines[group.name] = _mean_line(counts, shares)
        chart = line_chart({"solved, %": lines}, unit, log_x=unit == "attempts")
        yield _embedded(f"{setup}: success against {unit}{_band_note(lines)}", chart)


def _counts_attempts(entry: Entry) -> bool:
    """Whether the env's `attempts` can be counts of attempts, which each take a step."""
    played = entry.episodes["outcome"] != "error"
    return bool(entry.numbers("attempts").between(0, entry.episodes["steps"])[played].all())


def _heat_maps(groups: Sequence[Group]) -> Iterator[Picture]:
    for setup, own in _by_setup(groups).items():
        entries = [entry for group in own for entry in group.entries]
        name = shared_figures(entries)[0]
        for label in entries[0].run.config.get("labels", []):
            if is_share(name) and all(label in entry.episodes for entry in entries):
                table = pd.DataFrame({group.name: _by_label(group, name, label) for group in own}).T
                if 0 < table.shape[1] <= _MAX_LABELS:
                    names = list(table.index), list(map(str, table))
                    chart = heat_map(table.to_numpy(), *names, title(name))
                    yield _embedded(f"{setup}: {title(name)} by {label}", chart)


def _by_label(group: Group, name: str, label: str) -> pd.Series:
    means = [pd.Series(e.figures[name]).groupby(e.episodes[label]).mean() for e in group.entries]
    return pd.concat(means, axis=1).mean(axis=1)


def _learning(curves: Sequence[Curve]) -> Iterator[Picture]:
    charts: dict[tuple[str, str], dict[str, Line]] = defaultdict(dict)
    for name, own in group_curves(curves).items():
        env = str(own[0].run.config["env"])
        known = {c.name: each for c in own if (each := learning_curve(c.run)) is not None}
        figures, shared = {str(each.name) for each in known.values()}, pd.DataFrame(known).dropna()
        if len(known) == len(own) and len(figures) == 1 and len(shared):
            charts[env, figures.pop()][name] = _mean_line(shared.index, shared.to_numpy().T)
        else:  # they have no evaluation in common
            for single, each in known.items():
                charts[env, str(each.name)][single] = Line(each.index, each)
    for (env, figure), lines in charts.items():
        chart = line_chart({figure: lines}, "training step")
        yield _embedded(f"{env}: learning{_band_note(lines)}", chart)


def _mean_line(x: np.ndarray, by_seed: np.ndarray) -> Line:
    return Line(x, by_seed.mean(0), (by_seed.min(0), by_seed.max(0)) if len(by_seed) > 1 else None)


def _band_note(lines: Mapping[str, Line]) -> str:
    return ", with bands from the worst seed to the best" * any(
        line.band for line in lines.values()
    )


def _films(entry: Entry) -> Iterator[Picture]:
    frame, folder = entry.episodes, entry.run.path
    names = [f"failures/{path.name}" for path in sorted(folder.glob("failures/*"))]
    names += list(frame["video"][frame["success"].eq(False)].dropna()) if "video" in frame else []
    paths = {path.name: path for path in (stored_file(folder, name) for name in names)}
    usable = (
        path
        for path in paths.values()
        if path.suffix in _TYPES and path.is_file() and path.stat().st_size <= _MAX_VIDEO
    )
    for path in itertools.islice(usable, _VIDEOS):
        yield _embedded(path.stem, path.read_bytes(), path.suffix)
