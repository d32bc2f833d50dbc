"""The relevance metric: a weight for each column, by how much the answers depend on it."""

import numpy as np
from scipy.special import ndtri

from graphfit.core.arrays import Booleans, Floats

# No column falls below this share of the mean relevance: a thin cloud of points is slow to fit.
_FLOOR = 0.03
_LONE_HANDICAP = 0.1
_MAX_CORRELATED_COLUMNS = 2000


def lone_columns(sample: Floats) -> Booleans:
    """The columns that show no rank correlation with any other, as pure noise would not."""
    from scipy.stats import rankdata  # slow to import

    n_rows, n_columns = sample.shape
    if n_columns > _MAX_CORRELATED_COLUMNS:
        return np.zeros(n_columns, dtype=bool)
    ranks = (rankdata(sample, axis=0) - (n_rows + 1) / 2).astype(np.float32)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-30)
    correlations = np.abs(ranks.T @ ranks)
    np.fill_diagonal(correlations, 0)
    return correlations.max(axis=1) < -ndtri(0.01 / n_columns) / np.sqrt(n_rows)


def relevance_weights(split_gains: Floats, squared_slopes: Floats, is_lone: Booleans) -> Floats:
    """Weights from two views of each column: the trees' splits, and the smooth trend's slopes.

    A lone column needs more evidence than one that shapes the data's own structure.
    """
    by_trees, by_slopes = (x / (x.mean() or 1.0) + _FLOOR for x in (split_gains, squared_slopes))
    relevance = np.sqrt(by_trees * by_slopes)
    return np.sqrt(relevance * np.where(is_lone, np.clip(relevance**2 / 4, _LONE_HANDICAP, 1), 1))
