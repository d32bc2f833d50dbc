"""The report's two rules for weighting the columns, and the user's own weights."""

from typing import Any, Literal

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.fitting.builders import fit_graph
from graphfit.learn.labels import Labels

Rule = Literal["auto", "covariance", "residual"]
_MAX_ROWS = {"covariance": 5000, "residual": 2000}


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


def weights_by_rule(rule: str, points: Floats, labels: Labels, n_jobs: int | None) -> Floats:
    """Weights of at most 1, which are equal if the labels say nothing."""
    labels = labels[: _MAX_ROWS[rule]]
    known, targets, equal = points[labels.rows], labels.targets, np.ones(points.shape[1])
    if len(labels) < 3 or not np.ptp(targets, axis=0).any() or not np.ptp(known, axis=0).any():
        return equal
    weights = (
        _by_covariance(known, targets)
        if rule == "covariance"
        else _by_residual(known, targets, n_jobs)
    )
    return weights / weights.max() if weights.any() else equal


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
