"""Intrinsic dimension, read from the average degree of the soft graph.

The degree is exact on flat clouds, and curvature and noise raise it. The growth of the distances to
each row's neighbours suffers less from them, so it serves as a check and as the second answer.
"""

import json
import math
import warnings
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, get_args

import numpy as np
from scipy.interpolate import make_interp_spline
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors

from graphfit.analysis.span import span_coordinates
from graphfit.core.arrays import Floats
from graphfit.core.checks import check_choice, check_rows
from graphfit.core.graph import Graph, squared_lengths
from graphfit.core.space import Metric, to_points
from graphfit.fitting.builders import fit_graph
from graphfit.prepare.scaling import Scale, fit_scaling

MIN_ROWS, MAX_ROWS = 20, 5000
_THINNING = _THINNED_SAMPLES = 4
_LEAST_THINNED_ROWS = 50
_DEVIATIONS_IN_95_PERCENT = 1.96
FEW_NEIGHBOURS, _MORE_NEIGHBOURS = 5, 10
_TIE = 1e-9
# A flat cloud has at most this share of its variance outside its own dimensions.
_MOST_FLAT_LEFTOVER = 0.005
_INTERVAL_SLACK = 1.05
# The variance of the squared radius, as a share of a Gaussian's. A cube has 0.4.
_MOST_SHELL_THICKNESS = 0.03
# The logarithms of a flat cloud's two estimates differ by less than this plus this over sqrt(rows).
_FLAT_DISAGREEMENT = (0.07, 1.7)
# Noise lowers the estimate from more neighbours below this share of that from few.
_NOISY_DECLINE = 0.9
# Up to this dimension, neighbours are near enough for a curved sheet to look flat.
_SAFE_CURVED_DIMENSION = 3.5
# Above this many dimensions for each doubling of the rows, no row has near neighbours at all.
_MOST_DIMENSIONS_PER_DOUBLING = 3


@dataclass(frozen=True)
class Dimension:
    """The result of `intrinsic_dimension`.

    Attributes
    ----------
    dimension : float
    interval : tuple of float
        The dimensions whose flat clouds give this degree in 95% of samples. Where the rows are not
        flat, it reaches down to what the distances to their neighbours suggest.
    average_degree : float
        The mean number of neighbours in the soft graph.
    n_rows : int
        The number of distinct rows in that graph.
    sample_size : int
        The number of rows in the graphs that `dimension` was read from. It is below `n_rows` where
        thinner samples gave a clearly lower dimension, which is a sign of noise.
    caution : str or None
        Such as "too high, because the rows are noisy", where the answer may be off.
    """

    dimension: float
    interval: tuple[float, float]
    average_degree: float
    n_rows: int
    sample_size: int
    caution: str | None = None


