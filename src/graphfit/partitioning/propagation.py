"""Spreading communities from their cores to the other vertices."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel

_MAX_SWEEPS = 30
# At 0 one community can swallow the rest, and at 1 (modularity) a tiny core can split a large one.
_CHANCE_SHARE = 0.5


def propagate_labels(adjacency: sparse.csr_array, labels: Integers) -> Integers:
    """Give each vertex labelled -1 the label that its neighbours favour, nearest to a core first.

    A label's vote is the weight of the edges to it, less a share of what it would get by chance.
    """
    cores = np.flatnonzero(labels >= 0)
    steps = csgraph.dijkstra(adjacency, indices=cores, unweighted=True, min_only=True)
    free = np.flatnonzero((steps > 0) & np.isfinite(steps))
    free = free[np.argsort(steps[free], kind="stable")]
    degrees = adjacency.sum(axis=1)
    shares = degrees / degrees.sum()
    volumes = np.bincount(labels[cores], shares[cores]).astype(np.float64)
    labels, votes = labels.copy(), np.zeros(len(volumes))
    graph = (adjacency.indptr, adjacency.indices, adjacency.data, _CHANCE_SHARE * degrees, shares)
    for _ in range(_MAX_SWEEPS):
        if not _vote(graph, free, labels, volumes, votes):
            break
    return labels


@bare_kernel
def _vote(
    graph: tuple[Integers, Integers, Floats, Floats, Floats],
    free: Integers,
    labels: Integers,
    volumes: Floats,
    votes: Floats,
) -> bool:
    indptr, indices, weights, penalties, shares = graph
    changed = False
    for v in free:
        best, best_score = labels[v], -np.inf
        if best >= 0:
            volumes[best] -= shares[v]
        for entry in range(indptr[v], indptr[v + 1]):
            if labels[indices[entry]] >= 0:
                votes[labels[indices[entry]]] += weights[entry]
        for entry in range(indptr[v], indptr[v + 1]):
            label = labels[indices[entry]]
            if label >= 0 and votes[label] > 0:
                score, votes[label] = votes[label] - penalties[v] * volumes[label], 0.0
                if score > best_score:
                    best, best_score = label, score
        changed |= best != labels[v]
        labels[v] = best
        volumes[best] += shares[v]
    return changed
