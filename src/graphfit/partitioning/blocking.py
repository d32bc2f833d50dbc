"""Communities as the dense blocks of the adjacency, after Chen and Saad."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from graphfit.core.adjacency import check_adjacency
from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.checks import check_count
from graphfit.kernels.jit import bare_kernel
from graphfit.partitioning.propagation import propagate_labels
from graphfit.partitioning.similarity import most_similar_pairs


@dataclass(frozen=True, eq=False, repr=False)
class Communities:
    """The dense groups of a graph, numbered from the largest core down.

    Attributes
    ----------
    labels : ndarray of shape (n_vertices,)
        Each vertex's community, or -1 outside all of them.
    core : ndarray of shape (n_vertices,)
        Whether a vertex is in a dense block, as opposed to outside or added by propagation.
    order : ndarray of shape (n_vertices,)
        ``A[order][:, order]`` has the communities as blocks along its diagonal, each core first.
    sizes : ndarray of shape (n_communities,)
        The number of vertices with each label.
    densities : ndarray of shape (n_communities,)
        The share of each core's pairs of vertices that are edges.
    """

    labels: Integers
    core: Booleans
    order: Integers
    sizes: Integers
    densities: Floats

    def __repr__(self) -> str:
        return (
            f"<Communities: {len(self.sizes)}, holding {self.sizes.sum()} of {len(self.labels)} "
            "vertices>"
        )


def communities(
    A: Any, density: float = 0.4, *, propagate: bool = False, min_size: int = 3
) -> Communities:
    """Find the dense groups of a graph, without being told how many there are.

    Vertices with similar neighbours are merged by single linkage, and each highest group of that
    hierarchy that is dense enough is a community's core.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    density : float
        The least ``E / (V (V - 1) / 2)`` of a core with ``V`` vertices and ``E`` edges. Weights
        shape the similarities, but density counts edges.
    propagate : bool
        Whether the other vertices join the communities of their neighbours. A component with no
        core stays at -1.
    min_size : int
        The fewest vertices in a core.

    Returns
    -------
    Communities

    Examples
    --------
    >>> A = np.kron(np.eye(2), np.ones((4, 4)))
    >>> A[3, 4] = A[4, 3] = 1
    >>> communities(A, density=0.8).labels.tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """
    if not isinstance(density, Real) or not 0 < float(density) <= 1:
        raise ValueError(f"density must be a number in (0, 1], not {density!r}.")
    min_size = max(2, check_count("min_size", min_size))
    adjacency = check_adjacency(A)
    leaves, starts, sizes, densities = _dense_blocks(adjacency, float(density), min_size)
    labels = np.full(len(leaves), -1, np.int32)
    for label, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        labels[leaves[start : start + size]] = label
    core = labels >= 0
    if propagate and len(sizes):
        labels = propagate_labels(adjacency, labels)
    blocks = np.where(labels >= 0, labels, len(sizes))
    order = leaves[np.lexsort((~core[leaves], blocks[leaves]))]
    return Communities(labels, core, order, np.bincount(labels[labels >= 0]), densities)


def _dense_blocks(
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
