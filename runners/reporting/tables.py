"""A report's tables."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from runners.reporting.entries import Curve, Entry
from runners.reporting.groups import (
    Group,
    comparisons,
    grouped,
    shared_figures,
    training_seed,
    training_steps,
)
from runners.reporting.statistics import (
    best_step,
    interquartile_mean,
    learning_curve,
    paired_difference,
    positive_rates,
)
from runners.reporting.wording import Rounding, printable, title
from runners.store.figures import BUDGETS_SHOWN, Estimate, budget_of, names_to_show
from runners.store.intervals import average

_OUTCOMES_SHOWN, _OUTCOMES_STORED = 8, 100  # an env may give each episode a reason of its own
_LEADING = ("figure", "low", "high", "iqm")
_COLUMNS = ("run", "env", "marks", "folds", "setup", "seeds", "seed", "step", *_LEADING)
_HEADINGS = ("Run", "Env", "Seeds", "Seed", "Step", "Episodes", "Errors", "IQM")


class Table(NamedTuple):
    name: str
    caption: str
    numbers: pd.DataFrame  # plain, for a CSV
    texts: pd.DataFrame  # for people, with shares in percent
    spans: Sequence[tuple[str, int]] = ()  # headings above the columns, and how many each is over

    def headings(self, separator: str) -> list[str]:
        """The headings in one row, for formats in which no heading can span several columns."""
        above = [span for span, count in self.spans for _ in range(count)] or [
            ""
        ] * self.texts.shape[1]
        return [separator.join(filter(None, pair)) for pair in zip(above, self.texts, strict=True)]


def tables_of(groups: Sequence[Group], curves: Sequence[Curve]) -> list[Table]:
    entries = [entry for group in groups for entry in group.entries]
    tables = (
        [_scores(groups), _paper(groups), _seeds(groups), _differences(groups)] if groups else []
    )
    tables += [_details(entries), _learning(curves)]
    return [table for table in tables if not table.numbers.empty]


def _scores(groups: Sequence[Group]) -> Table:
    numbers, texts = _figures(groups)
    if any(len(group.entries) > 1 for group in groups):
        texts.insert(2, "Seeds", numbers["seeds"].astype(str))
    caption = (
        "Means, ± the standard deviation over any folds, with 95% intervals in parentheses. Rates and "
        "scores are in percent. IQM is the first metric's mean over the middle half of the episodes."
    )
    return Table("scores", caption, numbers, texts)


def _seeds(groups: Sequence[Group]) -> Table:
    merged = [(group, e) for group in groups if len(group.entries) > 1 for e in group.entries]
    numbers, texts = _figures([Group(e.name, group.agent, group.setup, [e]) for group, e in merged])
    if merged:
        numbers = numbers.assign(
            group=[group.name for group, _ in merged],
            seed=[training_seed(entry.run) or "" for _, entry in merged],
            step=[training_steps(entry.run) for _, entry in merged],
        )
        for name in ("step", "seed"):
            if numbers[name].astype(bool).any():
                texts.insert(2, title(name), numbers[name])
    caption = "Each run that is averaged above, with its training's seed and its checkpoint's step."
    return Table("seeds", caption, numbers, texts)


def _figures(groups: Sequence[Group]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each group. New columns go after those of release 0.1.0, which keep their places."""
    numbers, added, texts = [], [], []
    for group in groups:
        leading, episodes = next(iter(group.estimates)), sum(map(len, group.figures))
        middle = interquartile_mean(np.concatenate([run[leading] for run in group.figures]))
        folds = {fold for run in group.figures for fold in np.unique(run.folds) if fold >= 0}
        errors = sum(entry.errors for entry in group.entries)
        row: dict[str, Any] = {"run": group.name, "env": group.env, "marks": " ".join(group.marks)}
        row |= {"episodes": episodes, "folds": len(folds)}
        more = {"setup": group.setup, "seeds": len(group.entries), "errors": errors}
        text = {"Run": _marked(group.name, group.marks), "Env": group.setup}
        text |= {"Episodes": f"{episodes:,}", "Errors": f"{errors:,}"}
        for name, estimate in group.estimates.items():
            column = printable(f"info.{name}" if name in _COLUMNS else name)
            own = more if budget_of(name) else row
            own |= {column: estimate.mean, f"{column}_std_over_folds": estimate.std_over_folds}
            more |= _beside(column, estimate)
            if name in names_to_show(group.estimates):
                text[_heading(name)] = _cell(group, name, groups, estimate)
        low, high = group.estimates[leading].interval or (None, None)
        numbers.append(
            row | dict(zip(_LEADING, (printable(leading), low, high, middle), strict=True))
        )
        added.append(more)
        texts.append(text | {"IQM": _rounding(group, leading, groups).number(middle)})
    shown = pd.DataFrame(texts).fillna("")
    shown = shown[sorted(shown, key="IQM".__eq__)]
    if not any(each["errors"] for each in added):
        shown = shown.drop(columns="Errors", errors="ignore")
    return pd.concat([pd.DataFrame(numbers), pd.DataFrame(added)], axis=1), shown


