"""The transforms that turn points into the features that a graph reconstructs."""

from dataclasses import replace
from typing import Any

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.fitting.models.degrees import DegreeProblem
from graphfit.fitting.models.gaussian import GaussianSpace
from graphfit.fitting.models.gaussian_nondegree import GaussianNondegreeProblem
from graphfit.fitting.models.linear import LinearSpace
from graphfit.fitting.models.nondegree import NondegreeProblem
from graphfit.fitting.solver.interfaces import Problem
from graphfit.fitting.spec import Lift
from graphfit.kernels.workers import Workers
from graphfit.search.neighbours import Cloud, build_cloud

MAX_GAUSSIAN_POINTS = 50_000
# How far radius and sigma may be from the size of the data before float64 loses the points.
_MOST_RATIO = 1e6
_SPHERES = ("sphere", "centered-sphere")


def build_problem(
    cloud: Cloud,
    alpha: float | None,
    lift: Lift | None,
    radius: float | None,
    sigma: float | None,
    workers: Workers,
) -> tuple[Problem, dict[str, Any]]:
    """The problem of a cloud, and the lift's settings. No `alpha` means the non-degree graph.

    The ``rows`` of the problem's own cloud index the same rows as those of `cloud`.
    """
    if lift == "gaussian":
        sigma = _choose_sigma(cloud, sigma, alpha is not None)
        kernel = GaussianSpace(cloud, sigma, workers, laplacian=alpha is not None)
        problem = (
            GaussianNondegreeProblem(kernel) if alpha is None else DegreeProblem(kernel, alpha)
        )
        return problem, {"lift": lift, "sigma": sigma}
    settings: dict[str, Any] = {} if alpha is not None and lift is None else {"lift": lift}
    offset, height = cloud.centre, cloud.height
    if lift is not None:
        offset = -cloud.points.mean(axis=0)
        centred = (cloud.points + offset)[:, : cloud.n_columns] * cloud.unit
        extent = float(np.abs(centred).max())
        settings["radius"] = radius = _check_ratio("radius", radius or extent, extent)
        height = radius / cloud.unit
        if lift in _SPHERES:
            features = onto_sphere(centred, radius, centre=lift == "centered-sphere")
            lifted = build_cloud(features, cloud.neighbours.shape[1], workers)
            if not lifted.squared_distances.all():
                raise ValueError(f"A radius of {radius:g} makes rows equal. Use the default.")
            cloud = replace(lifted, rows=cloud.rows[lifted.rows])
            offset, height = cloud.centre, cloud.height
    space = LinearSpace(cloud, workers, columns_only=alpha is None)
    if alpha is None:
        return NondegreeProblem(space, offset, height), settings
    return DegreeProblem(space, alpha), settings


def onto_sphere(points: Floats, radius: float, *, centre: bool) -> Floats:
    """Project points stereographically onto a sphere that touches their plane at its origin.

    With `centre`, follow with the conformal map that moves their centre of mass to the origin.
    """
    scaled = points / (2 * radius)
    squares = np.einsum("ij,ij->i", scaled, scaled)[:, None]
    directions = np.hstack([2 * scaled, squares - 1]) / (squares + 1)
    return radius * (_centre_mass(directions) if centre else directions)


def _centre_mass(directions: Floats) -> Floats:
    """Newton's method on the conformal barycentre, which exists for 3 or more distinct points."""
    identity = np.eye(directions.shape[1])
    for _ in range(200):
        mean = directions.mean(axis=0)
        if np.abs(mean).max() < 1e-13:
            break
        curvature = identity - directions.T @ directions / len(directions)
        pole = np.linalg.lstsq(2 * curvature, mean)[0]
        pole /= max(1.0, 4 * float(np.linalg.norm(pole)))
        away = directions - pole
        directions = (1 - pole @ pole) * away / np.einsum("ij,ij->i", away, away)[:, None] - pole
    return directions


def _choose_sigma(cloud: Cloud, sigma: float | None, laplacian: bool) -> float:
    if len(cloud.points) > MAX_GAUSSIAN_POINTS:
        raise ValueError(
            f'lift="gaussian" takes up to {MAX_GAUSSIAN_POINTS:,} distinct rows, not '
            f"{len(cloud.points):,}. Use a sample, or another lift."
        )
    bandwidth = cloud.unit * float(np.sqrt(np.median(cloud.squared_distances[:, -1])))
    return _check_ratio("sigma", sigma or bandwidth * (2.0 if laplacian else 0.5), bandwidth)


def _check_ratio(name: str, value: float, size: float) -> float:
    if not 1 / _MOST_RATIO <= value / size <= _MOST_RATIO:
        raise ValueError(
            f"{name}={value:g} is over {_MOST_RATIO:g} times away from the data's own scale, "
            f"{size:g}. Use a value nearer to that, or the default."
        )
    return float(value)
