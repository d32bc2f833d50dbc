"""Choosing the problem and the space of features for a model and its lift."""

from dataclasses import replace
from typing import Any

import numpy as np

from graphfit.fitting.assembly import PreparedRows
from graphfit.fitting.features import SPHERES, centred, lifted
from graphfit.fitting.models.degrees import DegreeProblem
from graphfit.fitting.models.gaussian import GaussianSpace
from graphfit.fitting.models.gaussian_nondegree import GaussianNondegreeProblem, SplitSpace
from graphfit.fitting.models.linear import LinearSpace
from graphfit.fitting.models.nondegree import NondegreeProblem
from graphfit.fitting.solver.interfaces import Problem
from graphfit.fitting.spec import GraphSpec
from graphfit.kernels.workers import Workers
from graphfit.search.neighbours import Cloud, build_cloud

MAX_GAUSSIAN_POINTS = 50_000
# How far radius and sigma may be from the size of the data before float64 loses the points.
_MOST_RATIO = 1e6


def build_problem(
    prepared: PreparedRows, cloud: Cloud, spec: GraphSpec, workers: Workers
) -> tuple[Problem, dict[str, Any]]:
    """The problem of the distinct rows, and the lift's settings.

    The ``rows`` of the problem's own cloud are rows of the input.
    """
    alpha, lift, radius = spec.softness, spec.lift, spec.radius
    if lift == "gaussian":
        sigma = _choose_sigma(cloud, spec.sigma, alpha is not None)
        problem = (
            GaussianNondegreeProblem(SplitSpace(cloud, sigma, workers))
            if alpha is None
            else DegreeProblem(GaussianSpace(cloud, sigma, workers, laplacian=True), alpha)
        )
        return problem, {"lift": lift, "sigma": sigma}
    settings: dict[str, Any] = {} if alpha is not None and lift is None else {"lift": lift}
    if lift is not None:
        points = prepared.points[np.sort(cloud.rows)]
        steps = centred(points)
        # No row is longer than a sphere's radius, so that they all stay on one side of it.
        size = np.linalg.norm(steps, axis=1).max() if lift in SPHERES else np.abs(steps).max()
        settings["radius"] = radius = _check_ratio("radius", radius or size, size)
    if lift in SPHERES:
        rows = np.sort(cloud.rows)
        cloud = build_cloud(
            lifted(points, lift, settings["radius"]), cloud.neighbours.shape[1], workers
        )
        if not cloud.squared_distances.all():
            raise ValueError(f"A radius of {radius:g} makes rows equal. Use the default.")
        cloud = replace(cloud, rows=rows[cloud.rows])
    columns_only = alpha is None or not spec.certify
    space = LinearSpace(
        cloud.narrowed(workers), workers, columns_only=columns_only, coarse=spec.can_be_coarse
    )
    if alpha is None:
        return NondegreeProblem(space, radius if lift == "plane" else None), settings
    return DegreeProblem(space, alpha), settings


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