def intrinsic_dimension(
    X: Any, *, scale: Scale = "none", metric: Metric = "euclidean", n_jobs: int | None = None
) -> Dimension:
    """Estimate how many dimensions the rows fill, from the average degree of their soft graph.

    The answer is the dimension in which a flat cloud of as many points has the same degree. It is
    at least 1, and at most the dimension of the rows' affine span. Copies and near twins count
    once. Samples of a quarter of the rows, a sixteenth and so on are read too, and one whose
    interval is wholly lower takes over. Where the rows are not flat, an estimate from the distances
    to their neighbours takes over if it is lower. Of over 5,000 distinct rows, a sample is used.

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

    Warns
    -----
    UserWarning
        If the answer may be off, because the rows are noisy, curved, too few or on a lattice.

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

    estimates, graphs = _read_degrees([graph]), [graph]
    # Noise raises the degree among near points only, so a thinner sample sees past it.
    size = len(points) // _THINNING
    while size >= _LEAST_THINNED_ROWS and span > 1 and estimates[0] > 1:
        samples = points[: _THINNED_SAMPLES * size].reshape(_THINNED_SAMPLES, size, -1)
        thinner = [calibrated_graph(sample, n_jobs) for sample in samples]
        if (thinned := _read_degrees(thinner))[2] < estimates[0]:
            estimates, graphs = thinned, thinner
        size //= _THINNING
    caution = None
    if span > 1:
        estimates, caution = _allow_for_shape(np.minimum(estimates, span), graphs, points)
    if caution:
        warnings.warn(f"The estimate of dimension may be {caution}.", stacklevel=2)
    low, dimension, high = np.clip(estimates, 1, span).tolist()
    sample_size = len(points) if graphs[0] is graph else graphs[0].n_vertices
    return Dimension(
        dimension, (low, high), graph.average_degree, len(points), sample_size, caution
    )


def _allow_for_shape(
    estimates: Floats, graphs: list[Graph], points: Floats
) -> tuple[Floats, str | None]:
    """Lower the estimates if `points`, which `graphs` sample, are not flat. Say what is left."""
    low, dimension, high = estimates
    samples = [graph.points[graph.distinct] for graph in graphs if graph.points is not None]
    n_rows = min(map(len, samples))
    if n_rows <= _MORE_NEIGHBOURS:
        return estimates, None
    logs = np.vstack([log_distances(sample) for sample in samples])
    if np.median(logs[:, 1] - logs[:, 0]) < _TIE:
        return np.array([low, dimension, np.inf]), "too low, because the rows lie on a lattice"
    few, more = distance_growth(logs, FEW_NEIGHBOURS), distance_growth(logs, _MORE_NEIGHBOURS)
    tolerance = _FLAT_DISAGREEMENT[0] + _FLAT_DISAGREEMENT[1] / math.sqrt(n_rows)
    thinned = len(graphs) > 1
    caution = None
    if (
        thinned
        or _is_bent(points, int(_INTERVAL_SLACK * high))
        or _read_growth(few, n_rows) < dimension * math.exp(-tolerance)
    ):
        dimension = min(dimension, _read_growth(min(few, more), n_rows))
        low = min(few, more, dimension * low / estimates[1])
        if (thinned or more < _NOISY_DECLINE * few) and round(dimension) > 1:
            caution = "too high, because the rows are noisy"
        elif dimension > _SAFE_CURVED_DIMENSION:
            caution = "too high, because the rows are curved, clustered or noisy"
    if not caution and dimension > _MOST_DIMENSIONS_PER_DOUBLING * math.log2(len(points)):
        low = min(low, more)
        caution = "too high, because there are too few rows to tell whether they are curved"
    return np.array([low, dimension, high]), caution


def _is_bent(points: Floats, dimension: int) -> bool:
    """Whether the points spread beyond so many axes, or lie on a shell, as encoded angles do."""
    offsets = points - points.mean(axis=0)
    offsets /= np.abs(offsets).max()
    variances = np.linalg.svd(offsets, compute_uv=False) ** 2 / len(points)
    thickness = np.square(offsets).sum(axis=1).var() / (2 * variances @ variances)
    leftover = variances[dimension:].sum() / variances.sum()
    return bool(leftover > _MOST_FLAT_LEFTOVER or thickness < _MOST_SHELL_THICKNESS)


def log_distances(points: Floats) -> Floats:
    """The logarithms of the distances to each point's 10 nearest, in rising order."""
    search = NearestNeighbors(n_neighbors=_MORE_NEIGHBOURS, algorithm="brute")
    nearest = search.fit(points - np.median(points, axis=0)).kneighbors(return_distance=False)
    rows = np.repeat(np.arange(len(points)), _MORE_NEIGHBOURS)
    squares = squared_lengths(points, rows, nearest.ravel()).reshape(nearest.shape)
    return np.sort(np.log(squares)) / 2


def distance_growth(logs: Floats, count: int) -> float:
    """Levina and Bickel's estimate from `count` neighbours. It is low in many dimensions."""
    return 1 / float((logs[:, [count - 1]] - logs[:, : count - 1]).mean())


def calibrated_graph(points: Floats, n_jobs: int | None = None) -> Graph:
    """The soft graph, with the settings that the calibration holds for."""
    with warnings.catch_warnings():
        # The degree settles long before the bound does, which is slow on curves.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return fit_graph(points, alpha=0.1, tol=1e-3, merge=0.1, n_jobs=n_jobs)


def _read_degrees(graphs: list[Graph]) -> Floats:
    """The least, the likeliest and the greatest dimension for graphs of about one size."""
    n_rows = np.mean([len(graph.distinct) for graph in graphs])
    log_degrees = _at_size(np.log(_calibration()["degrees"]), n_rows)
    deviations = _at_size(_calibration()["deviations"], n_rows)
    observed = np.log([graph.average_degree for graph in graphs]).mean()
    margin = _DEVIATIONS_IN_95_PERCENT * np.interp(observed, log_degrees, deviations)
    return _dimensions_at(observed + margin * np.array([-1, 0, 1]), log_degrees)


def _read_growth(growth: float, n_rows: int) -> float:
    """The dimension of a flat cloud that has this `distance_growth`."""
    return float(_dimensions_at(np.log(growth), _at_size(np.log(_calibration()["growth"]), n_rows)))


def _at_size(table: Floats, n_rows: Any) -> Floats:
    return make_interp_spline(np.log(_calibration()["rows"]), table, k=1)(np.log(n_rows))


def _dimensions_at(observed: Floats, expected: Floats) -> Floats:
    return np.exp(make_interp_spline(expected, np.log(_calibration()["dimensions"]), k=1)(observed))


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
