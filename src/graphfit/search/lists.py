"""Each point's list of its lowest-scoring partners, and the pairs that stay off the lists.

While a scan runs, an entry is one integer key: the leading half of the score's bits, and then the
partner. Keys sort as their scores do, so a partner is inserted without a branch, and equal scores
go by index, whatever came first.
"""

from typing import Any, NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.arena import Arena
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import (
    SINGLE_LANES,
    bits_of,
    from_bits,
    inserted,
    lanes_equal,
    load,
    load_row,
    peek,
    splat,
    store,
)
from graphfit.kernels.workers import Workers

PARTNER_BITS, _MAGNITUDE_BITS = 2**32 - 1, 2**63 - 1
_LARGEST = 1e300


class Lowest(NamedTuple):
    """Each point's partners by rising score. Spare places hold -1 and the point's cutoff.

    Scores are rounded down, by a millionth at most.
    """

    partners: Integers  # (n_points, count)
    scores: Floats  # (n_points, count)


class Lists(NamedTuple):
    """The lists of a scan that is under way."""

    keys: Integers  # (n_points, whole strips)
    length: int

    @classmethod
    def below(cls, cutoffs: Floats, length: int, arena: Arena) -> "Lists":
        """Lists with room for so many partners that score below the `cutoffs`."""
        bits = (np.minimum(cutoffs, _LARGEST) + 0.0).view(np.int64)
        return cls.filled(_flipped(bits) & ~PARTNER_BITS, length, arena)

    @classmethod
    def filled(cls, last: Integers, length: int, arena: Arena) -> "Lists":
        """Lists that take only keys below each point's `last`."""
        keys = arena.empty((len(last), -(-length // SINGLE_LANES) * SINGLE_LANES), np.int64)
        keys[:] = last[:, None]
        return cls(keys, length)

    @property
    def last(self) -> Integers:
        """The key that a partner must beat, for each point."""
        return self.keys[:, self.length - 1]

    def thresholds(self) -> Floats:
        """Each point's highest score that could still enter its list."""
        return _flipped(self.last | PARTNER_BITS).view(np.float64)

    def read(self, workers: Workers) -> Lowest:
        """The partners and their scores."""
        shape = len(self.keys), self.length
        found = Lowest(workers.arena.empty(shape, np.int32), workers.arena.empty(shape))
        lists = self.keys, found.partners, found.scores.view(np.int64)
        workers.split(_read, len(self.keys), 2 * self.keys.size, *lists)
        return found


class Excluded(NamedTuple):
    """Pairs to pass over: the sorted partners above ``i`` are ``ends[starts[i]:starts[i + 1]]``."""

    starts: Integers
    ends: Integers  # with a spare vector at the end

    @classmethod
    def of(cls, source: Integers, target: Integers, n_points: int, arena: Arena) -> "Excluded":
        """Sorted pairs with ``source < target``."""
        starts = np.zeros(n_points + 1, np.int64)
        _find_starts(source, starts)
        ends = arena.empty(len(target) + SINGLE_LANES, np.int32)
        ends[: len(target)], ends[len(target) :] = target, 0
        return cls(starts, ends)


def _flipped(bits: Any) -> Any:
    """Turns the bits of floats into integers of the same order, and back."""
    return bits ^ (bits >> 63 & _MAGNITUDE_BITS)


_flipped_one = inlined(_flipped)


@inlined
def is_excluded(excluded: Excluded, i: int, j: int) -> bool:
    """Whether the pair ``i < j`` is to be passed over."""
    place = peek(excluded.starts, i)
    size = peek(excluded.starts, i + 1) - place
    while size > SINGLE_LANES:
        half = size >> 1
        place += half * (peek(excluded.ends, place + half) <= j)
        size -= half
    return lanes_equal(load(excluded.ends, place), splat(np.int32(j))) & ((1 << size) - 1) != 0


@inlined
def offer(lists: Lists, i: int, j: int, score: float) -> float:
    """Insert partner `j` into the list of `i`, and return that list's threshold."""
    _insert(lists, i, _flipped_one(bits_of(score + 0.0)) & ~PARTNER_BITS | j + 1)
    last = peek(lists.keys, i * lists.keys.shape[1] + lists.length - 1)
    return from_bits(_flipped_one(last | PARTNER_BITS))


@inlined
def _insert(lists: Lists, i: int, key: int) -> None:
    keys, at = lists.keys, i * lists.keys.shape[1]
    stop = at + keys.shape[1]
    while at < stop:
        dropped = max(key, peek(keys, at + SINGLE_LANES - 1))
        store(keys, at, inserted(load_row(keys, at), (key,)))
        key, at = dropped, at + SINGLE_LANES


@bare_kernel
def insert_all(lists: Lists, points: Integers, keys: Integers) -> None:
    """Insert each of several keys into the list of its point."""
    for k in range(len(points)):
        _insert(lists, points[k], keys[k])


@bare_kernel
def _find_starts(source: Integers, starts: Integers) -> None:
    for e in range(len(source)):
        store(starts, peek(source, e) + 1, e + 1)
    for i in range(1, len(starts)):
        starts[i] = max(starts[i], starts[i - 1])


@bare_kernel
def _read(first: int, last: int, keys: Integers, partners: Integers, scores: Integers) -> None:
    for i in range(first, last):
        for place in range(partners.shape[1]):
            partners[i, place] = (keys[i, place] & PARTNER_BITS) - 1
            scores[i, place] = _flipped_one(keys[i, place] & ~PARTNER_BITS)
