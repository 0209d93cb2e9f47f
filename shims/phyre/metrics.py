"""Eval setups and their folds, and the log of attempts from which scores are computed."""

import functools
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from envs.core.errors import check_choice, unknown
from envs.phyre.data import catalog, folds
from envs.phyre.rules import MAX_ATTEMPTS
from envs.phyre.scoring import auccess
from phyre import loader
from phyre.action_mappers import ACTION_MAPPERS
from phyre.action_simulator import SimulationStatus

__all__ = [
    "AUCCESS_METRIC",
    "EVAL_SETUP_BUILDERS",
    "MAIN_EVAL_SETUPS",
    "MAX_TEST_ATTEMPTS",
    "TRAIN_SHARE",
    "Evaluator",
    "ball_phyre_to_tools",
    "ball_single_instance",
    "ball_single_instance_tiny",
    "compute_metrics",
    "compute_metrics_normalized",
    "create_dev_set",
    "eval_setup_to_action_tier",
    "get_fold",
    "get_task_ids_in_tier",
    "list_eval_setups",
    "normalize_metrics",
]

# For each agent that is trained: its training tasks, and the lists of tasks that it is judged on.
EvalSetup = list[tuple[Sequence[str], Sequence[Sequence[str]]]]
SimulationLog = Sequence[tuple[str, int | str]]
Metrics = dict[str, Any]

MAIN_EVAL_SETUPS = tuple(folds.ACTION_TIERS)
MAX_TEST_ATTEMPTS = MAX_ATTEMPTS
TRAIN_SHARE = folds.TRAINING_SHARE
AUCCESS_METRIC = "independent_solved_by_aucs"
_GLOBAL_BUDGETS = (100, 1000, 100_000)

_logger = logging.getLogger(__name__)


def ball_single_instance(max_per_tpl: int = 10) -> EvalSetup:
    """Some tasks of each template, each by itself and with nothing to train on."""
    return [((), [(task_id,)]) for task_id in folds.single_instances(max_per_tpl)]


def ball_single_instance_tiny() -> EvalSetup:
    return ball_single_instance(1)


def ball_phyre_to_tools(seed: int = 1, dev_seed: int | None = None) -> EvalSetup:
    return _eval_setup(folds.to_tools, "ball", seed, dev_seed)


def create_dev_set(
    eval_setup: EvalSetup, train_share: float = TRAIN_SHARE, seed: int = 0
) -> EvalSetup:
    """Holds out a part of each list of training tasks."""
    groups = (folds.dev_split(train, seed, train_share) for train, _ in eval_setup)
    return [(train, [dev]) for train, dev in groups]


def _eval_setup(
    split: folds.Split,
    tier: str,
    seed: int = 1,
    dev_seed: int | None = None,
    train_share: float = TRAIN_SHARE,
) -> EvalSetup:
    return [(train, [held_out]) for train, held_out in split(tier, seed, dev_seed, train_share)]


_SINGLE_INSTANCES = {
    each.__name__: each for each in (ball_single_instance, ball_single_instance_tiny)
}
EVAL_SETUP_BUILDERS: dict[str, Callable[..., EvalSetup]] = {
    **_SINGLE_INSTANCES,
    "ball_phyre_to_tools": ball_phyre_to_tools,
    **{
        f"{tier}_{name}": functools.partial(_eval_setup, split, tier)
        for tier in ACTION_MAPPERS
        for name, split in folds.TEMPLATE_SPLITS.items()
    },
}


def list_eval_setups() -> tuple[str, ...]:
    return tuple(sorted(EVAL_SETUP_BUILDERS))


def eval_setup_to_action_tier(eval_setup_name: str) -> str:
    tiers = [tier for tier in ACTION_MAPPERS if str(eval_setup_name).startswith(tier)]
    if not tiers:
        raise unknown("eval setup", eval_setup_name, EVAL_SETUP_BUILDERS)
    return tiers[0]


def get_fold(eval_setup: str, seed: int) -> tuple[tuple[str, ...], ...]:
    """The train, dev and test task ids."""
    check_choice("eval setup", eval_setup, EVAL_SETUP_BUILDERS)
    build = EVAL_SETUP_BUILDERS[eval_setup]
    tuning, testing = (
        ([], build()) if eval_setup in _SINGLE_INSTANCES else (build(seed, seed), build(seed))
    )
    train = [task for tasks, _ in tuning for task in tasks]
    dev, test = (
        [task for _, lists in setup for tasks in lists for task in tasks]
        for setup in (tuning, testing)
    )
    return tuple(tuple(sorted(tasks)) for tasks in (train, dev, test))


