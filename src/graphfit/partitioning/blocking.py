"""Communities as the dense blocks of the adjacency, after Chen and Saad."""

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel
from graphfit.partitioning.similarity import most_similar_pairs


def dense_blocks(
    adjacency: sparse.csr_array, density: float, min_size: int
) -> tuple[Integers, Integers, Integers, Floats]:
    """The hierarchy's leaves in order, and each highest dense node's start, size and density."""
    n = adjacency.shape[0]
    pairs = most_similar_pairs(adjacency, adjacency.nnz)
    head, last, following = np.arange(n), np.arange(n), np.full(n, -1)
    nodes = np.zeros((n, 3), np.int64)
    lists = (head, last, following, np.ones(n, np.int64), np.zeros(n, np.int64))
    n_nodes = _link(adjacency.indptr, adjacency.indices, pairs, lists, np.full(n, -1), nodes)
    leaves = np.empty(n, np.intp)
    _walk(head, following, leaves)
    firsts, sizes, n_edges = nodes[:n_nodes].T
    densities = n_edges / np.maximum(sizes * (sizes - 1) / 2, 1)
    starts = np.argsort(leaves)[firsts]
    dense = np.flatnonzero((densities >= density) & (sizes >= min_size))
    # Nodes are nested ranges of the leaves, so the highest ones reach past all that start earlier.
    dense = dense[np.lexsort((-sizes[dense], starts[dense]))]
    reach = np.maximum.accumulate(starts[dense] + sizes[dense])
    highest = dense[np.diff(reach, prepend=0) > 0]
    highest = highest[np.argsort(-sizes[highest], kind="stable")]
    return leaves, starts[highest], sizes[highest], densities[highest]


@bare_kernel
def _link(
    indptr: Integers,
    indices: Integers,
    pairs: tuple[Integers, Integers, Floats],
    lists: tuple[Integers, Integers, Integers, Integers, Integers],
    newest_node: Integers,
    nodes: Integers,
) -> int:
    """Single linkage. Each group is a linked list, and each node is (head, size, edges).

    Only the smaller group of a merge is visited, so counting all edges takes O(m log n).
    """
    sources, targets, cosines = pairs
    head, last, following, size, n_edges = lists
    n_nodes = first_tied_node = 0
    for i in range(len(cosines)):
        if i and cosines[i] != cosines[i - 1]:
            first_tied_node = n_nodes
        large, small = head[sources[i]], head[targets[i]]
        if large == small:
            continue
        if size[large] < size[small]:
            large, small = small, large
        v = small
        while v >= 0:
            for entry in range(indptr[v], indptr[v + 1]):
                n_edges[large] += head[indices[entry]] == large
            v = following[v]
        v = small
        while v >= 0:
            head[v], v = large, following[v]
        following[last[large]], last[large] = small, last[small]
        size[large] += size[small]
        n_edges[large] += n_edges[small]
        # Merges at one cosine make a single node, or the numbering of the vertices would matter.
        for child in (newest_node[large], newest_node[small]):
            if child >= first_tied_node:
                nodes[child, 1] = 0
        nodes[n_nodes, 0], nodes[n_nodes, 1], nodes[n_nodes, 2] = large, size[large], n_edges[large]
        newest_node[large] = n_nodes
        n_nodes += 1
    return n_nodes


@bare_kernel
def _walk(head: Integers, following: Integers, leaves: Integers) -> None:
    count = 0
    for first in range(len(head)):
        v = first if head[first] == first else -1
        while v >= 0:
            leaves[count], v = v, following[v]
            count += 1
