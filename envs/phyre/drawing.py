"""A task in one picture: where balls solve it, what an agent tried and expected, and a solution."""

import functools
import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.patheffects import withStroke

from envs.phyre.actions import are_valid, standard_actions, to_balls, to_pixels
from envs.phyre.attempt_log import Attempt
from envs.phyre.data import ball_table, catalog
from envs.phyre.engines import get_engine
from envs.phyre.geometry import obstacles_of
from envs.phyre.grid import GRID_ACTIONS, SIDE
from envs.phyre.observations import encode_pixels
from envs.phyre.rules import MAX_RADIUS, MAX_STEPS, MIN_RADIUS, SCENE_SIZE, STEPS_PER_SECOND, Status
from envs.phyre.simulation import outcomes, that_solve
from envs.phyre.tables import OutcomeTable, shipped_actions
from envs.phyre.task import Task

_SIMULATED, _SCORED = 10_000, 30_000  # of the standard actions
_SCORE_CELLS = 40  # across the scene
_PALEST = 0.5  # the share of places that get the palest colour, so that the best ones differ
_NUMBERED = 10  # attempts, and the last one too
_COMPARED = 500  # solutions, in search of the most central
_STRIDE, _GHOSTS = 5, 8
_EXTENT = (0, SCENE_SIZE, 0, SCENE_SIZE)
_STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.titlesize": 10}
_MARKS = {Status.NOT_SOLVED: "#222222", Status.INVALID: "#888888", Status.SOLVED: "#00a030"}


class Solutions(NamedTuple):
    solving: np.ndarray
    tried: int


@functools.lru_cache(64)
def solutions_of(task: Task, balls: int, on_grid: bool) -> Solutions:
    """Among the grid's actions, or else as many of the standard list as can be judged in seconds."""
    table = OutcomeTable("ball")
    if balls == 1 and not on_grid and catalog.is_official(task) and shipped_actions(table, task.id):
        actions = standard_actions(ball_table.ACTIONS)
        statuses = table.statuses(task.id, len(actions))
    else:
        actions = GRID_ACTIONS if on_grid else standard_actions(_SIMULATED, balls)
        statuses = outcomes(task, actions)
    return Solutions(actions[statuses == Status.SOLVED], len(actions))


@matplotlib.rc_context(_STYLE)
def draw_task(
    task: Task,
    balls: int,
    on_grid: bool,
    attempts: Sequence[Attempt],
    score: Callable[[np.ndarray], np.ndarray] | None,
) -> bytes:
    """Returns a PNG. `score` rates actions, if the agent is a ranker, and gets a panel of its own."""
    figure = Figure((3.7 * (3 + bool(score)), 4.1), layout="constrained")
    panels, scene = list(figure.subplots(1, 3 + bool(score))), encode_pixels(task, SCENE_SIZE)
    for axes in panels:
        axes.set(xlim=_EXTENT[:2], ylim=_EXTENT[2:], xticks=[], yticks=[], aspect="equal")
    panels[0].imshow(scene, extent=_EXTENT)
    panels[0].set_title(f"Task {task.id!r:.42}".replace("'", ""))
    solutions = solutions_of(task, balls, on_grid)
    _draw_solutions(panels[1], scene, solutions, on_grid)
    _draw_attempts(panels[1], attempts)
    if score:
        actions = GRID_ACTIONS if on_grid else standard_actions(_SCORED, balls)
        actions = actions[are_valid(obstacles_of(task), actions)]
        _draw_scores(panels[2], scene, actions, score(actions), SIDE if on_grid else _SCORE_CELLS)
    if attempts and attempts[-1].status == Status.SOLVED and len(attempts[-1].balls) <= balls:
        _draw_motion(panels[-1], task, attempts[-1].balls, "The agent's solution")
    elif len(known := solutions.solving) or len(known := _stored_solutions(task, balls)):
        title = "A solution" + " from outside those actions" * (known is not solutions.solving)
        _draw_motion(
            panels[-1], task, to_balls(known.astype(float))[0][_most_central(known)], title
        )
    else:
        panels[-1].set_title("No solution is known")
    figure.savefig(content := io.BytesIO(), format="png", dpi=100)
    return content.getvalue()


def _draw_solutions(axes: Axes, scene: np.ndarray, solutions: Solutions, on_grid: bool) -> None:
    """Small balls lie on top of large ones. On the grid, a dot's size shows the radius too."""
    axes.imshow(scene, extent=_EXTENT, alpha=0.45)
    balls = to_pixels(solutions.solving).reshape(-1, 3)
    x, y, radii = balls[np.argsort(-balls[:, 2], kind="stable")].T
    sizes = (4 + 0.7 * radii) ** 2 if on_grid else np.clip(6000 / max(len(x), 1), 4, 16)
    colors = matplotlib.colormaps["autumn_r"]
    dots = axes.scatter(x, y, sizes, radii, cmap=colors, vmin=MIN_RADIUS, vmax=MAX_RADIUS, lw=0)
    axes.figure.colorbar(dots, ax=axes, label="radius", shrink=0.7, pad=0.02)
    axes.set_title(
        f"Balls that solve it: {len(solutions.solving):,} of {solutions.tried:,} actions"
    )
    if on_grid:
        lines = np.linspace(0, SCENE_SIZE, SIDE + 1)
        axes.set(xticks=lines, yticks=lines, xticklabels=[], yticklabels=[])
        axes.tick_params(length=0)
        axes.grid(alpha=0.4)


