"""The pairs of vertices whose columns of the adjacency are most alike."""

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.graph import Edges
from graphfit.kernels.jit import bare_kernel

# A vertex of degree d makes d * d pairs. Past this many in all, the largest count as hubs.
_PAIR_BUDGET = 200_000_000
_PAIR_BUDGET_PER_ENTRY = 200
# A hub pairs each of its neighbours with only the next few.
_HUB_WINDOW = 16
# Cosines that are equal but for rounding must tie.
_DIGITS = 1e12


def most_similar_pairs(adjacency: sparse.csr_array, count: int) -> Edges:
    """The `count` pairs with the largest positive cosines, largest first, in linear memory.

    Every cosine is exact. A pair whose only common neighbours are hubs may be missed. Of
    several parallel columns the last stands for all, and each other one is in a single pair, or
    the leaves of one star would use up the count.
    """
    n = adjacency.shape[0]
    degrees = np.diff(adjacency.indptr).astype(np.int64)
    owners = np.repeat(np.arange(n), degrees)
    scaled = adjacency.data / adjacency.max(axis=1).toarray().ravel()[owners]
    unit = scaled / np.sqrt(np.bincount(owners, scaled**2, n))[owners]
    # By symmetry, the entries in order of column are the mirror images of those in order of row.
    mirrors = np.argsort(adjacency.indices, kind="stable")
    is_hub = degrees > _largest_plain_degree(degrees)
    at_hubs = np.flatnonzero(is_hub[adjacency.indices])
    hubs = (np.searchsorted(at_hubs, adjacency.indptr), adjacency.indices[at_hubs], unit[at_hubs])
    graph = (adjacency.indptr, adjacency.indices, unit, unit[mirrors], mirrors, is_hub)
    scratch = (np.zeros(n), np.zeros(n), np.full(n, -1), np.empty(n, np.int64), np.zeros(n, bool))

    room = 2 * count + n
    found = (np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room))
    v, filled, floor = n - 1, 0, 0.0
    while v >= 0:
        v, filled = _collect(graph, hubs, scratch, found, v, filled, floor)
        best = np.argsort(-found[2][:filled], kind="stable")[:count]
        filled = len(best)
        for column in found:
            column[:filled] = column[best]
        floor = found[2][filled - 1] if 0 < filled == count else 0.0
    return Edges(found[0][:filled], found[1][:filled], found[2][:filled])


def _largest_plain_degree(degrees: Integers) -> int:
    ascending = np.sort(degrees)
    budget = max(_PAIR_BUDGET, _PAIR_BUDGET_PER_ENTRY * ascending.sum())
    affordable = np.searchsorted(np.cumsum(ascending**2), budget, side="right")
    return int(ascending[-1] if affordable == len(degrees) else ascending[affordable] - 1)


@bare_kernel
def _collect(
    graph: tuple[Integers, Integers, Floats, Floats, Integers, Booleans],
    hubs: tuple[Integers, Integers, Floats],
    scratch: tuple[Floats, Floats, Integers, Integers, Booleans],
    found: tuple[Integers, Integers, Floats],
    v: int,
    filled: int,
    floor: float,
) -> tuple[int, int]:
    """Append the pairs ``v < w`` above `floor`, going down from `v` while a whole row fits."""
    indptr, indices, unit, mirrored_unit, mirrors, is_hub = graph
    hub_starts, hub_indices, hub_unit = hubs
    sums, own_hubs, seen_by, partners, is_twin = scratch
    sources, targets, cosines = found
    n = len(sums)
    while v >= 0 and filled + n <= len(cosines):
        n_partners, row_start = 0, filled
        for entry in range(indptr[v], indptr[v + 1]):
            u, start = indices[entry], mirrors[entry] + 1
            stop = min(indptr[u + 1], start + _HUB_WINDOW) if is_hub[u] else indptr[u + 1]
            factor = 0.0 if is_hub[u] else unit[entry]
            own_hubs[u] = unit[entry]
            for other in range(start, stop):
                w = indices[other]
                if seen_by[w] != v:
                    seen_by[w], sums[w], partners[n_partners] = v, 0.0, w
                    n_partners += 1
                sums[w] += factor * mirrored_unit[other]
        for i in range(n_partners):
            w = partners[i]
            cosine = sums[w]
            for entry in range(hub_starts[w], hub_starts[w + 1]):
                cosine += hub_unit[entry] * own_hubs[hub_indices[entry]]
            cosine = np.rint(cosine * _DIGITS) / _DIGITS
            if cosine >= 1:
                is_twin[v], filled = True, row_start
            if is_twin[v] or (cosine > floor and not is_twin[w]):
                sources[filled], targets[filled], cosines[filled] = v, w, cosine
                filled += 1
            if is_twin[v]:
                break
        for entry in range(indptr[v], indptr[v + 1]):
            own_hubs[indices[entry]] = 0.0
        v -= 1
    return v, filled
