"""Placing the borders between overlapping clusters, which the graph alone leaves open."""

import numpy as np
from scipy import linalg, sparse
from sklearn.decomposition import PCA

from graphfit.core.arrays import Floats, Integers
from graphfit.learn.metrics.indicators import indicator_share

_THICK_BORDERS = 0.05  # as a share of the weight
_VOTING_COMPONENTS = 10
_POLISHING_ROUNDS = 8
_THICKENING = 2.0  # the most that polishing may multiply the cut by
_POLISHING_FEATURES = 64
_SHRINKAGE = 0.03
# A vertex votes for its own cluster with this weight, and may join one with half of it or more.
_OWN_VOTE = 0.2


def membership_matrix(labels: Integers) -> sparse.csr_array:
    """A row for each vertex, with a 1 in the column of its group."""
    starts = np.arange(len(labels) + 1, dtype=np.int32)
    return sparse.csr_array((np.ones(len(labels)), labels.astype(np.int32), starts))


def voting_positions(points: Floats, cut: float) -> Floats:
    """The leading components, scaled by their say in the consensus.

    They have more say where borders are thick, and where gaps only part the mixes of categories.
    """
    say = min(1, max(cut / _THICK_BORDERS, indicator_share(points)))
    centred = points - points.mean(axis=0)
    centred /= np.abs(centred).max()
    leading = PCA(min(_VOTING_COMPONENTS, *points.shape), random_state=0).fit_transform(centred)
    return leading * np.sqrt(say / centred.var(axis=0).sum())


def cut_share(weights: sparse.csr_array, labels: Integers) -> float:
    """The share of the weight that joins different groups."""
    is_cut = np.repeat(labels, np.diff(weights.indptr)) != labels[weights.indices]
    return float(weights.data @ is_cut / (weights.sum() or 1))


def polished(weights: sparse.csr_array, points: Floats, labels: Integers) -> Integers:
    """Move the borders towards those of the discriminant metric, while they stay thin.

    A vertex can only join a cluster of its neighbours, so no border jumps a gap.
    """
    n, width = points.shape
    if width > _POLISHING_FEATURES:
        return labels
    points = (points - points.mean(axis=0)) / np.ptp(points, axis=0).max()
    total, thickest = points.T @ points, _THICKENING * cut_share(weights, labels)
    for _ in range(_POLISHING_ROUNDS):
        members, sizes = membership_matrix(labels), np.bincount(labels)
        means = members.T @ points / sizes[:, None]
        within = (total - means.T * sizes @ means) / n
        within += np.eye(width) * (_SHRINKAGE * np.trace(within) / width + 1e-12)
        normals = linalg.solve(within, means.T, assume_a="sym").T
        votes = (weights @ members + _OWN_VOTE * members).tocoo()
        rows, options, shares = (a[votes.data > _OWN_VOTE / 2] for a in (*votes.coords, votes.data))
        fits = np.einsum("ij,ij->i", points[rows] - means[options] / 2, normals[options])
        # Lumps are a poorer model the more columns there are, so the votes then count for more.
        order = np.lexsort((-fits - width / 8 * np.log(shares), rows))
        moved = options[order[np.searchsorted(rows[order], np.arange(n))]].astype(np.intp)
        is_worse = cut_share(weights, moved) > thickest or len(np.unique(moved)) < len(sizes)
        if is_worse or (moved == labels).all():
            break
        labels = moved
    return labels
