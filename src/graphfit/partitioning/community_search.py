"""Finding the communities of a network."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
from scipy import sparse

from graphfit.core.adjacency import check_adjacency
from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.checks import check_choice, check_count, check_positive
from graphfit.core.wording import option
from graphfit.kernels.workers import Workers
from graphfit.partitioning.blocking import dense_blocks
from graphfit.partitioning.modularity import leiden_runs, modularity, numbered_by_size
from graphfit.partitioning.propagation import propagate_labels

CommunityMethod = Literal["modularity", "blocking"]
DEFAULT_DENSITY = 0.4
DEFAULT_MIN_SIZE = 3
_ITERATIONS = 3
# Small graphs get several tries, as one vertex in the wrong place shows in their score.
_MOST_TRIES = 8
_ENTRIES_IN_ALL_TRIES = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Communities:
    """The groups of a graph, numbered from the largest down.

    Attributes
    ----------
    labels : ndarray of shape (n_vertices,)
        Each vertex's community. Blocking leaves -1 outside all of them.
    core : ndarray of shape (n_vertices,)
        False for the vertices that blocking left outside, or added by propagation.
    order : ndarray of shape (n_vertices,)
        ``A[order][:, order]`` has the communities as blocks along its diagonal, each core first.
    sizes : ndarray of shape (n_communities,)
        The number of vertices with each label.
    densities : ndarray of shape (n_communities,)
        The share of each core's pairs of vertices that are edges.
    modularity : float
        At resolution 1. A vertex labelled -1 counts as a community of its own.
    method : {"modularity", "blocking"}
    """

    labels: Integers
    core: Booleans
    order: Integers
    sizes: Integers
    densities: Floats
    modularity: float
    method: CommunityMethod

    def __repr__(self) -> str:
        return (
            f"<Communities: {len(self.sizes)}, holding {self.sizes.sum()} of {len(self.labels)} "
            f"vertices, modularity {self.modularity:.3f}>"
        )


def communities(
    A: Any,
    density: float | None = None,
    *,
    method: CommunityMethod | None = None,
    resolution: float | None = None,
    propagate: bool = False,
    min_size: int | None = None,
) -> Communities:
    """Find the communities of a graph, without being told how many there are.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    density : float, optional
        For blocking: the least ``E / (V (V - 1) / 2)`` of a core with ``V`` vertices and ``E``
        edges; 0.4 by default. Weights shape the similarities, but density counts edges.
    method : {"modularity", "blocking"}, optional
        "modularity" gives every vertex a community, by the Leiden algorithm. "blocking" merges
        vertices with similar neighbours, and keeps the groups that are dense enough as cores. The
        default is "modularity", unless an option for blocking is given.
    resolution : float, optional
        For modularity: above the default of 1 for smaller communities, and below it for larger.
    propagate : bool
        For blocking: whether the other vertices join the communities of their neighbours. A
        component with no core stays at -1.
    min_size : int, optional
        For blocking: the fewest vertices in a core; 3 by default.

    Returns
    -------
    Communities

    Examples
    --------
    >>> A = np.kron(np.eye(2), np.ones((4, 4)))
    >>> A[3, 4] = A[4, 3] = 1
    >>> communities(A)
    <Communities: 2, holding 8 of 8 vertices, modularity 0.423>
    >>> communities(A, density=0.8).labels.tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """
    for_blocking = {"density": density, "min_size": min_size, "propagate": propagate or None}
    given = [name for name, value in for_blocking.items() if value is not None]
    if method is None:
        method = "blocking" if given else "modularity"
    check_choice(option("method"), method, get_args(CommunityMethod))
    unused = given if method == "modularity" else ["resolution"] * (resolution is not None)
    if unused:
        raise ValueError(
            f"{option(unused[0])} does not apply to communities by {method}. Leave it out."
        )
    if method == "modularity":
        resolution = check_positive(option("resolution"), 1 if resolution is None else resolution)
        return _by_modularity(check_adjacency(A), resolution)
    density = DEFAULT_DENSITY if density is None else density
    if not isinstance(density, Real) or not 0 < float(density) <= 1:
        raise ValueError(f"{option('density')} must be a number in (0, 1], not {density!r}.")
    min_size = check_count(option("min_size"), DEFAULT_MIN_SIZE if min_size is None else min_size)
    return _by_blocking(check_adjacency(A), float(density), max(2, min_size), propagate)


def _by_modularity(adjacency: sparse.csr_array, resolution: float) -> Communities:
    n_tries = int(np.clip(_ENTRIES_IN_ALL_TRIES // max(adjacency.nnz, 1), 2, _MOST_TRIES))
    with Workers() as workers:
        tries = leiden_runs(adjacency, [resolution] * n_tries, workers, iterations=_ITERATIONS)
    labels = numbered_by_size(max(tries, key=lambda run: modularity(adjacency, run, resolution)))
    sizes = np.bincount(labels)
    sources, targets = (labels[ends] for ends in adjacency.nonzero())
    inner_entries = np.bincount(sources[sources == targets], minlength=len(sizes))
    return Communities(
        labels,
        np.ones(len(labels), bool),
        np.argsort(labels, kind="stable"),
        sizes,
        inner_entries / np.maximum(sizes * (sizes - 1), 1),
        modularity(adjacency, labels),
        "modularity",
    )


def _by_blocking(
    adjacency: sparse.csr_array, density: float, min_size: int, propagate: bool
) -> Communities:
    leaves, starts, sizes, densities = dense_blocks(adjacency, density, min_size)
    labels: Integers = np.full(len(leaves), -1, np.int32)
    for label, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        labels[leaves[start : start + size]] = label
    core = labels >= 0
    if propagate and len(sizes):
        labels = propagate_labels(adjacency, labels)
    blocks = np.where(labels >= 0, labels, len(sizes))
    order = leaves[np.lexsort((~core[leaves], blocks[leaves]))]
    sizes, score = np.bincount(labels[labels >= 0]), modularity(adjacency, labels)
    return Communities(labels, core, order, sizes, densities, score, "blocking")
