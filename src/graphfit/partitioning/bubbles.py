"""The bubble algorithm: level sets grow from all the parts' centres at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.arrays import Floats, Integers
from graphfit.partitioning.bisection import bisect_recursively, by_components, level_order

_MAX_ROUNDS = 10
_LANDMARKS = 4


class Bubbles(NamedTuple):
    """One round of growth: each part's centre, and each vertex's part and steps from its centre.

    A vertex in a component with no centre has an infinite level.
    """

    centres: Integers
    labels: Integers
    levels: Floats


def grow_bubbles(adjacency: sparse.csr_array, weights: Floats, n_parts: int) -> Iterator[Bubbles]:
    """Grow the parts and move their centres to their middles, until the centres repeat."""
    labels = bisect_recursively(adjacency, weights, n_parts, by_components(level_order))
    seen = set()
    for _ in range(_MAX_ROUNDS):
        centres = _middles(adjacency, labels)
        if centres.tobytes() in seen:
            return
        seen.add(centres.tobytes())
        levels, _, nearest = csgraph.dijkstra(
            adjacency, indices=centres, unweighted=True, min_only=True, return_predecessors=True
        )
        labels = labels[np.where(nearest >= 0, nearest, np.arange(len(labels)))]
        yield Bubbles(centres, labels, levels)


def _middles(adjacency: sparse.csr_array, labels: Integers) -> Integers:
    """In each part's largest piece, the vertex nearest to a few far-flung landmarks."""
    inner = adjacency.copy()
    inner.data[np.repeat(labels, np.diff(inner.indptr)) != labels[inner.indices]] = 0
    inner.eliminate_zeros()

    def highest(scores: Floats) -> Integers:
        order = np.lexsort((-scores, labels))
        return order[np.unique(labels[order], return_index=True)[1]]

    def steps_from(vertices: Integers) -> Floats:
        return csgraph.dijkstra(inner, indices=vertices, unweighted=True, min_only=True)

    pieces = csgraph.connected_components(inner, directed=False)[1]
    remoteness = steps_from(highest(np.bincount(pieces)[pieces].astype(np.float64)))
    spread = np.zeros(len(labels))
    for number in range(_LANDMARKS):
        steps = steps_from(highest(np.where(np.isfinite(remoteness), remoteness, -1)))
        remoteness = np.minimum(remoteness, steps) if number else steps
        spread += steps**2
    return highest(-spread)