def _paper(groups: Sequence[Group]) -> Table:
    """Each setup has its leading figure, and success within the attempts that its env names."""
    agents = grouped(groups, lambda group: group.agent)
    numbers: dict[str, dict[str, Any]] = {agent: {"agent": agent} for agent in agents}
    cells = {
        agent: [_marked(agent, (mark for group in own for mark in group.marks))]
        for agent, own in agents.items()
    }
    headings, spans = ["Agent"], [("", 1)]
    for setup, own in grouped(groups, lambda group: group.setup).items():
        leading = shared_figures(entry for group in own for entry in group.entries)[0]
        within = (
            name for group in own for name in group.estimates if budget_of(name) in BUDGETS_SHOWN
        )
        names, by_agent = dict.fromkeys([leading, *within]), {group.agent: group for group in own}
        spans.append((setup, len(names)))
        for name in names:
            headings.append(_heading(name))
            column = printable(f"{setup}: {name}")
            for agent in agents:
                if (group := by_agent.get(agent)) and (estimate := group.estimates.get(name)):
                    numbers[agent] |= {column: estimate.mean, **_beside(column, estimate)}
                    cells[agent].append(_cell(group, name, own, estimate))
                else:
                    cells[agent].append("")
    counts = sorted({len(group.entries) for group in groups})
    seeds = f", over {' or '.join(map(str, counts))} training seeds" if counts != [1] else ""
    spread = any("±" in cell for row in cells.values() for cell in row[1:])
    folds = ", ± the standard deviation over folds" * spread
    caption = f"Agents by setup. Means{seeds}{folds}, with 95% intervals in parentheses."
    if any("@" in heading for heading in headings):
        caption += " Success@n is the percentage of cases that were solved within n attempts."
    texts = pd.DataFrame(cells.values(), columns=headings)
    return Table("paper", caption, pd.DataFrame(numbers.values()), texts, spans)


def _differences(groups: Sequence[Group]) -> Table:
    numbers, texts = [], []
    for first, other in comparisons(groups):
        name = shared_figures([*first.entries, *other.entries])[0]
        if (difference := paired_difference(name, first, other)) is None:
            continue
        gain, better, worse = difference
        low, high = gain.interval or (None, None)
        counts = {"cases": gain.episodes, "better": better, "worse": worse}
        row = {"run": other.name, "against": first.name, "figure": printable(name)}
        row |= {"difference": gain.mean, "low": low, "high": high}  # type: ignore[dict-item]
        numbers.append(row | counts | {"setup": other.setup, "against_setup": first.setup})
        against = first.name if first.setup == other.setup else f"{first.name} on {first.setup}"
        text = {"Run": _marked(other.name, other.marks), "Against": _marked(against, first.marks)}
        text |= {"Env": other.setup} if len({group.setup for group in groups}) > 1 else {}
        text |= {"Figure": _heading(name), "Difference": Rounding(name, [gain]).cell(gain, "+")}
        texts.append(text | {title(key): f"{count:,}" for key, count in counts.items()})
    caption = "Paired differences on the cases that both runs have, with 95% intervals."
    return Table("differences", caption, pd.DataFrame(numbers), pd.DataFrame(texts))


