"""The bar and strut conditions, which the residuals of an optimal graph meet."""

import math
from dataclasses import dataclass, field

import numpy as np

from graphfit.analysis.framework import Framework, framework_of
from graphfit.core.arrays import Floats, Integers
from graphfit.core.checks import check_positive
from graphfit.core.graph import Graph
from graphfit.kernels.workers import Workers
from graphfit.search.layout import padded
from graphfit.search.neighbours import build_cloud
from graphfit.search.scan import PairScanner

_USUAL_TOL = 1e-4
# A fit leaves weights and degrees uncertain by a few times the square root of its tolerance.
_ALLOWANCE = 5
_LISTED = 16
_SCORE_ERROR = 0.25


@dataclass(frozen=True, eq=False)
class TrussCheck:
    """The result of `check_truss`. It is true in a condition if both errors are within `tol`.

    Attributes
    ----------
    bar_error : float
        The fastest change in the length of a bar, over the root mean square residual.
    strut_error : float
        The fastest shortening of any pair, in the same unit.
    tol : float
    bars : ndarray of shape (n_bars, 2)
        The edges whose ends both have a degree above ``1 + tol``, as row numbers.
    """

    bar_error: float
    strut_error: float
    tol: float
    bars: Integers = field(repr=False)

    def __bool__(self) -> bool:
        return max(self.bar_error, self.strut_error) <= self.tol


def check_truss(graph: Graph, tol: float | None = None) -> TrussCheck:
    """Check that the residuals, taken as velocities, are a motion that a truss allows.

    At a hard or soft optimum every pair of points is a strut, which that motion does not shorten.
    An edge between two vertices of degree above 1 is a bar, whose length it keeps. The conditions
    are necessary. It is the certificate that proves a graph optimal.

    Parameters
    ----------
    graph : Graph
        Hard, soft, k-NN or epsilon, with no lift.
    tol : float, optional
        By default 5 times the square root of the fit's `tol`, which is usually 0.05.

    Returns
    -------
    TrussCheck
    """
    frame = framework_of(graph, "check_truss")
    if tol is None:
        tol = _ALLOWANCE * math.sqrt(graph.parameters.get("tol", _USUAL_TOL))
    tol = check_positive("tol", tol)
    source, target, _ = frame.edges
    is_bar = np.minimum(frame.degrees[source], frame.degrees[target]) > 1 + tol
    bars = np.array([source[is_bar], target[is_bar]])
    speed = math.sqrt(frame.objective / len(frame.points)) or 1.0
    bar_error = np.abs(_stretch_rates(frame, *bars)).max(initial=0)
    strut_error = (-_stretch_rates(frame, *_closing_pairs(frame))).max(initial=0)
    return TrussCheck(
        float(bar_error / speed), float(strut_error / speed), tol, graph.distinct[bars.T]
    )


def _stretch_rates(frame: Framework, source: Integers, target: Integers) -> Floats:
    products, squares = np.zeros((2, len(source)))
    for values, velocities in zip(frame.points.T, frame.residuals.T, strict=True):
        differences = values[source] - values[target]
        products += differences * (velocities[source] - velocities[target])
        squares += differences**2
    return products / np.sqrt(squares)


def _closing_pairs(frame: Framework) -> tuple[Integers, Integers]:
    """Each point with its nearest, and with those of all whose squared distance falls fastest."""
    n_points = len(frame.points)
    with Workers() as workers:
        cloud = build_cloud(frame.points, _LISTED, workers)
        varying = np.ptp(frame.points, axis=0) > 0
        velocities = padded(frame.residuals[cloud.rows][:, varying] / cloud.unit)
        (closing, _), _ = PairScanner(cloud.points, cloud.n_columns, workers).lowest(
            velocities, np.zeros(n_points), _LISTED, np.zeros(n_points), _SCORE_ERROR
        )
    partners = np.hstack([cloud.neighbours, closing])
    return cloud.rows[np.nonzero(partners >= 0)[0]], cloud.rows[partners[partners >= 0]]
