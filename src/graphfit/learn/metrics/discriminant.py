"""The discriminant metric: shrink what varies within a class, and stretch what parts classes."""

import numpy as np
from scipy import linalg, sparse

from graphfit.core.arrays import Floats

# Times the mean variance within a class. Directions that vary less than this are hardly magnified.
_SHRINKAGE = 0.1
# The most that a direction is stretched. It gets half of that where classes vary as their means do.
_STRETCH = 1.5
# With more columns, the transform has the freedom to fit the mistakes in the classes it is given.
MANY_COLUMNS = 90
_SLICES = 6


class Discriminant:
    """Takes `points`, of shape (n_points, n_features), to where each class is a round lump."""

    def __init__(self, points: Floats) -> None:
        self._centred = points - points.mean(axis=0)
        self._total = self._centred.T @ self._centred

    def transform(self, memberships: Floats | sparse.csr_array) -> Floats:
        """The square matrix by which to multiply the points, on the right.

        `memberships` has each point's class, as a row of indicators or of probabilities.
        """
        total, sizes = self._total, memberships.sum(axis=0)
        means = (memberships.T @ self._centred)[sizes > 0] / np.sqrt(sizes[sizes > 0, None])
        variances, axes = linalg.eigh(total - means.T @ means, driver="evd")
        doubt = (len(total) / MANY_COLUMNS) ** 2
        floor = max((_SHRINKAGE + doubt) * variances.mean(), 1e-6 * total.diagonal().mean()) or 1.0
        whitening = (axes / np.sqrt(1 + np.maximum(variances, 0) / floor)) @ axes.T
        between, spreads, _ = linalg.svd(whitening @ means.T, full_matrices=False)
        stretches = _STRETCH / (1 + doubt) * spreads**2 / (spreads**2 + floor)
        return whitening + (whitening @ between * stretches) @ between.T


def memberships_of(scores: Floats, *, has_classes: bool) -> Floats:
    """Each point's predicted class or, for values, its slice of each target's range."""
    if has_classes:
        return np.eye(scores.shape[1])[scores.argmax(axis=1)]
    edges = np.quantile(scores, np.arange(1, _SLICES) / _SLICES, axis=0)
    slices = (scores > edges[:, None]).sum(axis=0)
    return np.eye(_SLICES)[slices].reshape(len(scores), -1) / scores.shape[1]