def get_task_ids_in_tier(tier_name: str) -> list[str]:
    if (tier := tier_name.lower().removeprefix("virtual_")) in catalog.TIERS:
        return list(catalog.task_ids(tier))
    tasks = loader.load_compiled_task_dict().values()
    return sorted(task.taskId for task in tasks if task.tier == tier_name.upper())


def compute_metrics(raw_simulation_log: SimulationLog) -> Metrics:
    """Sums over the tasks, from pairs of a task's id and a status, in the order of the attempts."""
    used, firsts = _tally(raw_simulation_log)
    solved_at, limits = Counter(own for own, _ in firsts.values()).items(), range(MAX_ATTEMPTS + 1)
    return {
        "independent_solved_by": [
            sum(count for at, count in solved_at if at <= limit) for limit in limits
        ],
        AUCCESS_METRIC: [
            sum((count * auccess(at, limit) for at, count in solved_at), 0.0) for limit in limits
        ],
        "global_solved_by": {
            budget: sum(overall <= budget for _, overall in firsts.values())
            for budget in _GLOBAL_BUDGETS
        },
        "total_attempts": used.total(),
        "total_solved": len(firsts),
    }


def normalize_metrics(metrics: Any, num_tasks: int) -> Any:
    """Every figure per task."""
    if isinstance(metrics, dict):
        return {key: normalize_metrics(value, num_tasks) for key, value in metrics.items()}
    if isinstance(metrics, list):
        return [figure / num_tasks for figure in metrics]
    return metrics / num_tasks


def compute_metrics_normalized(simulation_log: SimulationLog, num_tasks: int) -> Metrics:
    used, firsts = _tally(simulation_log)
    finished = sum(task in firsts or count >= MAX_ATTEMPTS for task, count in used.items())
    if finished < num_tasks:
        _logger.warning("%d unsolved tasks have attempts left.", num_tasks - finished)
    metrics: Metrics = normalize_metrics(compute_metrics(simulation_log), num_tasks)
    return metrics


def _tally(log: SimulationLog) -> tuple[Counter[str], dict[str, tuple[int, int]]]:
    """Each task's valid attempts. For a solved one, how many it took on that task and on all."""
    used: Counter[str] = Counter()
    firsts: dict[str, tuple[int, int]] = {}
    statuses = ((task_id, SimulationStatus(int(status))) for task_id, status in log)
    valid = (attempt for attempt in statuses if not attempt[1].is_invalid())
    for overall, (task_id, status) in enumerate(valid, 1):
        used[task_id] += 1
        if status.is_solved():
            firsts.setdefault(task_id, (used[task_id], overall))
    return used, firsts


class Evaluator:
    def __init__(self, task_ids: Sequence[str]) -> None:
        self.task_ids = task_ids
        self.attempts_per_task_index = [0] * len(task_ids)
        self._log: list[tuple[str, SimulationStatus]] = []  # published baselines read this

    def __len__(self) -> int:
        return len(self._log)

    def maybe_log_attempt(self, task_index: int, status: int | str) -> bool:
        """Returns whether the attempt counted, which an invalid one does not."""
        verdict = SimulationStatus(int(status))
        if verdict.is_invalid():
            return False
        if self.attempts_per_task_index[task_index] >= MAX_ATTEMPTS:
            raise AssertionError(f"Task {self.task_ids[task_index]} has had all its attempts.")
        self.attempts_per_task_index[task_index] += 1
        self._log.append((self.task_ids[task_index], verdict))
        return True

    def get_attempts_for_task(self, task_index: int) -> int:
        return self.attempts_per_task_index[task_index]

    def get_auccess(self, attempts: int = MAX_TEST_ATTEMPTS) -> float:
        return self.compute_all_metrics()[AUCCESS_METRIC][attempts]

    get_aucess = get_auccess

    def compute_all_metrics(self) -> Metrics:
        """Every figure is per task."""
        return compute_metrics_normalized(self._log, len(self.task_ids))
