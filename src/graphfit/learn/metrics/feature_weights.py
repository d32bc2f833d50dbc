"""Weights for the columns, learned from the labelled rows before the graph is fitted."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.checks import check_choice
from graphfit.fitting.builders import fit_graph
from graphfit.learn.metrics.relevance import fit_relevance, lone_columns
from graphfit.learn.vertices import position_keys

Rule = Literal["auto", "covariance", "residual"]
# Weights are learned from this many rows at most. Any others are free to test the result.
_MAX_ROWS = {"auto": 400, "covariance": 5000, "residual": 2000}
_LEAST_TEST_ROWS = 200
_LEAST_ROWS, _LEAST_ROWS_A_CLASS = 20, 5
# Weights fade in as they explain the targets better than equal ones do, by this many nats.
# Columns that vary together shape the data's own structure, so they take more evidence.
_LONE_GAINS, _LINKED_GAINS = (5.0, 12.0), (12.0, 40.0)
_MOST_LINKED_POWER = 0.4
# Columns that matter this much, relative to a typical one that does, keep their full weight.
_FULL_WEIGHT = 2 / 3


class Split(NamedTuple):
    """Which labelled rows shape the graph, as masks over the labelled rows.

    A row that shaped a graph cannot test it. So the error is measured outside `for_testing`, on a
    graph that only those rows shaped. With many labels that is the final graph itself.
    """

    for_answers: Booleans
    for_testing: Booleans


def split_labelled(points: Floats, most: int | None) -> Split:
    """Split rows in a way that ignores their order and keeps identical ones together."""
    distinct, of_row = np.unique(position_keys(points), return_inverse=True)
    ranks = np.random.default_rng(0).permutation(len(distinct))[of_row]
    if most is not None and len(distinct) >= most + _LEAST_TEST_ROWS:
        return Split(ranks < most, ranks < most)
    return Split(ranks < (most or len(distinct)), ranks < len(distinct) // 2)


def max_rows(rule: str) -> int:
    """The most labelled rows that a rule learns from."""
    check_choice("feature_weights", rule, get_args(Rule))
    return _MAX_ROWS[rule]


def check_weights(weights: Any, n_features: int) -> Floats:
    """The user's own weights, as an array."""
    try:
        array = np.array(weights, dtype=np.float64)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape != (n_features,) or not (array.min() >= 0 and 0 < array.max() < np.inf):
        raise ValueError(
            "feature_weights must be None, 'auto', 'covariance', 'residual', or a finite number "
            f"of 0 or more for each of the {n_features} features, not all 0."
        )
    return array


def learn_weights(
    rule: str, points: Floats, rows: Integers, targets: Floats, n_jobs: int | None
) -> Floats | None:
    """Weights of at most 1 from the `targets` of some `rows`, or None for equal weights."""
    if points.shape[1] == 1 or len(rows) < 3 or not np.ptp(targets, axis=0).any():
        return None
    known = points[rows]
    if not np.ptp(known, axis=0).any():
        return None
    if rule == "auto":
        return _by_relevance(points, known, targets)
    weights = (
        _by_covariance(known, targets)
        if rule == "covariance"
        else _by_residual(known, targets, n_jobs)
    )
    return weights / weights.max() if weights.any() else None


def _by_relevance(points: Floats, known: Floats, targets: Floats) -> Floats | None:
    if len(known) < max(_LEAST_ROWS, _LEAST_ROWS_A_CLASS * targets.shape[1]):
        return None
    is_lone = lone_columns(points)
    weights, gain = fit_relevance(known, targets, is_lone)
    powers = np.where(
        is_lone,
        np.interp(gain, _LONE_GAINS, [0, 1]),
        np.interp(gain, _LINKED_GAINS, [0, _MOST_LINKED_POWER]),
    )
    typical = np.sqrt((weights**4).sum() / (weights**2).sum())
    weights = np.minimum(1, weights / (_FULL_WEIGHT * typical)) ** powers
    return weights if weights[np.ptp(points, axis=0) > 0].min() < _FULL_WEIGHT else None


def _by_covariance(known: Floats, targets: Floats) -> Floats:
    """Each column's covariance with the targets, at unit variance."""
    covariances = (known - known.mean(axis=0)).T @ (targets - targets.mean(axis=0))
    return _over(np.linalg.norm(covariances, axis=1), known.std(axis=0))


def _by_residual(known: Floats, targets: Floats, n_jobs: int | None) -> Floats:
    """How well a graph that is drawn to the targets still reconstructs each column."""
    # The targets spread as widely as all the other columns together.
    gain = np.sqrt(known.var(axis=0).sum() / targets.var(axis=0).sum())
    graph = fit_graph(np.column_stack([known, gain * targets]), n_jobs=n_jobs)
    degrees = np.maximum(graph.degrees, 1e-12)[:, None]
    misses = np.sqrt(((graph.laplacian @ known / degrees) ** 2).mean(axis=0))
    spreads = known.std(axis=0)
    return _over(spreads, misses + 0.01 * spreads)


def _over(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
