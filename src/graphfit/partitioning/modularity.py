"""Partitions of high modularity, by the Leiden algorithm of Traag, Waltman and van Eck."""

from collections.abc import Sequence

import graspologic_native
import numpy as np
from scipy import sparse

from graphfit.core.arrays import Integers
from graphfit.kernels.workers import Workers


def leiden(
    adjacency: sparse.csr_array, resolution: float = 1.0, seed: int = 0, iterations: int = 1
) -> Integers:
    """Each vertex's community, numbered from 0. A vertex with no edge is alone in its own."""
    n = adjacency.shape[0]
    if not adjacency.nnz:
        return np.arange(n)
    # The library's randomness is in units of weight.
    weights = adjacency.data / adjacency.data.max()
    _, found = graspologic_native.leiden_csr(
        adjacency.indptr.astype(np.int64),
        adjacency.indices.astype(np.int32, copy=False),
        weights / weights.mean(),
        n,
        resolution=resolution,
        iterations=iterations,
        seed=seed,
    )
    labels = np.arange(n, 2 * n)
    labels[np.fromiter(found, np.intp)] = np.fromiter(found.values(), np.intp)
    return np.unique(labels, return_inverse=True)[1]


def leiden_runs(
    adjacency: sparse.csr_array,
    resolutions: Sequence[float],
    workers: Workers,
    *,
    seed: int = 0,
    iterations: int = 1,
) -> list[Integers]:
    """A partition for each resolution, each from a seed of its own."""
    found = {}

    def run(number: int, resolution: float) -> None:
        found[number] = leiden(adjacency, resolution, seed + number, iterations)

    workers.run(run, list(enumerate(resolutions)))
    return [found[number] for number in sorted(found)]


def modularity(adjacency: sparse.csr_array, labels: Integers, resolution: float = 1.0) -> float:
    """The share of the weight inside the groups, less `resolution` times that share by chance.

    A vertex labelled -1 counts as a group of its own.
    """
    if not adjacency.nnz:
        return 0.0
    groups = np.where(labels < 0, labels.max() + 1 + np.arange(len(labels)), labels)
    entries = adjacency.tocoo()
    shares = entries.data / entries.data.max()
    shares /= shares.sum()
    inside = shares[groups[entries.row] == groups[entries.col]].sum()
    return float(inside - resolution * (np.bincount(groups[entries.row], shares) ** 2).sum())


def numbered_by_size(labels: Integers) -> Integers:
    """The same groups, numbered from 0 by falling size, and then by their first members."""
    _, firsts, codes, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort((firsts, -sizes)))[codes]
