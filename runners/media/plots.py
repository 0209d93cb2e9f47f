"""Line charts and heat maps, as the bytes of a PNG. Labels are plain text, whatever they hold."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

_MAX_LABEL = 48  # characters. A longer one would leave no room for the chart.
_MAX_VALUE = 1e100  # beyond which Matplotlib's arithmetic may overflow
_STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


class Line(NamedTuple):
    x: ArrayLike
    y: ArrayLike
    band: tuple[ArrayLike, ArrayLike] | None = None


@matplotlib.rc_context(_STYLE)
def line_chart(
    panels: Mapping[str, Mapping[str, Line]], x_label: str, log_x: bool = False
) -> bytes:
    """A panel for each figure, side by side, with its lines by name."""
    figure = Figure((5.5 * len(panels), 3.8), layout="constrained")
    for axes, (y_label, lines) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        drawn = []
        for line in lines.values():
            drawn += axes.plot(
                line.x, _drawable(line.y), marker="o" if np.size(line.x) < 30 else None, ms=4
            )
            if line.band:
                low, high = map(_drawable, line.band)
                axes.fill_between(line.x, low, high, color=drawn[-1].get_color(), alpha=0.2, lw=0)
        axes.set(xlabel=x_label, ylabel=_label(y_label), xscale="log" if log_x else "linear")
        if log_x:
            axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.25)
        axes.legend(drawn, list(map(_label, lines)), frameon=False)
    return _png(figure)


@matplotlib.rc_context(_STYLE)
def heat_map(shares: np.ndarray, rows: Sequence[str], columns: Sequence[str], label: str) -> bytes:
    left, below = (0.09 * max(len(_label(text)) for text in texts) for texts in (rows, columns))
    size = 2.5 + left + 0.34 * len(columns), 1.0 + below + 0.36 * len(rows)
    figure = Figure(size, layout="constrained")
    axes = figure.subplots()
    figure.colorbar(
        axes.imshow(100 * shares, vmin=0, vmax=100, aspect="auto"), label=_label(label), pad=0.01
    )
    axes.set_xticks(range(len(columns)), list(map(_label, columns)), rotation=90)
    axes.set_yticks(range(len(rows)), list(map(_label, rows)))
    for (row, column), share in np.ndenumerate(shares):
        if np.isfinite(share):
            color = "black" if share > 0.6 else "white"
            axes.text(
                column, row, f"{100 * share:.0f}", ha="center", va="center", size=8, color=color
            )
    return _png(figure)


def _label(text: str) -> str:
    """A label on one line. A long one loses its middle, since names often differ at the end."""
    text = "".join(each if each.isprintable() else " " for each in text)
    half = _MAX_LABEL // 2
    return text if len(text) <= _MAX_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def _drawable(values: ArrayLike) -> np.ndarray:
    numbers = np.asarray(values, float)
    return np.where(np.abs(numbers) < _MAX_VALUE, numbers, np.nan)


def _png(figure: Figure) -> bytes:
    figure.savefig(content := io.BytesIO(), format="png", dpi=110)
    return content.getvalue()
