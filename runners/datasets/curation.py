"""Describes datasets, and makes new ones from them. It never changes a source."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from agents.demonstrations import Demonstration, Demonstrations
from agents.demonstrations.replay import is_followed, replay_in, replay_of
from envs.core.errors import UserError, check_integer
from envs.core.keywords import as_json
from envs.core.progress import counted, notify, progress
from envs.core.storage import check_unused
from runners.datasets.metadata import describe_dataset, describe_layout, wrappers_that_matter
from runners.datasets.replay import recipe_of
from runners.datasets.writer import new_dataset, stacked
from runners.plan.recipes import EnvRecipe


def describe(demos: Demonstrations) -> dict[str, str]:
    spec, lengths, successes = demos.env_spec, demos.lengths, demos.successes
    keywords = " ".join(f"{key}={value}" for key, value in spec.kwargs.items()) if spec else ""
    lost = sum(not any(k.startswith(("seed", "options")) for k in own) for own in demos.attributes)
    return {
        "Env": f"{spec.id} {keywords}" if spec else "not stored",
        "Agent": str(demos.metadata.get("algorithm_name", "not stored")),
        "Episodes": f"{len(demos):,}",
        "Successes": "not stored" if None in successes else f"{successes.count(True):,}",
        "Starts": f"seeds are missing in {lost:,}" if lost else "stored",
        "Steps": f"{sum(lengths):,}, from {min(lengths):,} to {max(lengths):,} an episode",
        "Mean return": f"{np.mean(demos.returns):.4g}",
        "Observation": _shapes(demos.observation_space),
        "Action": _shapes(demos.action_space),
    }


def keep(demos: Demonstrations, ranked: Sequence[int], count: int, out: Path) -> int:
    """Copies the first `count` episodes of `ranked`, in their stored order."""
    check_integer("episodes", count, 1)
    if count > len(demos):
        notify(f"Warning: there are {len(demos):,} episodes, not {count:,}. Keeping all.")
    return _copy([(demos, sorted(ranked[:count]))], demos.metadata, out)


def merge(sources: Sequence[Demonstrations], out: Path) -> int:
    """Copies every episode of each dataset in turn, with its seed and options."""
    if len(sources) < 2:
        raise UserError("Name two or more datasets to merge.")
    ours = _setting(first := sources[0])
    for other in sources[1:]:
        theirs = _setting(other)
        for name in (name for name in ours | theirs if ours.get(name) != theirs.get(name)):
            raise UserError(
                f"Cannot merge: {name} is {ours.get(name)} in {first.path}, and {theirs.get(name)} "
                f"in {other.path}. Merge datasets of one env, with the same keywords."
            )
    seeds = [own["seed"] for demos in sources for own in demos.attributes if "seed" in own]
    if repeated := len(seeds) - len(set(seeds)):
        notify(
            f"Warning: the seed of {counted(repeated, 'episode')} is also an earlier one's. For "
            "new scenes, collect each dataset with its own --seed."
        )
    longest = max(sources, key=lambda demos: max(demos.lengths))  # whose time limit suits all
    agents = (str(demos.metadata.get("algorithm_name", "unknown")) for demos in sources)
    metadata = longest.metadata | {
        "algorithm_name": ", ".join(dict.fromkeys(agents)),
        "combined_datasets": [demos.metadata["dataset_id"] for demos in sources],
    }
    for key in ("author", "author_email"):
        if names := {name for demos in sources for name in _listed(demos.metadata.get(key))}:
            metadata[key] = sorted(names)
    return _copy([(demos, range(len(demos))) for demos in sources], metadata, out)


def write(
    metadata: Mapping[str, Any], episodes: Iterable[Demonstration], out: Path, total: int | None
) -> int:
    check_unused(out)
    with new_dataset(out, metadata) as dataset, progress("Episodes", total) as advance:
        for demo in episodes:
            dataset.add(demo)
            advance()
    return dataset.episodes


def render(demos: Demonstrations, env: str | None, env_kwargs: Mapping[str, Any], out: Path) -> int:
    """Replays the episodes with pixels. The stored observations move to `infos`."""
    recipe = recipe_of(demos, env)
    pictured = recipe.with_kwargs(**{"obs_mode": "pixels", **env_kwargs})
    with recipe.make() as original, pictured.make() as new:

        def episodes() -> Iterator[Demonstration]:
            for demo in demos:
                infos = {"original_observations": demo.observations} | demo.infos
                seen = _seen_anew(original, new, demos, demo)
                yield demo._replace(observations=stacked(seen), infos=infos)

        metadata = describe_dataset(new, str(demos.metadata.get("algorithm_name", "unknown")))
        inherited = {k: v for k, v in demos.metadata.items() if k != "eval_env_spec"}
        count = write(inherited | metadata, episodes(), out, len(demos))
    return count


def _seen_anew(
    original: gymnasium.Env, new: gymnasium.Env, demos: Demonstrations, demo: Demonstration
) -> list[Any]:
    if is_followed(new, demos):  # its rewards and ends are another env's, and stay
        return [step.observation for step in replay_in(new, demos, demo)]
    seen = []
    rewards = [0.0, *demo.rewards]
    pairs = zip(replay_in(original, demos, demo), replay_of(new, demo), rewards, strict=True)
    for old, step, reward in pairs:
        if step.terminated != old.terminated or not np.isclose(step.reward, reward, atol=1e-3):
            raise UserError(
                f"In episode {demo.attributes.get('id')}, the new env's rewards or ends differ from "
                "the stored ones. Change only keywords of the observation, such as image_size, and "
                "collect with no wrapper that changes rewards."
            )
        seen.append(step.observation)
    return seen


def _copy(
    chosen: Sequence[tuple[Demonstrations, Sequence[int]]], metadata: Mapping[str, Any], out: Path
) -> int:
    """Episodes are copied as they are stored if all are stored alike, and else are written anew."""
    check_unused(out)
    layout = describe_layout(chosen[0][0])
    total = sum(len(indices) for _, indices in chosen)
    if not all(
        demos.is_hdf5 and all(demos.metadata.get(key) == metadata.get(key) for key in layout)
        for demos, _ in chosen
    ):
        episodes = (demos[index] for demos, indices in chosen for index in indices)
        return write({**metadata, **layout}, episodes, out, total)
    with new_dataset(out, metadata) as dataset, progress("Episodes", total) as advance:
        for demos, indices in chosen:
            with demos.file() as file:
                for index in indices:
                    dataset.copy(file[f"episode_{index}"])
                    advance()
    return dataset.episodes


def _setting(demos: Demonstrations) -> dict[str, Any]:
    """What merged datasets must share, by its name in a message."""
    setting: dict[str, Any] = {"the env": None}
    if spec := demos.env_spec:
        known = gymnasium.registry.get(spec.id)  # a keyword at its default is no difference
        defaults = EnvRecipe(known).defaults() if known else {}
        keywords = as_json(defaults) | spec.kwargs | {"render_mode": None}
        wrappers = [f"{each.name}({each.kwargs or ''})" for each in wrappers_that_matter(spec)]
        setting = {"the env": spec.id, "the list of wrappers": wrappers}
        setting |= {f"the keyword {key}": value for key, value in keywords.items()}
    return setting | {
        "the observation space": demos.observation_space,
        "the action space": demos.action_space,
    }


def _listed(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _shapes(space: spaces.Space) -> str:
    if isinstance(space, spaces.Dict):
        return ", ".join(f"{key} {_shapes(part)}" for key, part in space.items())
    return f"{space.dtype}{list(space.shape)}" if isinstance(space, spaces.Box) else str(space)
