"""Each point's list of its lowest-scoring partners, and the pairs that stay off the lists."""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import peek, store


class Lowest(NamedTuple):
    """Each point's partners by rising score. Spare places hold -1 and the point's cutoff."""

    partners: Integers  # (n_points, count)
    scores: Floats  # (n_points, count)

    @classmethod
    def empty(cls, cutoffs: Floats, count: int) -> "Lowest":
        """Lists with room for `count` partners that score below the `cutoffs`."""
        partners = np.full((len(cutoffs), count), -1, np.int32)
        return cls(partners, np.repeat(cutoffs[:, None], count, axis=1))


class Excluded(NamedTuple):
    """Pairs to pass over: the sorted partners above ``i`` are ``ends[starts[i]:starts[i + 1]]``."""

    starts: Integers
    ends: Integers


@inlined
def is_excluded(excluded: Excluded, i: int, j: int) -> bool:
    """Whether the pair ``i < j`` is to be passed over."""
    place = peek(excluded.starts, i)
    size = peek(excluded.starts, i + 1) - place
    while size > 1:
        half = size >> 1
        place += half * (peek(excluded.ends, place + half) <= j)
        size -= half
    return size == 1 and peek(excluded.ends, place) == j


@inlined
def offer(found: Lowest, i: int, j: int, score: float) -> None:
    """Insert partner `j` into the list of `i`. Equal scores go by index, whatever came first."""
    partners, scores = found
    start = i * scores.shape[1]
    place = last = start + scores.shape[1]
    while place > start:
        other = peek(scores, place - 1)
        if score > other or (score == other and j > peek(partners, place - 1)):
            break
        if place < last:
            store(scores, place, other)
            store(partners, place, peek(partners, place - 1))
        place -= 1
    if place < last:
        store(scores, place, score)
        store(partners, place, j)


@bare_kernel
def offer_all(found: Lowest, points: Integers, partners: Integers, scores: Floats) -> None:
    """`offer` each of several partners to its point."""
    for k in range(len(points)):
        offer(found, points[k], partners[k], scores[k])
