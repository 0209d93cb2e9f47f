"""What a finished evaluation leaves to look at: reward curves, a grid of videos, and TensorBoard."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from envs.core.errors import UserError
from envs.core.progress import notify
from envs.core.storage import write_bytes
from runners.media.tensorboard import write_evaluation
from runners.media.videos import grid_gif
from runners.store.figures import number, outcome_of
from runners.store.reader import Episode, read_episodes, read_steps

_SHOWN = 1000  # the first episodes, in the curves and in TensorBoard
_IN_THE_GRID, _IN_TENSORBOARD, _PANELS = 16, 8, 4
_LARGEST = 1e30  # so that sums stay within float32


def illustrate(folder: Path, summary: Mapping[str, Any], step: int) -> None:
    episodes = [episode for _, episode in itertools.islice(read_episodes(folder), _SHOWN)]
    videos = [path for e in episodes if "video" in e and (path := folder / e["video"]).exists()]
    clips: dict[str, bytes] = {}
    try:
        for path in videos[:_IN_TENSORBOARD]:
            clips[path.stem] = path.read_bytes() if path.suffix == ".gif" else grid_gif([path])
        if len(videos) > 1:
            write_bytes(folder / "grid.gif", grid_gif(videos[:_IN_THE_GRID]))
    except UserError as error:  # which must not cost the run its summary
        notify(f"Warning: the videos were not joined. {error}")
    write_evaluation(folder / "tensorboard", episodes, summary, clips, step)
    if curves := _curves(folder, episodes):
        from runners.media.plots import Line, line_chart  # Matplotlib is slow to import

        panels = {}
        for name, table in curves.items():
            low, high = np.percentile(table, (25, 75), axis=0)
            line = Line(np.arange(1, table.shape[1] + 1), table.mean(0), (low, high))
            panels[name] = {f"Mean and quartiles of {len(table):,} episodes": line}
        write_bytes(folder / "curves.png", line_chart(panels, "step"))


def _can_be_plotted(value: Any) -> bool:
    return number(value) is not None and abs(value) < _LARGEST


def _curves(folder: Path, episodes: Sequence[Episode]) -> dict[str, np.ndarray]:
    """For each logged number, a row per episode. An episode that has ended keeps its last value."""
    rows: dict[str, list[np.ndarray]] = {}
    for episode in (episode for episode in episodes if outcome_of(episode) != "error"):
        for name, values in read_steps(folder, episode).items():
            if values and all(_can_be_plotted(value) for value in values):
                rows.setdefault(name, []).append(np.array(values, np.float32))
    return {
        name: np.array([np.pad(row, (0, max(map(len, own)) - len(row)), "edge") for row in own])
        for name, own in itertools.islice(rows.items(), _PANELS)
    }