def _details(entries: Sequence[Entry]) -> Table:
    numbers, texts = [], []
    for entry in entries:
        frame = entry.episodes
        outcomes = frame["outcome"].value_counts(normalize=True)
        timed = frame[frame["seconds"].notna()]
        seconds = timed["seconds"].mean()
        per_step = timed["seconds"].sum() / max(timed["steps"].sum(), 1)
        row = {"run": entry.name, "seconds_per_episode": seconds, "seconds_per_step": per_step}
        text = {"Run": _marked(entry.name, entry.marks), "s/episode": f"{seconds:.3g}"}
        text["ms/step"] = f"{1000 * per_step:.3g}"
        shares = [f"{name} {100 * share:.1f}" for name, share in outcomes[:_OUTCOMES_SHOWN].items()]
        if len(rest := outcomes[_OUTCOMES_SHOWN:]):
            shares.append(f"{len(rest):,} others {100 * rest.sum():.1f}")
        text["Outcomes"] = ", ".join(shares)
        if (predicted := entry.numbers("predicted_success")).notna().any():
            rates = positive_rates(predicted, frame["success"])
            for kind, rate in zip(("true", "false"), rates, strict=True):
                row[f"{kind}_positive_rate"] = rate
                shown = "undefined" if np.isnan(rate) else f"{100 * rate:.1f}"
                text[f"{kind.capitalize()} positives"] = shown
        if (errors := entry.numbers("rotation_error").dropna()).size:
            row["rotation_error"] = error = average(errors.to_numpy())
            text["Rotation error"] = f"{error:.3g}°"
        row |= {f"outcome.{name}": share for name, share in outcomes[:_OUTCOMES_STORED].items()}
        if len(rest := outcomes[_OUTCOMES_STORED:]):
            row["other_outcomes"] = rest.sum()
        numbers.append(row)
        texts.append(text)
    caption = "Time, and how episodes ended, in percent."
    return Table("details", caption, pd.DataFrame(numbers), pd.DataFrame(texts).fillna(""))


def _learning(curves: Sequence[Curve]) -> Table:
    numbers, texts = [], []
    for name, _, run in curves:
        if (scores := learning_curve(run)) is not None:
            figure, peak = printable(str(scores.name)), best_step(run, scores)
            ends = {"best": scores[peak], "last": scores.iloc[-1]}
            numbers.append({"run": name, "figure": figure, **ends, "best_step": peak})
            rounding = Rounding(figure.removeprefix("dev/"), map(Estimate, ends.values()))
            shown = {title(end): rounding.number(value) for end, value in ends.items()}
            texts.append({"Run": name, "Figure": figure, **shown, "Best at step": f"{peak:,}"})
    caption = "Learning curves. The best of several evaluations is optimistic, so report a new one."
    return Table("learning", caption, pd.DataFrame(numbers), pd.DataFrame(texts))


def _beside(column: str, estimate: Estimate) -> dict[str, Any]:
    """What a CSV says of a figure, apart from its mean."""
    low, high = estimate.interval or (None, None)
    facts = {"low": low, "high": high, "std_over_seeds": estimate.std_over_seeds}
    return {
        f"{column}_{key}": fact for key, fact in (facts | {"episodes": estimate.episodes}).items()
    }


def _cell(group: Group, name: str, groups: Sequence[Group], estimate: Estimate) -> str:
    text, episodes = _rounding(group, name, groups).cell(estimate), sum(map(len, group.figures))
    partial = text and estimate.episodes < episodes
    return f"{text}, over {estimate.episodes:,} of {episodes:,} episodes" if partial else text


def _rounding(group: Group, name: str, groups: Sequence[Group]) -> Rounding:
    """How to round a figure, which is the same for all groups on one env."""
    peers = (each for each in groups if each.env == group.env and name in each.estimates)
    return Rounding(name, (each.estimates[name] for each in peers))


def _heading(name: str) -> str:
    return printable(f"info.{name}" if title(name) in _HEADINGS else title(name))


def _marked(name: str, marks: Iterable[str]) -> str:
    shown = ", ".join(mark.replace("_", " ") for mark in dict.fromkeys(marks))
    return f"{name} ({shown})" if shown else name
