"""Springs as a material describes them, and their packing for the solver."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from envs.core.lanes import aligned_zeros
from envs.soft.kernel.layout import ALWAYS, Bands, Links, padded


class Band(NamedTuple):
    """Springs from each particle to the one `offset` further on. They are faster than links."""

    offset: int
    length: float
    stiffness: np.ndarray  # for each particle; 0 where it has no such spring
    turn: int = ALWAYS


class LinkSet(NamedTuple):
    """Springs of one stiffness between arbitrary particles. No two springs share a particle."""

    ends: np.ndarray
    length: np.ndarray
    stiffness: float
    turn: int = ALWAYS


def pack_bands(bands: Sequence[Band], count: int) -> Bands:
    bands = [band for band in bands if 0 < band.offset < count]
    stiffness = aligned_zeros(len(bands), padded(count))
    for row, band in zip(stiffness, bands, strict=True):
        row[: count - band.offset] = band.stiffness[: count - band.offset]
    return Bands(
        np.array([band.offset for band in bands], np.int64),
        np.array([band.length for band in bands], np.float32),
        stiffness,
        np.array([band.turn for band in bands], np.int64),
    )


def pack_links(sets: Sequence[LinkSet]) -> Links:
    sizes = [len(each.ends) for each in sets]
    return Links(
        np.concatenate([np.zeros((0, 2)), *(each.ends for each in sets)]).astype(np.uint32, "C"),
        np.concatenate([[], *(each.length for each in sets)]).astype(np.float32),
        np.repeat([each.stiffness for each in sets], sizes).astype(np.float32),
        np.cumsum([0, *sizes], dtype=np.int64),
        np.array([each.turn for each in sets], np.int64),
    )


def disjoint_sets(pairs: np.ndarray) -> list[np.ndarray]:
    """Splits pairs into a few sets, in each of which no particle occurs twice."""
    taken, chosen = [0] * (int(pairs.max(initial=0)) + 1), []  # a bit for each set
    for i, j in pairs.tolist():
        used = taken[i] | taken[j]
        free = ~used & (used + 1)
        taken[i], taken[j] = taken[i] | free, taken[j] | free
        chosen.append(free.bit_length())
    numbers = np.array(chosen)
    return [pairs[numbers == number] for number in np.unique(numbers)]
