"""Refuses a buffer that memory cannot hold, at the start of a training and not hours into it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import psutil

from agents.control.images import parts_of
from envs.core.errors import UserError


@contextmanager
def allocating_buffers() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # SB3 counts the whole buffer. `check_room` counts the part that will be filled.
            warnings.filterwarnings("ignore", "This system does not have apparently enough memory")
            yield
    except MemoryError as error:
        raise UserError(
            f"The agent's buffer does not fit in memory ({error}). Lower buffer_size or rollout "
            "with --agent-kwargs, or use smaller images."
        ) from None


def check_room(model: Any, steps: int) -> None:
    """Refuses a buffer that will outgrow the free memory. It takes memory only as it fills."""
    if buffer := getattr(model, "replay_buffer", None):
        kind, setting, most = "replay", "buffer_size", buffer.buffer_size * model.n_envs
        share = min(steps / most, 1)
    else:
        buffer, kind, setting, most = model.rollout_buffer, "rollout", "rollout", model.n_steps
        share = 2  # it is always filled, and is copied for each update
    columns = (part for value in vars(buffer).values() for part in parts_of(value).values())
    whole = sum(column.nbytes for column in columns if isinstance(column, np.ndarray))
    if whole * share > (free := psutil.virtual_memory().available + psutil.swap_memory().free):
        fitting = int(most * free / whole / max(share, 1))
        raise UserError(
            f"The {kind} buffer will need {whole * share / 1e9:,.1f} GB of memory, and "
            f"{free / 1e9:,.1f} GB is free. Give --agent-kwargs a {setting} well below "
            f"{fitting:,}, or use smaller images."
        )
