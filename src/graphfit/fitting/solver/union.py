"""Merging new pairs into the candidates, one array at a time, so that few are held twice."""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.fitting.solver.candidates import Pairs
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import peek, store
from graphfit.kernels.workers import Workers

_CHUNK = 4096  # of old pairs. It also takes the new ones that come before the next chunk.
_LAST_KEY = 1 << 62


class Union(NamedTuple):
    """Some old pairs and all new ones, in one order."""

    pairs: Pairs
    origins: Integers  # each pair's index among the old ones or, inverted, among the new

    @classmethod
    def of(cls, old: Pairs, keep: Booleans, new: Pairs, workers: Workers) -> "Union":
        """The `old` pairs to `keep`, and the `new` ones, of which none is old."""
        n_chunks = len(keep) // _CHUNK + 1
        kept, new_starts = np.zeros((2, n_chunks + 1), np.int64)
        workers.split(_count, n_chunks, len(keep), old, keep, new, kept, new_starts)
        starts = np.cumsum(kept) + new_starts
        source, target, origins = (workers.arena.empty(starts[-1], np.int32) for _ in range(3))
        union = cls(Pairs(source, target), origins)
        workers.split(_merge, n_chunks, 8 * len(keep), old, keep, new, new_starts, starts, union)
        return union

    def values(self, old: Floats, new: Floats, workers: Workers) -> Floats:
        """A value for each pair, from those of the old and the new pairs."""
        size, values = len(self.origins), workers.arena.empty(len(self.origins), old.dtype)
        workers.split(_take, size, 2 * size, self.origins, old, new if len(new) else old, values)
        return values


@inlined
def _key(pairs: Pairs, e: int, stop: int) -> int:
    return peek(pairs.source, e) << 32 | peek(pairs.target, e) if e < stop else _LAST_KEY


@bare_kernel
def _count(
    first: int, last: int, old: Pairs, keep: Booleans, new: Pairs, kept: Integers, starts: Integers
) -> None:
    for chunk in range(first, last):
        stop, count = min((chunk + 1) * _CHUNK, len(keep)), 0
        for e in range(chunk * _CHUNK, stop):
            count += peek(keep, e)
        key, low, high = _key(old, (chunk + 1) * _CHUNK, len(keep)), 0, len(new.source)
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if _key(new, middle, high) < key else (low, middle)
        store(kept, chunk + 1, count)
        store(starts, chunk + 1, low)


@bare_kernel
def _merge(
    first: int,
    last: int,
    old: Pairs,
    keep: Booleans,
    new: Pairs,
    new_starts: Integers,
    starts: Integers,
    union: Union,
) -> None:
    """An old pair that is not kept is placed too, and overwritten. That saves a branch."""
    e, f, place = first * _CHUNK, peek(new_starts, first), peek(starts, first)
    waiting = _key(new, f, len(new.source))
    while place < peek(starts, last):
        key = _key(old, e, len(keep))
        if key < waiting:
            origin, is_kept, e = e, peek(keep, e), e + 1
        else:
            key, origin, is_kept, f = waiting, ~f, True, f + 1
            waiting = _key(new, f, len(new.source))
        store(union.pairs.source, place, key >> 32)
        store(union.pairs.target, place, key)
        store(union.origins, place, origin)
        place += is_kept


@bare_kernel
def _take(
    first: int, last: int, origins: Integers, old: Floats, new: Floats, values: Floats
) -> None:
    for place in range(first, last):
        origin = peek(origins, place)
        earlier, later = peek(old, max(origin, 0)), peek(new, max(~origin, 0))
        store(values, place, earlier if origin >= 0 else later)
