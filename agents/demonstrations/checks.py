"""Whether an episode fits its dataset's spaces. A fault is a `ValueError` that starts with "its"."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from agents.demonstrations.episode import INTENDED_ACTION, Demonstration

_NUMBER = spaces.Box(-np.inf, np.inf, ())


def check_episode(
    demo: Demonstration, observation_space: spaces.Space, action_space: spaces.Space
) -> None:
    """Checks an episode's shapes and values. Of the observations, it reads only the shapes."""
    if not (steps := demo.rewards.shape[0]):
        raise ValueError("its steps number 0")
    for name, column, space in leaves("observations", demo.observations, observation_space):
        _check_shape(name, column, space, steps + 1)
    for name in ("terminations", "truncations"):
        _check_shape(name, getattr(demo, name), _NUMBER, steps)
    valued = [
        ("rewards", demo.rewards, _NUMBER, steps),
        *((*leaf, steps) for leaf in leaves("actions", demo.actions, action_space)),
    ]
    if INTENDED_ACTION in demo.infos and isinstance(action_space, spaces.Box):
        valued += [("intended actions", demo.infos[INTENDED_ACTION], action_space, steps + 1)]
    for name, column, space, rows in valued:
        _check_shape(name, column, space, rows)
        if space.shape is not None:
            values = np.reshape(column[:], (rows, *space.shape))
            if (step := _first(~is_possible(values, space))) is not None:
                raise ValueError(
                    f"its {name} have the impossible value {values[step]} at step {step}"
                )


def first_nan(observations: Any, space: spaces.Space) -> int | None:
    """The first step whose observation has a NaN."""
    columns = (
        column for _, column, part in leaves("", observations, space) if part.shape is not None
    )
    steps = (_first(np.isnan(column[:])) for column in columns if column.dtype.kind == "f")
    return min((step for step in steps if step is not None), default=None)


def is_possible(values: np.ndarray, space: Any) -> np.ndarray:
    """Whether each number of an action is allowed. It may pass a Box's bounds, as many envs clip."""
    if isinstance(space, spaces.Box):
        whole = space.dtype.kind == "f" or values == np.floor(values, dtype=float)
        return np.isfinite(values) & whole
    low = getattr(space, "start", 0)
    count = 2 if isinstance(space, spaces.MultiBinary) else getattr(space, "nvec", None)
    high = low + (space.n if count is None else count)
    return (values >= low) & (values < high) & (values == np.floor(values, dtype=float))


def leaves(name: str, value: Any, space: spaces.Space) -> Iterator[tuple[str, Any, spaces.Space]]:
    """Each part of a value or a column, with a name for messages and its own space."""
    if isinstance(space, spaces.Dict):
        if not isinstance(value, Mapping) or set(value) != set(space):
            found = list(value) if isinstance(value, Mapping) else "no keys"
            raise ValueError(f"its {name} have {found}, and their space has {list(space)}")
        for key, part in space.items():
            yield from leaves(f"{name}[{key!r}]", value[key], part)
    elif isinstance(space, spaces.Tuple):
        if not isinstance(value, tuple | list | np.ndarray) or len(value) != len(space):
            raise ValueError(f"its {name} are not in {len(space)} parts, as their space is")
        for index, part in enumerate(space):
            yield from leaves(f"{name}[{index}]", value[index], part)
    else:
        yield name, value, space


def _check_shape(name: str, column: Any, space: spaces.Space, rows: int) -> None:
    """Checks a column's shape, apart from axes of length 1, which are corrected on reading."""
    count, *shape = np.shape(column) or (0,)
    if count != rows:
        raise ValueError(f"its {name} number {count:,}, where {rows:,} are needed")
    if space.shape is None:  # text
        return
    if [size for size in shape if size != 1] != [size for size in space.shape if size != 1]:
        raise ValueError(f"its {name} have the shape {tuple(shape)}, and not {space.shape}")
    if column.dtype.kind not in "biuf":
        raise ValueError(f"its {name} are not numbers")


def _first(flags: np.ndarray) -> int | None:
    rows = np.flatnonzero(flags.any(axis=tuple(range(1, flags.ndim))))
    return int(rows[0]) if len(rows) else None
