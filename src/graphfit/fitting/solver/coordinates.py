"""Following the residuals through a sweep, column by column."""

from typing import Any, NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Reals
from graphfit.fitting.solver.candidates import Pairs, pair_products
from graphfit.kernels.jit import inlined
from graphfit.kernels.simd import (
    aligned_zeros,
    load_like,
    scaled,
    store,
)
from graphfit.kernels.workers import Workers
from graphfit.search.layout import padded, row_difference
from graphfit.search.neighbours import Cloud


class Coordinates(NamedTuple):
    """`padded` points, and how far sweeps have moved their residuals."""

    points: Reals
    changes: Reals
    previous: Reals  # `changes` before the last step of momentum

    def products(self, pairs: Pairs, base: Floats, workers: Workers) -> Floats:
        """Each candidate's ``(r_i - r_j) @ (x_i - x_j)``, which was `base` before the changes."""
        return pair_products(self.changes, self.points, pairs, workers, base)


def build_coordinates(cloud: Cloud) -> Coordinates:
    """Use float32, which is faster, where it can tell every point from its nearest."""
    is_narrowed = not cloud.is_coarse and cloud.suits_singles
    points = padded(cloud.points, np.float32) if is_narrowed else cloud.points
    return Coordinates(points, *aligned_zeros((2, *points.shape), points.dtype.type))


@inlined
def move_residuals(
    coordinates: Coordinates, i: int, j: int, width: int, lanes: int, like: Any, step: float
) -> None:
    """Follow a `step` in the weight of an edge."""
    points, changes, _ = coordinates
    k = 0
    while k < width:
        a, b = i * width + k, j * width + k
        move = scaled(row_difference(points, a, b, like), step)
        store(changes, a, load_like(changes, a, like) + move)
        store(changes, b, load_like(changes, b, like) - move)
        k += lanes
