"""Which rows to label next, and which regions the labels neglect."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import binom

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.learn.vertices import DistinctGraph, lazy_walk

_REACH_STEPS = 3
_MAX_GREEDY_PICKS = 300
_FOLDS = 10
_SPREADING_STEPS = 16
_REGION_SHARES = np.geomspace(0.005, 0.5, 20)
# A region may have this much of its share of labels for harmless reasons, such as that doubtful
# rows elsewhere were labelled first.
_HARMLESS_SHARE = 0.7
_LEAST_CHANCE = 0.002


def rank_queries(
    vertices: DistinctGraph, doubts: Floats, is_labelled: Booleans, unreached: Booleans, count: int
) -> Integers:
    """Unlabelled vertices, each the one that best settles the doubt that the earlier ones leave."""
    walk = lazy_walk(vertices.weighted("affinity"))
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
    walk = lazy_walk(weights)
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
