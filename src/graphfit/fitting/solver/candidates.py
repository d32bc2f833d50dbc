"""The pairs that may carry weight, a small and changing subset of all pairs."""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Booleans, Floats, Integers, Reals
from graphfit.fitting.solver.room import Room
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import SINGLE_LANES, peek, store
from graphfit.kernels.workers import Workers
from graphfit.search.layout import AHEAD, difference_product, line_lanes, prefetch_row
from graphfit.search.lists import Excluded

TwoValues = tuple[Floats, Floats]


class Pairs(NamedTuple):
    """Distinct pairs with ``source < target``, sorted, as int32."""

    source: Integers
    target: Integers

    @classmethod
    def between(cls, first: Integers, second: Integers) -> "Pairs":
        """The pairs ``{first[k], second[k]}``, each once."""
        return cls._of_keys(
            np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
        )

    @classmethod
    def listed(cls, partners: Integers) -> "Pairs":
        """Each point with its row of `partners`, in which -1 stands for none."""
        keys = np.empty(partners.size, np.int64)
        return cls._of_keys(keys[: _list_keys(partners, keys)])

    @classmethod
    def _of_keys(cls, keys: Integers) -> "Pairs":
        keys.sort()
        source, target = np.empty((2, len(keys)), np.int32)
        count = _split_keys(keys, source, target)
        return cls(source[:count], target[:count])

    def excluded(self, n_points: int) -> Excluded:
        """These pairs, in the form in which a search passes over them."""
        return Excluded.of(*self, n_points)


@bare_kernel
def _list_keys(partners: Integers, keys: Integers) -> int:
    count = 0
    for i in range(len(partners)):
        for place in range(i * partners.shape[1], (i + 1) * partners.shape[1]):
            j = peek(partners, place)
            store(keys, count, min(i, j) << 32 | max(i, j))
            count += j >= 0
    return count


@bare_kernel
def _split_keys(keys: Integers, source: Integers, target: Integers) -> int:
    """Leave out the repeats, and return how many are left."""
    count, last = 0, -1
    for k in range(len(keys)):
        key = peek(keys, k)
        store(source, count, key >> 32)
        store(target, count, key)
        count, last = count + (key != last), key
    return count


def pair_products(first: Reals, second: Reals, pairs: Pairs, workers: Workers) -> Floats:
    """``(first[i] - first[j]) @ (second[i] - second[j])`` for each pair."""
    products = np.empty(len(pairs.source))
    work = len(products) * (first.shape[1] + 4)
    workers.split(_multiply_pairs, len(products), work, first, second, pairs, products)
    return products


@bare_kernel
def _multiply_pairs(
    start: int, stop: int, first: Reals, second: Reals, pairs: Pairs, products: Floats
) -> None:
    for e in range(start, stop):
        i, j = peek(pairs.source, e), peek(pairs.target, e)
        if first.shape[1] > line_lanes(first):
            soon = peek(pairs.target, min(e + AHEAD, stop - 1))
            prefetch_row(first, soon)
            prefetch_row(second, soon)
        store(products, e, difference_product(first, second, i, j))


class Candidates(NamedTuple):
    """Pairs with their squared lengths and weights."""

    source: Integers
    target: Integers
    lengths: Floats
    weights: Floats
    previous: Floats  # the weights before the last step of momentum

    @property
    def pairs(self) -> Pairs:
        """The ends alone."""
        return Pairs(self.source, self.target)

    def within(self, slack: Floats, most: float, workers: Workers) -> Booleans:
        """Those with at most so much slack, or on the move."""
        chosen = np.empty(len(slack), np.uint8)
        workers.split(_choose, len(slack), 4 * len(slack), self, slack, most, chosen)
        return chosen.view(bool)

    def merged(
        self,
        keep: Booleans,
        values: TwoValues,
        new: "Candidates",
        new_values: TwoValues,
        room: Room,
        workers: Workers,
    ) -> tuple["Candidates", Floats, Floats]:
        """The candidates to `keep` and the `new` ones in one order, and two values of each."""
        kept = np.flatnonzero(keep)
        *arrays, first, second = room.take(len(kept) + len(new.source), 2, 5)
        merged = Candidates(*arrays)
        sides = self, values, kept, new, new_values
        workers.split(_merge, len(new.source) + 1, 8 * len(first), *sides, merged, (first, second))
        return merged, first, second


