"""The pairs that may carry weight, a small and changing subset of all pairs."""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.jit import bare_kernel


class Pairs(NamedTuple):
    """Distinct pairs with ``source < target``, sorted, as int32."""

    source: Integers
    target: Integers

    @classmethod
    def between(cls, first: Integers, second: Integers) -> "Pairs":
        """The pairs ``{first[k], second[k]}``, each once."""
        keys = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return cls((keys >> 32).astype(np.int32), keys.astype(np.int32))

    @classmethod
    def listed(cls, partners: Integers, wanted: Booleans) -> "Pairs":
        """Each point with the wanted places of its row of `partners`."""
        places = np.flatnonzero(wanted)
        return cls.between(places // partners.shape[1], partners.ravel()[places])

    def starts(self, n_points: int) -> Integers:
        """Where each point's run of `source` begins, and where the last one ends."""
        starts = np.zeros(n_points + 1, np.int64)
        np.cumsum(np.bincount(self.source, minlength=n_points), out=starts[1:])
        return starts


class Candidates(NamedTuple):
    """Pairs with their squared lengths and weights."""

    source: Integers
    target: Integers
    lengths: Floats
    weights: Floats

    @classmethod
    def empty(cls, size: int) -> "Candidates":
        """Room for `size` candidates."""
        return cls(np.empty(size, np.int32), np.empty(size, np.int32), *np.empty((2, size)))

    @property
    def pairs(self) -> Pairs:
        """The ends alone."""
        return Pairs(self.source, self.target)

    def renewed(self, keep: Booleans, new: Pairs, lengths: Floats) -> "Candidates":
        """The candidates to `keep`, and `new` pairs at weight zero."""
        merged = Candidates.empty(int(np.count_nonzero(keep)) + len(lengths))
        _merge(self, keep, new, lengths, merged)
        return merged


@bare_kernel
def _merge(
    old: Candidates, keep: Booleans, new: Pairs, lengths: Floats, merged: Candidates
) -> None:
    e = f = 0
    for place in range(len(merged.source)):
        while e < len(keep) and not keep[e]:
            e += 1
        if f == len(lengths) or (
            e < len(keep)
            and (old.source[e] << 32 | old.target[e]) < (new.source[f] << 32 | new.target[f])
        ):
            merged.source[place], merged.target[place] = old.source[e], old.target[e]
            merged.lengths[place], merged.weights[place] = old.lengths[e], old.weights[e]
            e += 1
        else:
            merged.source[place], merged.target[place] = new.source[f], new.target[f]
            merged.lengths[place], merged.weights[place] = lengths[f], 0.0
            f += 1


class Incidence(NamedTuple):
    """Each point's candidates: point ``i`` has the places ``starts[i]:starts[i + 1]``."""

    starts: Integers
    others: Integers  # the far end
    edges: Integers  # the index among the candidates

    @classmethod
    def of(cls, pairs: Pairs, chosen: Booleans, n_points: int) -> "Incidence":
        """List the `chosen` pairs under both of their ends."""
        others, edges = np.empty((2, 2 * int(np.count_nonzero(chosen))), np.int32)
        starts = np.zeros(n_points + 2, np.int64)
        _list_both_ends(pairs, chosen, starts, others, edges)
        return cls(starts[:-1], others, edges)


@bare_kernel
def _list_both_ends(
    pairs: Pairs, chosen: Booleans, starts: Integers, others: Integers, edges: Integers
) -> None:
    for e in range(len(chosen)):
        starts[pairs.source[e] + 2] += chosen[e]
        starts[pairs.target[e] + 2] += chosen[e]
    for i in range(2, len(starts)):
        starts[i] += starts[i - 1]
    for e in range(len(chosen)):
        if chosen[e]:
            i, j = pairs.source[e], pairs.target[e]
            others[starts[i + 1]], edges[starts[i + 1]] = j, e
            others[starts[j + 1]], edges[starts[j + 1]] = i, e
            starts[i + 1] += 1
            starts[j + 1] += 1
