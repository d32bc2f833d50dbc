"""The map from a user's rows to the points that a graph is built on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.core.wording import row

Metric = Literal["euclidean", "cosine"]


@dataclass(frozen=True, eq=False)
class Scaling:
    """Column scaling: a row becomes ``(row - offset) / divisor``, times any `mixing`.

    Attributes
    ----------
    offset, divisor : ndarray of shape (n_columns,)
    mixing : ndarray of shape (n_columns, n_axes) or None
        The metric that an estimator learned.
    """

    offset: Floats
    divisor: Floats
    mixing: Floats | None = None


def to_points(rows: Floats, scaling: Scaling | None, metric: Metric) -> Floats:
    """Scale the columns and then, for the cosine metric, give every row unit length."""
    if scaling is not None:
        rows = rows - scaling.offset
        rows /= scaling.divisor
        if scaling.mixing is not None:
            rows = _multiply_alike(rows, scaling.mixing)
    if metric == "euclidean":
        return rows
    largest = np.maximum(rows.max(axis=1, keepdims=True), -rows.min(axis=1, keepdims=True))
    if not largest.all():
        raise ValueError(
            f"{row(int(np.argmin(largest))).capitalize()} is all zeros, so it has no direction for "
            "the cosine metric. Drop the row or use the euclidean metric."
        )
    rows = rows / largest  # so that the squares neither overflow nor vanish
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def position_keys(points: Floats) -> Floats:
    """A number for each point, by which to order points or to find identical ones."""
    direction = np.random.default_rng(0).standard_normal(points.shape[1])
    # Unlike a matrix product, this rounds every row alike.
    return np.einsum("ij,j->i", points, direction)


def _multiply_alike(rows: Floats, matrix: Floats) -> Floats:
    """BLAS rounds a row by its place. Here equal rows stay equal, in whatever order they come."""
    rows = np.ascontiguousarray(rows)
    _, firsts, places = np.unique(position_keys(rows), return_index=True, return_inverse=True)
    copies = np.flatnonzero(firsts[places] != np.arange(len(rows)))
    if (rows[copies] != rows[firsts[places[copies]]]).any():  # one column swamps the keys
        _, firsts, places = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    return (rows[firsts] @ matrix)[places.ravel()]