@bare_kernel
def _choose(
    first: int, last: int, candidates: Candidates, slack: Floats, most: float, chosen: Integers
) -> None:
    for e in range(first, last):
        is_moving = (peek(candidates.weights, e) > 0) | (peek(candidates.previous, e) > 0)
        store(chosen, e, is_moving | (peek(slack, e) <= most))


@inlined
def _key(candidates: Candidates, e: int) -> int:
    return peek(candidates.source, e) << 32 | peek(candidates.target, e)


@inlined
def _copy(
    origin: Candidates, values: TwoValues, e: int, merged: Candidates, into: TwoValues, place: int
) -> None:
    store(merged.source, place, peek(origin.source, e))
    store(merged.target, place, peek(origin.target, e))
    store(merged.lengths, place, peek(origin.lengths, e))
    store(merged.weights, place, peek(origin.weights, e))
    store(merged.previous, place, peek(origin.previous, e))
    store(into[0], place, peek(values[0], e))
    store(into[1], place, peek(values[1], e))


@bare_kernel
def _merge(
    first: int,
    last: int,
    old: Candidates,
    old_values: TwoValues,
    kept: Integers,
    new: Candidates,
    new_values: TwoValues,
    merged: Candidates,
    values: TwoValues,
) -> None:
    """Place a range of the new candidates, each after the old ones that come just before it."""
    k, n_new, after = 0, len(new.source), len(kept) if first else 0
    while k < after:  # bisect, past the old ones that come before this range
        middle = (k + after) >> 1
        if _key(old, peek(kept, middle)) < _key(new, first - 1):
            k = middle + 1
        else:
            after = middle
    for f in range(first, last):
        key = _key(new, f) if f < n_new else 1 << 62
        while k < len(kept) and _key(old, peek(kept, k)) < key:
            _copy(old, old_values, peek(kept, k), merged, values, k + f)
            k += 1
        if f < n_new:
            _copy(new, new_values, f, merged, values, k + f)


class Incidence(NamedTuple):
    """Each point's candidates: point ``i`` has the places ``starts[i]:starts[i + 1]``."""

    starts: Integers
    others: Integers  # the far end, rising; with a spare vector after the last
    edges: Integers  # the index among the candidates

    @classmethod
    def of(cls, pairs: Pairs, n_points: int, chosen: Booleans | None = None) -> "Incidence":
        """List the `chosen` pairs, or all, under both of their ends."""
        picks = np.arange(len(pairs.source)) if chosen is None else np.flatnonzero(chosen)
        starts, edges = np.zeros(n_points + 2, np.int64), np.empty(2 * len(picks), np.int32)
        others = np.empty(len(edges) + SINGLE_LANES, np.int32)
        others[len(edges) :] = 0
        _list_both_ends(pairs, picks, starts, others, edges)
        return cls(starts[:-1], others, edges)


@bare_kernel
def _list_both_ends(
    pairs: Pairs, picks: Integers, starts: Integers, others: Integers, edges: Integers
) -> None:
    for e in picks:
        for end in (peek(pairs.source, e), peek(pairs.target, e)):
            store(starts, end + 2, peek(starts, end + 2) + 1)
    for i in range(2, len(starts)):
        starts[i] += starts[i - 1]
    for e in picks:
        i, j = peek(pairs.source, e), peek(pairs.target, e)
        one, other = peek(starts, i + 1), peek(starts, j + 1)
        store(others, one, j)
        store(others, other, i)
        store(edges, one, e)
        store(edges, other, e)
        store(starts, i + 1, one + 1)
        store(starts, j + 1, other + 1)
