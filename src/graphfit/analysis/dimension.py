"""Intrinsic dimension, read from the average degree of the soft graph."""

import json
import warnings
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, get_args

import numpy as np
from scipy.interpolate import make_interp_spline
from sklearn.exceptions import ConvergenceWarning

from graphfit.analysis.span import span_coordinates
from graphfit.core.arrays import Floats
from graphfit.core.checks import check_choice, check_rows
from graphfit.core.graph import Graph
from graphfit.core.space import Metric, to_points
from graphfit.fitting.builders import fit_graph
from graphfit.prepare.scaling import Scale, fit_scaling

MIN_ROWS, MAX_ROWS = 20, 5000
_THINNING = _THINNED_SAMPLES = 4
_LEAST_THINNED_ROWS = 50
_DEVIATIONS_IN_95_PERCENT = 1.96


@dataclass(frozen=True)
class Dimension:
    """The result of `intrinsic_dimension`.

    Attributes
    ----------
    dimension : float
    interval : tuple of float
        The dimensions whose flat clouds give this degree in 95% of samples. It does not allow for
        curvature or noise.
    average_degree : float
        The mean number of neighbours in the soft graph.
    n_rows : int
        The number of distinct rows in that graph.
    sample_size : int
        The number of rows in the graphs that `dimension` was read from. It is below `n_rows` where
        thinner samples gave a clearly lower dimension, which is a sign of noise.
    """

    dimension: float
    interval: tuple[float, float]
    average_degree: float
    n_rows: int
    sample_size: int


def intrinsic_dimension(
    X: Any, *, scale: Scale = "none", metric: Metric = "euclidean", n_jobs: int | None = None
) -> Dimension:
    """Estimate how many dimensions the rows fill, from the average degree of their soft graph.

    The answer is the dimension in which a flat cloud of as many points has the same degree. It is
    at least 1, and at most the dimension of the rows' affine span. Copies and near twins count
    once. Samples of a quarter of the rows, a sixteenth and so on are read too, and one whose
    interval is wholly lower takes over. Of over 5,000 distinct rows, a fixed sample is used.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_rows, n_columns), or Graph
        At least 20 distinct rows. Of a Graph, only the points are used.
    scale : {"none", "standard", "auto"}
        As for `fit_graph`. A column of far greater spread hides the others, so scale columns
        that differ in unit.
    metric : {"euclidean", "cosine"}
    n_jobs : int, optional
        The number of threads; all cores by default.

    Returns
    -------
    Dimension

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((500, 4)) @ rng.normal(size=(4, 30))
    >>> round(intrinsic_dimension(X).dimension)
    4
    """
    check_choice("metric", metric, get_args(Metric))
    if isinstance(X, Graph):
        if X.points is None:
            raise ValueError("This Graph has no points. Pass the table of points itself.")
        X = X.points
    rows = check_rows(X)
    points = to_points(rows, fit_scaling(rows, scale, centre=metric == "euclidean"), metric)
    # Sorting makes the sample and the choice among near twins the same for any order of rows.
    points = np.unique(points, axis=0)
    _check_enough(len(points))
    points = points[np.random.default_rng(0).permutation(len(points))[:MAX_ROWS]]
    graph = calibrated_graph(points, n_jobs)
    points = points[graph.distinct]
    span = span_coordinates(points).shape[1]
    if span > 1:
        _check_enough(len(points))

    estimates, sample_size = _read_calibration([graph]), len(points)
    # Noise raises the degree among near points only, so a thinner sample sees past it.
    size = len(points) // _THINNING
    while size >= _LEAST_THINNED_ROWS and span > 1 and estimates[0] > 1:
        samples = points[: _THINNED_SAMPLES * size].reshape(_THINNED_SAMPLES, size, -1)
        thinned = _read_calibration([calibrated_graph(sample, n_jobs) for sample in samples])
        if thinned[2] < estimates[0]:
            estimates, sample_size = thinned, size
        size //= _THINNING
    low, dimension, high = np.clip(estimates, 1, span).tolist()
    return Dimension(dimension, (low, high), graph.average_degree, len(points), sample_size)


def calibrated_graph(points: Floats, n_jobs: int | None = None) -> Graph:
    """The soft graph, with the settings that the calibration holds for."""
    with warnings.catch_warnings():
        # The degree settles long before the bound does, which is slow on curves.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return fit_graph(points, alpha=0.1, tol=1e-3, merge=0.1, n_jobs=n_jobs)


def _read_calibration(graphs: list[Graph]) -> Floats:
    """The least, the likeliest and the greatest dimension for graphs of about one size."""
    n_rows = np.mean([len(graph.distinct) for graph in graphs])
    table = _calibration()
    log_rows, log_dimensions = np.log(table["rows"]), np.log(table["dimensions"])
    log_degrees, deviations = (
        make_interp_spline(log_rows, values, k=1)(np.log(n_rows))
        for values in (np.log(table["degrees"]), table["deviations"])
    )
    observed = np.log([graph.average_degree for graph in graphs]).mean()
    margin = _DEVIATIONS_IN_95_PERCENT * np.interp(observed, log_degrees, deviations)
    inverse = make_interp_spline(log_degrees, log_dimensions, k=1)
    return np.exp(inverse(observed + margin * np.array([-1, 0, 1])))


@cache
def _calibration() -> dict[str, Any]:
    """The table that benchmarks/calibrate_dimension.py writes."""
    return json.loads(files("graphfit.analysis").joinpath("calibration.json").read_bytes())


def _check_enough(n_rows: int) -> None:
    if n_rows < MIN_ROWS:
        raise ValueError(
            f"An estimate of dimension needs at least {MIN_ROWS} distinct rows, and X has "
            f"{n_rows}. Pass more rows."
        )
