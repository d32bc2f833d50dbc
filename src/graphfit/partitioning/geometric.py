"""Directions along which to bisect a graph whose vertices have coordinates."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats, Integers
from graphfit.partitioning.bisection import Orders

# Given centred points and their weights, this offers values by which to sort them.
Heights = Callable[[Floats, Floats, np.random.Generator], Iterable[Floats]]

_MOST_AXES = 8
_CENTREPOINTS = 3
_CIRCLES_PER_CENTREPOINT = 10
_RADON_SAMPLE = 1500


def by_coordinates(heights: Heights, coordinates: Floats, seed: int) -> Orders:
    """Orders by each of the heights, from either end."""
    rng = np.random.default_rng(seed)

    def orders(
        block: sparse.csr_array, members: Integers, weights: Floats, target: float
    ) -> Iterator[Integers]:
        shares = weights / weights.sum() if weights.any() else np.ones(len(weights)) / len(weights)
        points = coordinates[members] - shares @ coordinates[members]
        points /= np.abs(points).max() or 1
        for height in heights(points, shares, rng):
            order = np.argsort(height, kind="stable")
            yield from (order, order[::-1])

    return orders


def axis_heights(points: Floats, shares: Floats, rng: np.random.Generator) -> Floats:
    """The widest coordinates."""
    return points.T[np.argsort(-np.ptp(points, axis=0), kind="stable")[:_MOST_AXES]]


def inertial_heights(points: Floats, shares: Floats, rng: np.random.Generator) -> Floats:
    """The position along the principal axis."""
    return _principal_axes(points, shares)[:1] @ points.T


def circle_heights(points: Floats, shares: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """Heights above random great circles, after Miller, Teng, Thurston and Vavasis.

    The points go onto a sphere, which is then mapped conformally so that their centrepoint is its
    centre. Splitting at the median moves each circle just enough to balance it.
    """
    if points.shape[1] > _MOST_AXES:
        points = points @ _principal_axes(points, shares)[:_MOST_AXES].T
    squares = (points**2).sum(axis=1)
    radius = np.sqrt(max(np.median(squares), 1e-24))
    sphere = np.column_stack([2 * radius * points, squares - radius**2])
    sphere /= (squares + radius**2)[:, None]
    for _ in range(_CENTREPOINTS):
        centre = _centrepoint(sphere, shares, rng)
        offsets = sphere - centre
        stretch = (1 - centre @ centre) / np.maximum((offsets**2).sum(axis=1), 1e-24)
        mapped = stretch[:, None] * offsets - centre
        # Normals lean towards the directions in which the points spread, as short cuts do.
        inertia = mapped.T @ (shares[:, None] * mapped)
        normals = rng.standard_normal((_CIRCLES_PER_CENTREPOINT, len(centre))) @ inertia @ inertia
        yield from normals @ mapped.T


def _principal_axes(points: Floats, shares: Floats) -> Floats:
    return np.linalg.svd(np.sqrt(shares)[:, None] * points, full_matrices=False)[2]


def _centrepoint(points: Floats, shares: Floats, rng: np.random.Generator) -> Floats:
    """An approximate centrepoint: replace groups of a sample by their Radon points, repeatedly."""
    dimension = points.shape[1]
    group = dimension + 2
    depth = max(1, int(np.log(min(_RADON_SAMPLE, 4 * len(points))) / np.log(group)))
    sample = points[rng.choice(len(points), group**depth, p=shares)]
    for _ in range(depth):
        groups = sample.reshape(-1, group, dimension)
        lifted = np.concatenate([groups, np.ones((len(groups), group, 1))], axis=2)
        positive = np.maximum(np.linalg.qr(lifted, mode="complete")[0][:, :, -1], 0)
        sample = np.einsum("gp,gpd->gd", positive / positive.sum(axis=1, keepdims=True), groups)
    return sample[0]