def _draw_attempts(axes: Axes, attempts: Sequence[Attempt]) -> None:
    numbers: dict[tuple[float, float], list[str]] = {}
    for number, (balls, status) in enumerate(attempts, 1):
        color, style = _MARKS[status], ":" if status == Status.INVALID else "-"
        for x, y, radius in balls:
            if number <= _NUMBERED or number == len(attempts):
                width = 2 if status == Status.SOLVED else 1
                axes.add_patch(Circle((x, y), radius, fill=False, ec=color, ls=style, lw=width))
                numbers.setdefault((x, y), []).append(str(number))
            else:
                axes.plot(x, y, "x", color=color, ms=3, mew=0.7)
    halo = [withStroke(linewidth=2, foreground="white")]
    for place, own in numbers.items():
        label = ",".join(own) if len(own) < 4 else f"{own[0]}…{own[-1]}"
        axes.text(*place, label, ha="center", va="center", size=8, path_effects=halo, clip_on=True)
    if statuses := [attempt.status for attempt in attempts]:
        invalid = statuses.count(Status.INVALID)
        ending = "the last one solved it" if Status.SOLVED in statuses else "none solved it"
        axes.set_xlabel(
            f"Attempts: {len(attempts)}, and {ending}"
            + f"\nCircles: the first {_NUMBERED} and the last. Crosses: the rest"
            * (len(attempts) > _NUMBERED + 1)
            + f"\nInvalid: {invalid}, dotted if they name a ball" * bool(invalid)
        )


def _draw_scores(
    axes: Axes, scene: np.ndarray, actions: np.ndarray, scores: np.ndarray, cells: int
) -> None:
    """Each cell has the best score of the actions that put a ball there."""
    balls, best = to_pixels(actions), np.full((cells, cells), -np.inf)
    columns, rows = np.moveaxis((balls[..., :2] * cells / SCENE_SIZE).astype(int), -1, 0)
    np.maximum.at(best, (rows, columns), scores[:, None])
    shown = np.ma.masked_invalid(best)
    lowest = np.quantile(shown.compressed(), _PALEST) if shown.count() else None
    image = axes.imshow(shown, origin="lower", extent=_EXTENT, cmap="Oranges", vmin=lowest)
    axes.imshow(np.dstack([scene, np.where((scene < 255).any(2), 200, 0)]), extent=_EXTENT)
    axes.figure.colorbar(image, ax=axes, label="score", shrink=0.7, pad=0.02, extend="min")
    axes.set_title("The agent's best score at each place")


def _draw_motion(axes: Axes, task: Task, balls: np.ndarray, title: str) -> None:
    """The end, over fainter pictures of earlier moments, with each moving body's path."""
    motion = get_engine("fast").rollout(
        task, balls, steps=MAX_STEPS, stride=_STRIDE, contacts=False
    )
    if motion is None:
        return
    images = motion.images()
    picture = np.full(images.shape[1:], 255.0)
    moments = np.linspace(0, len(images) - 1, _GHOSTS).astype(int)
    for image, opacity in zip(images[moments], [0.5, *[0.2] * (_GHOSTS - 2), 1], strict=True):
        painted = (image < 255).any(2)
        picture[painted] += opacity * (image[painted] - picture[painted])
    axes.imshow(picture.round().astype(np.uint8), extent=_EXTENT)
    for path in motion.poses[..., :2].swapaxes(0, 1):
        axes.plot(*path.T, color="#444444", lw=0.7)
    for x, y, radius in motion.balls:
        axes.add_patch(Circle((x, y), radius, fill=False, ec="#c01010"))
    placed = " and ".join(f"({x:.0f}, {y:.0f}), radius {r:.0f}" for x, y, r in motion.balls)
    axes.set(title=title, xlabel=f"{placed}\nSolved after {motion.steps / STEPS_PER_SECOND:.1f} s")


def _most_central(actions: np.ndarray) -> int:
    """The one with the most others near it, which is seldom a fluke."""
    some = actions[:_COMPARED]
    return int(np.exp(-(((some[:, None] - some) / 0.05) ** 2).sum(2)).sum(1).argmax())


def _stored_solutions(task: Task, balls: int) -> np.ndarray:
    stored = (
        catalog.published_solutions(task, balls) if catalog.is_official(task) else task.solutions
    )
    return that_solve(task, stored, balls)
