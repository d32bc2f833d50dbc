"""Checks on the weights and the coordinates that come with a graph's vertices."""

import numpy as np
from numpy.typing import ArrayLike

from graphfit.core.arrays import Floats
from graphfit.core.checks import MAX_MAGNITUDE

# Annealing divides by the square of a weight.
_WEIGHT_RANGE = (1e-100, 1e100)


def check_vertex_weights(given: ArrayLike | None, n_vertices: int) -> Floats:
    """Return one float64 weight for each vertex, 1 by default."""
    if given is None:
        return np.ones(n_vertices)
    columns = _as_columns("vertex_weights", given, n_vertices)
    if columns.shape[1] > 1:
        raise ValueError(
            f"Each vertex has {columns.shape[1]} weights, and parts are balanced on one. Pass "
            "vertex_weights (--vertex-weights) with one of them, or with their sum."
        )
    weights = columns.ravel()
    if weights.min() < 0:
        raise ValueError(
            f"Vertex {weights.argmin()} (counting from 0) weighs {weights.min():g}. Give weights "
            "of at least 0."
        )
    if not _WEIGHT_RANGE[0] <= weights.max() <= _WEIGHT_RANGE[1]:
        raise ValueError(
            f"The largest vertex weight is {weights.max():g}, outside {_WEIGHT_RANGE}. Rescale "
            "the weights, or leave them out."
        )
    return weights


def check_coordinates(given: ArrayLike | None, n_vertices: int, method: str) -> Floats:
    """Return a row of coordinates for each vertex."""
    if given is None:
        raise ValueError(
            f"The method {method!r} needs a position for each vertex. Pass coordinates "
            "(--coordinates), or use 'auto'."
        )
    return _as_columns("coordinates", given, n_vertices)


def _as_columns(name: str, given: ArrayLike, n_vertices: int) -> Floats:
    try:
        values = np.array(given, dtype=np.float64, order="C")
    except (OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers ({error}).") from error
    if values.ndim not in (1, 2) or len(values) != n_vertices or not values.size:
        raise ValueError(
            f"{name} must have a row for each of {n_vertices} vertices, not shape {values.shape}."
        )
    values = values.reshape(n_vertices, -1)
    if len(bad := np.argwhere(~(np.abs(values) <= MAX_MAGNITUDE))):
        raise ValueError(
            f"{name} has {values[tuple(bad[0])]:g} for vertex {bad[0, 0]} (counting from 0). Give "
            f"finite numbers of at most {MAX_MAGNITUDE:g}."
        )
    return values
