"""Learning curves of residuals, each from the evaluation of its base."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from runners import Run

_COLUMNS = 4


def plot_curves(runs: Iterable[Path], picture: Path) -> None:
    """A panel for each env. It also prints how far each curve falls below its start."""
    curves = defaultdict(list)
    for run in runs:
        curves[Run(run).config["env"]].append(_curve(run))
    rows = math.ceil(len(curves) / _COLUMNS)
    figure = Figure(figsize=(9, 2 * rows + 0.3), layout="constrained")
    for index, (env, own) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(rows, _COLUMNS, index)
        for steps, rates in own:
            axes.axhline(rates[0], color="gray", linestyle=":")
            axes.plot(steps, rates, ".-")
            print(f"{env} on dev: {rates}. Its lowest is {rates[0] - min(rates)} under its base.")
        axes.set_title(env, fontsize=10)
        axes.set(ylim=(-3, 103))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Thousands of env steps", fontsize=10)
    figure.supylabel("Success on dev, %", fontsize=10)
    figure.savefig(picture, dpi=100)


def _curve(run: Path) -> tuple[list[float], list[int]]:
    hold, key = Run(run).config["agent_kwargs"]["hold"], "dev/success_rate"
    rows = map(json.loads, (run / "progress.jsonl").read_text("utf-8").splitlines())
    dev = [row for row in rows if key in row]
    return [hold * row["step"] / 1000 for row in dev], [round(100 * row[key]) for row in dev]
