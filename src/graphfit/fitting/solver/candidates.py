"""The pairs that may carry weight, a small and changing subset of all pairs."""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Booleans, Floats, Integers, Reals
from graphfit.kernels.arena import Arena
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import peek, prefetch, store
from graphfit.kernels.workers import Workers
from graphfit.search.layout import AHEAD, difference_product, line_lanes, prefetch_row
from graphfit.search.lists import Excluded

FAR_AHEAD = 16  # the pairs by which a quick loop fetches early


class Pairs(NamedTuple):
    """Distinct pairs with ``source < target``, sorted, as int32."""

    source: Integers
    target: Integers

    @classmethod
    def between(cls, first: Integers, second: Integers, arena: Arena) -> "Pairs":
        """The pairs ``{first[k], second[k]}``, each once."""
        keys = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
        return cls._of_keys(keys, arena)

    @classmethod
    def listed(cls, partners: Integers, arena: Arena) -> "Pairs":
        """Each point with its row of `partners`, in which -1 stands for none."""
        keys = arena.empty(partners.size, np.int64)
        return cls._of_keys(keys[: _list_keys(partners, keys)], arena)

    @classmethod
    def _of_keys(cls, keys: Integers, arena: Arena) -> "Pairs":
        keys.sort()
        source, target = arena.empty(2 * len(keys), np.int32).reshape(2, -1)
        count = _split_keys(keys, source, target)
        return cls(source[:count], target[:count])

    def excluded(self, n_points: int, arena: Arena) -> Excluded:
        """These pairs, in the form in which a search passes over them."""
        return Excluded.of(*self, n_points, arena)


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


def pair_products(
    first: Reals, second: Reals, pairs: Pairs, workers: Workers, base: Floats | None = None
) -> Floats:
    """``(first[i] - first[j]) @ (second[i] - second[j])`` for each pair, plus any `base`.

    The result has the precision of the `base`, or else at least that of the rows.
    """
    base = np.empty(0, np.promote_types(first.dtype, np.float32)) if base is None else base
    products = workers.arena.empty(len(pairs.source), base.dtype)
    work = len(products) * (first.shape[1] + 4)
    workers.split(_multiply_pairs, len(products), work, first, second, pairs, base, products)
    return products


@bare_kernel
def _multiply_pairs(
    start: int, stop: int, first: Reals, second: Reals, pairs: Pairs, base: Floats, products: Floats
) -> None:
    for e in range(start, stop):
        i, j = peek(pairs.source, e), peek(pairs.target, e)
        if first.shape[1] > line_lanes(first):
            soon = peek(pairs.target, min(e + AHEAD, stop - 1))
            prefetch_row(first, soon)
            prefetch_row(second, soon)
        else:
            soon = peek(pairs.target, min(e + FAR_AHEAD, stop - 1))
            prefetch(first, soon * first.shape[1])
            prefetch(second, soon * first.shape[1])
        product = difference_product(first, second, i, j)
        store(products, e, product + (peek(base, e) if len(base) else 0.0))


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
        chosen = workers.arena.empty(len(slack), np.uint8)
        workers.split(_choose, len(slack), 4 * len(slack), self, slack, most, chosen)
        return chosen.view(bool)


@bare_kernel
def _choose(
    first: int, last: int, candidates: Candidates, slack: Floats, most: float, chosen: Integers
) -> None:
    for e in range(first, last):
        is_moving = (peek(candidates.weights, e) > 0) | (peek(candidates.previous, e) > 0)
        store(chosen, e, is_moving | (peek(slack, e) <= most))
