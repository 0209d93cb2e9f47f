"""Measures a ranker or a forward model against the simulator, apart from any episode.

The agent is asked for scores and predictions, and is told no outcome, so its score is not affected.
"""

import functools
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from envs.core.errors import UserError
from envs.core.storage import atomic_path
from envs.phyre.actions import are_valid, standard_actions
from envs.phyre.data.catalog import published_solutions
from envs.phyre.geometry import geometry_of, obstacles_of
from envs.phyre.motion import Rollout
from envs.phyre.observations import body_boxes, scene_of
from envs.phyre.rules import MAX_ATTEMPTS, SCENE_SIZE, STEPS_PER_SECOND, Status
from envs.phyre.scoring import auccess
from envs.phyre.simulation import outcomes, rollout
from envs.phyre.task import Task
from envs.phyre.video import captioned

HORIZON = 10  # seconds
_CANDIDATES = (1000, 2000, 5000, 10_000)
_RADII, _SNAPPED_CANDIDATES = (2, 4, 8), 2000
_JUDGED = 200  # listed actions on which accuracy is measured, with the published solutions
_BATCH_ENDS = (0, 1, 3, 10, 30, MAX_ATTEMPTS)
_PREDICTED = 2  # solving actions, and as many failing ones
_DRAWN_SECONDS = (0, 1, 2, 3, 4, 6)

Scorer = Callable[[np.ndarray], np.ndarray]


def diagnose(
    agent: Any, observation: Any, task: Task, balls: int, engine: str, picture: Path | None
) -> dict[str, float]:
    """Figures on the agent's `score_actions` and `predict_motion`, whichever of them it has."""
    score, predicts = scorer_of(agent, observation), hasattr(agent, "predict_motion")
    figures: dict[str, float] = {}
    if score or predicts:
        labelled = _labelled_actions(task, balls, engine)
        if score:
            figures |= _ranking_figures(task, score, *labelled, engine)
        if predicts:
            predict = functools.partial(agent.predict_motion, observation)
            figures |= _prediction_figures(task, predict, *labelled, engine, picture)
    return figures


def scorer_of(agent: Any, observation: Any) -> Scorer | None:
    """The agent's `score_actions` for this observation, with a check of its answers."""
    if not hasattr(agent, "score_actions"):
        return None
    return lambda actions: _checked(
        agent.score_actions(observation, actions.copy()), actions.shape[:1]
    )


def _labelled_actions(task: Task, balls: int, engine: str) -> tuple[np.ndarray, np.ndarray]:
    """Some actions that solve the task, and some that are valid and do not."""
    actions = np.vstack([published_solutions(task, balls), standard_actions(_JUDGED, balls)])
    statuses = outcomes(task, actions, threads=1, engine=engine)
    return actions[statuses == Status.SOLVED], actions[statuses == Status.NOT_SOLVED]


