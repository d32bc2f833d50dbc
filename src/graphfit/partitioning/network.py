"""The weighted graph in the form that the partitioning kernels take."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel

_EDGE_WEIGHT_TOTAL = 2**52


class Network(NamedTuple):
    """CSR arrays. Edge weights are int64, so that running sums of them stay exact.

    Indices are unsigned, which spares the kernels a test for negative ones at every use.
    """

    indptr: Integers
    indices: Integers
    edge_weights: Integers
    vertex_weights: Floats

    @property
    def n_vertices(self) -> int:
        """The number of vertices."""
        return len(self.vertex_weights)

    @property
    def size(self) -> int:
        """The steps in one pass over the graph."""
        return self.n_vertices + len(self.indices)


class Capacity(NamedTuple):
    """How many parts there are, and the most that one may weigh."""

    n_parts: int
    limit: float


def as_network(adjacency: sparse.csr_array, vertex_weights: Floats) -> Network:
    """The network of a checked adjacency."""
    edge_weights = whole_weights(adjacency.data, _EDGE_WEIGHT_TOTAL)
    indptr, indices = adjacency.indptr.view(np.uint32), adjacency.indices.view(np.uint32)
    return Network(indptr, indices, edge_weights, vertex_weights)


def whole_weights(weights: Floats | Integers, total: int) -> Integers:
    """Positive integers, in proportion to `weights`, that sum to about `total` or less."""
    if not len(weights) or weights.min() == weights.max():
        return np.ones(len(weights), dtype=np.int64)
    if weights.sum(dtype=np.float64) <= total and weights.all() and not (weights % 1).any():
        return weights.astype(np.int64)
    shares = weights / weights.max()
    return np.maximum(np.rint(shares * (total / shares.sum())), 1).astype(np.int64)


def part_weights(vertex_weights: Floats, labels: Integers, n_parts: int) -> Floats:
    """The total vertex weight of each part."""
    return np.bincount(labels, vertex_weights, n_parts).astype(np.float64, copy=False)


@bare_kernel
def cut_of(network: Network, labels: Integers) -> int:
    """The weight of the edges between parts."""
    indptr, indices, edge_weights, _ = network
    total = 0
    for v in range(len(labels)):
        for entry in range(indptr[v], indptr[v + 1]):
            total += edge_weights[entry] * (labels[indices[entry]] != labels[v])
    return total // 2
