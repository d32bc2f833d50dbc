"""How far a regression's answers miss, learned from the held-out misses.

A miss is a size times a shape. The size follows the misses nearby on the graph, and grows away from
the labels. The shape is the distribution of what is left, among the rows with similar answers.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import ndtr, ndtri, stdtrit

from graphfit.core.arrays import Floats, Integers
from graphfit.learn.labels import N_FOLDS, Labels
from graphfit.learn.placement import Placement
from graphfit.learn.vertices import DistinctGraph, lazy_walk

# The shapes are tabulated where a normal distribution has these quantiles.
NORMAL_QUANTILES = np.linspace(-4, 4, 33)
_SMOOTHING_STEPS = 6
# A few misses are a noisy guide to the local size, so the overall size keeps this share.
_OVERALL_SHARE = 0.4
_MOST_BANDS, _LEAST_IN_BAND = 8, 40
# A band's shape leans towards Student's t as if that had this many misses behind it.
_PRIOR_MISSES = 10


@dataclass(frozen=True, eq=False)
class Spread:
    """The misses of one target, in units of its scores.

    Attributes
    ----------
    variances : ndarray of shape (n_vertices,)
        The squared size at a typical distance from the labels.
    remoteness : ndarray of shape (n_vertices,)
        Each vertex's distance from the labels.
    typical_remoteness : float
    bands : ndarray of shape (n_bands,)
        Ascending scores, between which shapes are interpolated.
    quantiles : ndarray of shape (n_bands, 33)
        Of a miss over its size, at `NORMAL_QUANTILES`.
    deviations : ndarray of shape (n_bands,)
        The root mean square of the same.
    """

    variances: Floats
    remoteness: Floats
    typical_remoteness: float
    bands: Floats
    quantiles: Floats
    deviations: Floats

    def sizes(self, placement: Placement) -> Floats:
        """The size of each placed row's miss."""
        variances = placement.weights @ self.variances
        variances[placement.weights.sum(axis=1) == 0] = max(self.variances.max(), 1.0)
        remoteness = placement.weights @ self.remoteness
        if placement.points is not None:
            # A new row is as remote as its neighbours, or as it is from them if that is more.
            remoteness = np.maximum(remoteness, placement.distances)
        else:
            is_new = placement.same < 0
            remoteness[is_new] = np.maximum(remoteness[is_new], self.typical_remoteness)
        return np.sqrt(variances * growth(remoteness / self.typical_remoteness))

    def shape(self, scores: Floats, coverage: float) -> tuple[Floats, Floats, Floats]:
        """For a size of 1, the two ends of the interval, and the standard deviation."""
        reach = ndtri((1 + coverage) / 2)
        ends = np.array([np.interp([-reach, reach], NORMAL_QUANTILES, q) for q in self.quantiles])
        below, above = (np.interp(scores, self.bands, end) for end in ends.T)
        return below, above, np.interp(scores, self.bands, self.deviations)


def growth(relative_remoteness: Floats) -> Floats:
    """How variance grows with distance from the labels: half is noise, half a random walk."""
    return (1 + relative_remoteness) / 2


def fit_spread(graph: DistinctGraph, labels: Labels, held_out: Floats) -> tuple[Spread, Floats]:
    """The spread of the `held_out` scores' misses, and the size that it gives to each of them."""
    at, misses = graph.of_row[labels.rows], labels.targets[:, 0] - held_out
    remoteness, nearest, to_next = _territories(graph, at)
    has_next = np.isfinite(to_next)
    typical = float(to_next[has_next].mean() if has_next.any() else 0) or 1.0
    growths = growth(np.where(has_next, to_next / typical, 1))
    levels = misses**2 / growths if len(labels) > 1 else np.ones(1)
    mean = max(float(levels.mean()), 1e-24)

    # One column without each fold, so that no miss has a part in its own size, and one with all.
    seen = (labels.folds[:, None] != np.arange(N_FOLDS + 1)) * 1.0
    members = sparse.csr_array((np.ones(len(at)), (at, np.arange(len(at)))), (len(graph), len(at)))
    sums, walk = (
        (members @ np.hstack([seen * levels[:, None], seen]))[nearest],
        lazy_walk(graph.adjacency),
    )
    for _ in range(_SMOOTHING_STEPS):
        sums = walk @ sums
    totals, counts = np.hsplit(sums, 2)
    variances = _OVERALL_SHARE * mean + (1 - _OVERALL_SHARE) * (totals + 0.01 * mean) / (
        counts + 0.01
    )
    sizes = np.sqrt(variances[at, labels.folds] * growths)
    is_cut_off = nearest < 0
    spread = Spread(
        np.where(is_cut_off, max(2 * mean, 1.0), variances[:, -1]),
        np.where(is_cut_off, typical, remoteness),
        typical,
        *_shapes(held_out, misses / sizes if len(labels) > 1 else np.ones(1)),
    )
    return spread, sizes


def _territories(graph: DistinctGraph, at: Integers) -> tuple[Floats, Integers, Floats]:
    """Each vertex's distance to a label and that label's vertex, and each label's to the next."""
    lengths = graph.lengths()
    remoteness, _, nearest = csgraph.dijkstra(
        lengths, indices=np.unique(at), min_only=True, return_predecessors=True
    )
    # The way from a label to the next one crosses the border of its territory.
    edges = lengths.tocoo()
    border = nearest[edges.row] != nearest[edges.col]
    through = remoteness[edges.row] + edges.data + remoteness[edges.col]
    to_next = np.full(len(graph), np.inf)
    np.minimum.at(to_next, nearest[edges.row[border]], through[border])
    to_next[np.bincount(at, minlength=len(graph)) > 1] = 0
    return remoteness, np.maximum(nearest, -1), to_next[at]


def _shapes(scores: Floats, misses: Floats) -> tuple[Floats, Floats, Floats]:
    """The last three attributes of a `Spread`."""
    n_bands = int(np.clip(len(scores) // _LEAST_IN_BAND, 1, _MOST_BANDS))
    bands = np.array_split(np.argsort(scores, kind="stable"), n_bands)
    chances, quantiles, deviations = ndtr(NORMAL_QUANTILES), [], []
    for band in bands:
        count, deviation = len(band), np.sqrt(np.mean(misses[band] ** 2))
        prior = deviation * stdtrit(min(max(count - 1, 2), 30), chances)
        # A new miss falls below the k-th of n earlier ones with chance k / (n + 1).
        seen = np.quantile(misses[band], chances, method="weibull")
        is_beyond = np.minimum(chances, 1 - chances) * (count + 1) < 1
        seen = np.where(is_beyond & ((prior - seen) * NORMAL_QUANTILES > 0), prior, seen)
        quantiles.append((count * seen + _PRIOR_MISSES * prior) / (count + _PRIOR_MISSES))
        deviations.append(deviation)
    centres = [np.median(scores[band]) for band in bands]
    return np.array(centres), np.array(quantiles), np.array(deviations)