def _ranking_figures(
    task: Task, score: Scorer, solving: np.ndarray, failing: np.ndarray, engine: str
) -> dict[str, float]:
    def ranked(actions: np.ndarray) -> np.ndarray:
        """The indices of the valid actions, best first."""
        valid = np.flatnonzero(are_valid(obstacles_of(task), actions))
        return valid[np.argsort(-score(actions[valid]), kind="stable")]

    figures = {}
    for name, actions, solves in (("solving", solving, True), ("failing", failing, False)):
        if len(actions):
            figures[f"accuracy_{name}"] = float(np.mean((score(actions) > 0) == solves))
    listed = standard_actions(max(_CANDIDATES), solving.shape[1] // 3)
    order = ranked(listed)
    for count in _CANDIDATES:
        figures[f"auccess_{count}_candidates"] = _play(task, listed[order[order < count]], engine)
    for sizes in _RADII:
        snapped = listed[:_SNAPPED_CANDIDATES].copy()
        snapped[:, 2::3] = (np.floor(snapped[:, 2::3] * sizes) + 0.5) / sizes
        figures[f"auccess_{sizes}_radii"] = _play(task, snapped[ranked(snapped)], engine)
    return figures


def _play(task: Task, actions: np.ndarray, engine: str) -> float:
    """The AUCCESS of trying the actions in order."""
    for first, end in itertools.pairwise(_BATCH_ENDS):
        solved = outcomes(task, actions[first:end], threads=1, engine=engine) == Status.SOLVED
        if solved.any():
            return auccess(first + int(solved.argmax()) + 1)
    return 0.0


def true_motion(task: Task, action: np.ndarray, engine: str = "fast") -> np.ndarray:
    """(second, body, 3) for the task's bodies, then the balls, after 1 to 10 seconds.

    How far the middle of each one's first bounding box has moved in x and y, and how far it has
    turned. NaN after the simulation has ended.
    """
    run = _rollout(task, action, engine)
    origins, offsets = _anchors(run)
    poses = run.poses[1 : HORIZON + 1].astype(np.float64)
    turns = poses[..., 2] - origins[:, 2]
    shifts = (poses - origins)[..., :2] @ (1, 1j) + offsets * (np.exp(1j * turns) - 1)
    motion = np.full((HORIZON, len(origins), 3), np.nan)
    motion[: len(poses)] = np.stack([shifts.real, shifts.imag, turns], -1)
    return motion


def _prediction_figures(
    task: Task,
    predict: Scorer,
    solving: np.ndarray,
    failing: np.ndarray,
    engine: str,
    picture: Path | None,
) -> dict[str, float]:
    """The mean distance in pixels between predicted and true positions, over the moving bodies."""
    errors: list[np.ndarray] = []
    for action in (*solving[:_PREDICTED], *failing[:_PREDICTED]):
        truth = true_motion(task, action, engine)
        predicted = _checked(predict(action), truth.shape)
        moving = [body.dynamic for body in task.bodies] + [True] * (len(action) // 3)
        if picture and not errors:
            _draw(_rollout(task, action, engine), predicted, picture)
        errors.append(np.linalg.norm((predicted - truth)[:, moving, :2], axis=2).mean(1))
    return {
        f"error_{second}s": float(np.nanmean(column))
        for second, column in enumerate(np.transpose(errors), 1)
        if np.isfinite(column).any()
    }


def _rollout(task: Task, action: np.ndarray, engine: str) -> Rollout:
    run = rollout(task, action, stride=STEPS_PER_SECOND, contacts=False, engine=engine)
    if run is None:
        raise UserError(f"The action {action} is invalid on task {task.id}, so it has no motion.")
    return run


def _anchors(run: Rollout) -> tuple[np.ndarray, np.ndarray]:
    """Each body's first pose, and the offset from its origin to its box's middle, as x + iy."""
    origins = np.vstack([geometry_of(run.task).poses, run.balls * (1, 1, 0)])
    middles = np.vstack([body_boxes(scene_of(run.task))[0], run.balls[:, :2]])
    return origins, (middles - origins[:, :2]) @ (1, 1j)


def _draw(run: Rollout, motion: np.ndarray, path: Path) -> None:
    """A strip of the true frames, above one of the predicted."""
    origins, offsets = _anchors(run)
    motion = np.concatenate([np.zeros_like(motion[:1]), motion])
    back = offsets * (1 - np.exp(1j * motion[..., 2]))
    poses = origins + motion + np.stack([back.real, back.imag, np.zeros(back.shape)], -1)
    imagined = Rollout(run.task, run.balls, 0, 0, poses, poses[-1])
    seconds, cell = [second for second in _DRAWN_SECONDS if second < len(run.poses)], SCENE_SIZE + 2
    sheet = Image.new("RGB", (cell * len(seconds), 2 * cell), "#888")
    for row, (name, images) in enumerate(
        (("true", run.images()), ("predicted", imagined.images()))
    ):
        for column, second in enumerate(seconds):
            image = Image.fromarray(captioned(images[second], f"{name}, {second} s"))
            sheet.paste(image, (column * cell + 1, row * cell + 1))
    path.parent.mkdir(exist_ok=True)
    with atomic_path(path) as scratch:
        sheet.save(scratch)


def _checked(answer: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if np.shape(answer) != shape:
        raise UserError(
            f"The agent's scores or motion have shape {np.shape(answer)}, not {shape}. "
            "See docs/rankers.md."
        )
    return np.asarray(answer, np.float64)
