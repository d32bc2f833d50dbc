"""How sure each answer is, learned from held-out errors, and which rows to label next."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.sparse import csgraph
from scipy.special import log_softmax
from scipy.stats import binom

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.learn.answers import growth
from graphfit.learn.vertices import Vertices

# The spread of the log of the sharpness about its default, before any label is seen.
_SHARPNESS_SPREAD = 0.4
_SMOOTHING_STEPS = 6
_REACH_STEPS = 3
_MAX_GREEDY_PICKS = 300
_FOLDS = 10
_SPREADING_STEPS = 16
_REGION_SHARES = np.geomspace(0.005, 0.5, 20)
# A region may have this much of its share of labels for harmless reasons, such as that doubtful
# rows elsewhere were labelled first.
_HARMLESS_SHARE = 0.7
_LEAST_CHANCE = 0.002


def fit_sharpness(held_out: Floats, targets: Floats) -> float:
    """The factor on the scores whose softmax best predicts the held-out labels."""
    # By default a score of 1 against 0 means 95%.
    default = np.log(np.log(19 * max(targets.shape[1] - 1, 1)))

    def loss(log_sharpness: float) -> float:
        fit = (targets * log_softmax(np.exp(log_sharpness) * held_out, axis=1)).sum()
        return float(((log_sharpness - default) / _SHARPNESS_SPREAD) ** 2 / 2 - fit)

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 4), method="bounded").x))


class Spread(NamedTuple):
    """The last three attributes of `ValueAnswers`."""

    variances: Floats
    remoteness: Floats
    typical_remoteness: float


def fit_spread(vertices: Vertices, labelled: Integers, squared_misses: Floats) -> Spread:
    """Variances that match the held-out misses nearby, and grow away from the labels."""
    lengths = vertices.lengths()
    remoteness, _, nearest = csgraph.dijkstra(
        lengths, indices=labelled, min_only=True, return_predecessors=True
    )
    # The way from a label to the next one crosses the border of its territory.
    edges = lengths.tocoo()
    border = nearest[edges.row] != nearest[edges.col]
    through = remoteness[edges.row] + edges.data + remoteness[edges.col]
    to_next = np.full(len(vertices), np.inf)
    np.minimum.at(to_next, nearest[edges.row[border]], through[border])
    to_next = to_next[labelled]
    has_next = np.isfinite(to_next)
    typical = float(to_next[has_next].mean()) if has_next.any() else 1.0
    levels = squared_misses / growth(np.where(has_next, to_next / typical, 1))

    mean = levels.mean() if len(labelled) > 1 else 1.0
    variances = np.zeros(len(vertices))
    variances[labelled] = levels
    is_cut_off = nearest < 0
    variances = np.where(is_cut_off, mean, variances[np.maximum(nearest, 0)])
    walk = _lazy_walk(vertices.adjacency)
    for _ in range(_SMOOTHING_STEPS):
        variances = walk @ variances
    # A few misses are a noisy guide to the local level, so the overall level keeps a share.
    variances = 0.6 * variances + 0.4 * mean
    variances[is_cut_off] = max(2 * mean, 1.0)
    return Spread(variances, np.where(is_cut_off, typical, remoteness), typical)


def rank_queries(
    vertices: Vertices, doubts: Floats, is_labelled: Booleans, unreached: Booleans, count: int
) -> Integers:
    """Unlabelled vertices, each the one that best settles the doubt that the earlier ones leave."""
    walk = _lazy_walk(vertices.weighted("affinity"))
    doubts = np.where(is_labelled, 0, doubts + 1e-12)
    parts = vertices.components(across_gaps=False)
    is_taken, unreached, picks = is_labelled.copy(), unreached.copy(), []
    count = min(count, int((~is_labelled).sum()))

    def gains() -> Floats:
        nearby = doubts
        for _ in range(_REACH_STEPS):
            nearby = walk.T @ nearby
        return np.where(is_taken, -1, nearby * doubts)

    for _ in range(min(count, _MAX_GREEDY_PICKS)):
        worth = gains()
        if unreached.any():  # a part with no label comes first, and the largest of them
            largest = np.bincount(parts[unreached]).argmax()
            worth[parts != largest], unreached[parts == largest] = -1, False
        picks.append(pick := int(worth.argmax()))
        is_taken[pick] = True
        influence = np.zeros(len(vertices))
        influence[pick] = 1
        for _ in range(2 * _REACH_STEPS):
            influence = walk @ influence
        doubts *= 1 - np.sqrt(influence / influence.max())
    rest = np.argsort(-gains(), kind="stable")[: count - len(picks)]
    return np.concatenate([picks, rest]).astype(np.intp)


class Neglected(NamedTuple):
    """The part of a table that has far fewer labels than chance would leave it."""

    rows: Integers  # the unlabelled ones, the furthest from any label first
    n_unlike: int  # about how many of them the labels do not stand for


def find_neglected(weights: sparse.csr_array, labelled: Integers) -> Neglected:
    """Look for the sign of a class that has no label: a region that the labels avoid.

    Labels are spread over the graph, with a tenth of them hidden at a time. If they were picked at
    random, a hidden label is as likely as an unlabelled row to lie where little arrives. Binomial
    tests look for a shortfall among the rows that receive least.
    """
    unlabelled = np.delete(np.arange(weights.shape[0]), labelled)
    if not len(unlabelled):
        return Neglected(unlabelled, 0)
    folds = np.arange(len(labelled)) % _FOLDS
    arrived = np.zeros((weights.shape[0], _FOLDS))
    arrived[labelled] = 1
    arrived[labelled, folds] = 0
    walk = _lazy_walk(weights)
    for _ in range(_SPREADING_STEPS):
        arrived = walk @ arrived
    limits = np.quantile(arrived[unlabelled], _REGION_SHARES, axis=0, method="lower")
    shares = np.array([(arrived[unlabelled] <= limit).mean() for limit in limits])
    found = (arrived[labelled, folds] <= limits[:, folds]).sum(axis=1)
    chances = binom.logcdf(found, len(labelled), _HARMLESS_SHARE * shares)
    if chances[best := chances.argmin()] > np.log(_LEAST_CHANCE):
        return Neglected(unlabelled[:0], 0)
    order = np.argsort(arrived[unlabelled].sum(axis=1), kind="stable")
    rows = unlabelled[order[: round(shares[best] * len(order))]]
    return Neglected(rows, round((shares[best] - found[best] / len(labelled)) * len(order)))


def _lazy_walk(weights: sparse.csr_array) -> sparse.csr_array:
    """Each row averages a vertex with its neighbours. An isolated vertex stays put."""
    degrees = weights.sum(axis=1)
    stay = np.where(degrees > 0, degrees / 3, 1)
    lazy = weights + sparse.diags_array(stay)
    return sparse.csr_array(sparse.diags_array(1 / (degrees + stay)) @ lazy)
