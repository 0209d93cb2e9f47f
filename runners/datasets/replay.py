"""Finds the env in which a dataset's episodes can be played again."""

import re

import gymnasium

from agents.demonstrations import Demonstrations
from envs.core.errors import UserError
from envs.core.keywords import reference_in
from runners.plan.recipes import EnvRecipe

_ADROIT = re.compile(r"AdroitHand(Door|Hammer|Pen|Relocate)(Sparse)?-v\d+")  # of gymnasium-robotics


def recipe_of(demos: Demonstrations, env_id: str | None) -> EnvRecipe:
    """The dataset's env, if it is registered or the user names it. A dataset imports nothing.

    So the env has none of the dataset's wrappers. A checked replay shows whether they mattered.
    """
    if (spec := demos.env_spec) is None:
        if env_id is None:
            raise UserError(f"{demos.path} names no env. If it has one, give it with --env.")
        return EnvRecipe.named(env_id)
    limit = {"max_episode_steps": spec.max_episode_steps} if spec.max_episode_steps else {}
    if adroit := _ADROIT.fullmatch(spec.id):
        recipe = EnvRecipe.named(env_id or f"adroit/{adroit[1]}-v0")
        if recipe.spec.entry_point != spec.entry_point:  # ours has keywords of its own
            return recipe.with_kwargs(**limit)
    if env_id is None and spec.id not in gymnasium.registry:
        raise UserError(f"{demos.path} is from {spec.id!r}. Name it with --env module:Id.")
    kwargs = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
    recipe = EnvRecipe.named(env_id or spec.id)
    for key, fixed in recipe.spec.kwargs.items():
        if kwargs.get(key, fixed) != fixed and reference_in(kwargs[key]):
            raise UserError(f"{demos.path} would import {kwargs[key]}. Name its env with --env.")
    return recipe.with_kwargs(**kwargs, **limit)
