"""Column weights that keep categories from breaking a table into one speck for each mix of them.

Scaling puts the two values of an indicator 1 or more apart, while a row's neighbours in the
measured columns are often far closer. The graph then hardly ever joins rows that differ in any
category. So the step is cut to the distance between neighbours, except in an indicator that goes
with other columns, and so marks a real group.
"""

import numpy as np
from sklearn.metrics import pairwise_distances

from graphfit.core.arrays import Booleans, Floats

_FULL_STEP = 2.0  # between the values of a standardised column that is half 0 and half 1
_MOST_VALUES = 3  # no, yes, and what fills a gap
_NEIGHBOUR = 10
_PROBE_ROWS = 50


def indicator_weights(points: Floats) -> Floats | None:
    """A weight of at most 1 for each standardised column, or None if none is an indicator."""
    is_indicator, steps = _find_indicators(points)
    if not is_indicator.any() or len(points) <= _NEIGHBOUR:
        return None
    near = _neighbour_distance(points[:, ~is_indicator])
    bound = _FULL_STEP * _associations(points, is_indicator) ** 2
    allowed = np.minimum(np.maximum(near, bound), _FULL_STEP)
    weights = np.ones(points.shape[1])
    weights[is_indicator] = np.minimum(1, allowed / steps[is_indicator])
    return weights


def indicator_share(points: Floats) -> float:
    """The share of the points' variance that lies in indicators."""
    variances = points.var(axis=0)
    return float(variances @ _find_indicators(points)[0] / (variances.sum() or 1))


def _find_indicators(points: Floats) -> tuple[Booleans, Floats]:
    """Which columns are indicators, and the widest step between two values of each column."""
    gaps = np.diff(np.sort(points, axis=0), axis=0)
    n_gaps = np.count_nonzero(gaps, axis=0)
    return (n_gaps > 0) & (n_gaps < _MOST_VALUES), gaps.max(axis=0, initial=0)


def _neighbour_distance(measured: Floats) -> float:
    """The usual distance from a distinct row to its 10th neighbour."""
    if not measured.size:
        return np.inf
    distinct = np.unique(measured, axis=0)
    if len(distinct) <= _NEIGHBOUR:
        return np.inf
    probes = distinct[:: -(-len(distinct) // _PROBE_ROWS)]
    distances = np.partition(pairwise_distances(probes, distinct), _NEIGHBOUR, axis=1)
    return float(np.median(distances[:, _NEIGHBOUR]))


def _associations(points: Floats, is_indicator: Booleans) -> Floats:
    """Each indicator's largest correlation with a column that is not of the same category."""
    centred = points - points.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), np.finfo(float).tiny)
    correlations = np.abs(centred[:, is_indicator].T @ centred)
    # The indicators of one category are those that are never on together.
    on = (points[:, is_indicator] == points[:, is_indicator].max(axis=0)).astype(np.float32)
    correlations[:, is_indicator] *= (on.T @ on > 0) & ~np.eye(on.shape[1], dtype=bool)
    return correlations.max(axis=1)
