"""Learning curves of a residual, beside those of SAC from scratch."""

import json
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from runners import Run


def plot_curves(runs: Path, tasks: Iterable[str], picture: Path) -> None:
    figure = Figure(figsize=(8, 3), layout="constrained")
    for axes, task in zip(figure.subplots(1, 2, sharey=True), tasks, strict=True):
        base = _curve(runs / f"{task}-weak-bc")[-1][1]
        axes.axhline(base, color="gray", linestyle=":", label="its bc base")
        for index, run in enumerate(sorted(runs.glob(f"{task}-weak-residual-*"))):
            label = None if index else "residual, from pixels"
            axes.plot(*zip((0, base), *_curve(run), strict=True), "C0.-", label=label)
        scratch = _curve(runs / f"{task}-sac-sparse")
        axes.plot(*zip(*scratch, strict=True), "C1.-", label="sac from scratch, from state")
        axes.set(title=task, xlabel="Thousands of env steps", ylim=(-3, 103))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Success on dev, %")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    figure.savefig(picture, dpi=110)


def _curve(run: Path) -> list[tuple[float, float]]:
    hold = Run(run).config["agent_kwargs"].get("hold", 1)
    rows = map(json.loads, (run / "progress.jsonl").read_text().splitlines())
    key = "dev/success_rate"
    return [(hold * row["step"] / 1000, 100 * row[key]) for row in rows if key in row]
