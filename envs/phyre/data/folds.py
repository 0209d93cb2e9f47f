"""The official splits of tasks into train, dev and test."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

from envs.core.errors import check_choice
from envs.phyre.data.catalog import task_ids
from envs.phyre.task import template_of

FOLDS = 10
SPLITS = ("train", "dev", "trainval", "test")
ACTION_TIERS = {
    "ball_cross_template": "ball",
    "ball_within_template": "ball",
    "two_balls_cross_template": "two_balls",
    "two_balls_within_template": "two_balls",
    "ball_phyre_to_tools": "ball",
}
TRAINING_SHARE = 0.8

_Item = TypeVar("_Item")
Group = tuple[list[str], list[str]]  # tasks to train on, and those that are held out

# Takes a tier, a seed, a dev seed and the training share. With a dev seed, it leaves out the test
# tasks and holds out dev tasks.
Split = Callable[[str, int, int | None, float], list[Group]]


class Fold(NamedTuple):
    train: tuple[str, ...]
    dev: tuple[str, ...]
    test: tuple[str, ...]

    @property
    def trainval(self) -> tuple[str, ...]:
        return tuple(sorted(self.train + self.dev))


def load_fold(setup: str, fold: int) -> Fold:
    check_choice("eval setup", setup, ACTION_TIERS)
    tier = ACTION_TIERS[setup]
    split = TEMPLATE_SPLITS.get(setup.removeprefix(f"{tier}_"), to_tools)
    [(train, dev)], [(_, test)] = (split(tier, fold, seed, TRAINING_SHARE) for seed in (fold, None))
    return Fold(*(tuple(sorted(ids)) for ids in (train, dev, test)))


def per_template(tier: str, seed: int, dev_seed: int | None, share: float) -> list[Group]:
    salt = f"ball_online_ind_tasks{seed}"
    groups = [_cut(ids, salt, round(len(ids) * share)) for ids in _by_template(tier).values()]
    return groups if dev_seed is None else [dev_split(kept, dev_seed, share) for kept, _ in groups]


def within_templates(tier: str, seed: int, dev_seed: int | None, share: float) -> list[Group]:
    groups = per_template(tier, seed, None, share)
    trainval, test = ([task for group in groups for task in group[side]] for side in (0, 1))
    return [(trainval, test) if dev_seed is None else dev_split(trainval, dev_seed, share)]


def across_templates(tier: str, seed: int, dev_seed: int | None, share: float) -> list[Group]:
    templates = _by_template(tier)
    names = _cut(templates, f"ball_cross_template_half_{seed}", round(len(templates) * share))
    if dev_seed is not None:
        salt = f"dev_ball_cross_template_half_{dev_seed}"
        names = _cut(names[0], salt, int(len(names[0]) * share))
    train, held_out = ([task for name in side for task in templates[name]] for side in names)
    return [(train, held_out)]


def to_tools(tier: str, seed: int, dev_seed: int | None, share: float) -> list[Group]:
    [(trainval, _)], tools = across_templates(tier, seed, None, share), _by_template("tools")
    names = shuffled(tools, f"virtual_tools_{seed}")[1 if dev_seed is None else 0 :: 2]
    return [(trainval, [task for name in names for task in tools[name]])]


TEMPLATE_SPLITS: dict[str, Split] = {
    "cross_template": across_templates,
    "single_template": per_template,
    "within_template": within_templates,
}


def single_instances(per_template: int) -> list[str]:
    orders = (shuffled(ids, "ball_online_ind_tasks") for ids in _by_template("ball").values())
    return [task for order in orders for task in order[:per_template]]


def dev_split(trainval: Sequence[str], seed: int, share: float) -> Group:
    return _cut(trainval, f"make_dev{seed}", int(len(trainval) * share))


def shuffled(items: Iterable[_Item], salt: str) -> list[_Item]:
    return sorted(
        items,
        key=lambda item: hashlib.md5(f"{item}{salt}".encode(), usedforsecurity=False).digest(),
    )


def _by_template(tier: str) -> dict[str, list[str]]:
    return {template: list(ids) for template, ids in groupby(task_ids(tier), template_of)}


def _cut(names: Iterable[str], salt: str, kept: int) -> Group:
    order = shuffled(names, salt)
    return order[:kept], order[kept:]
