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
    """Draws a panel for each env, with a curve for each run."""
    curves = defaultdict(list)
    for run in runs:
        curves[Run(run).config["env"]].append(dev_curve(run))
    rows = math.ceil(len(curves) / _COLUMNS)
    figure = Figure(figsize=(9, 2 * rows + 0.3), layout="constrained")
    for index, (env, own) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(rows, _COLUMNS, index)
        for steps, rates in own:
            axes.axhline(rates[0], color="gray", linestyle=":")
            axes.plot(steps, rates, ".-")
        axes.set_title(env, fontsize=10)
        axes.set(ylim=(-3, 103))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Thousands of env steps", fontsize=10)
    figure.supylabel("Success on dev, %", fontsize=10)
    figure.savefig(picture, dpi=100)


def env_steps(run: Path, steps: int) -> int:
    """A residual holds each of its actions for several env steps."""
    return int(Run(run).config["agent_kwargs"]["hold"] * steps)


def dev_curve(run: Path) -> tuple[list[float], list[int]]:
    """Thousands of env steps, and the success on dev in percent. The first point is the base's."""
    key = "dev/success_rate"
    rows = map(json.loads, (run / "progress.jsonl").read_text("utf-8").splitlines())
    dev = [row for row in rows if key in row]
    steps = [env_steps(run, row["step"]) / 1000 for row in dev]
    return steps, [round(100 * row[key]) for row in dev]
