"""Fitting a graph to a table."""

import warnings
from collections.abc import Callable
from typing import Any, Literal, get_args

from sklearn.exceptions import ConvergenceWarning

from graphfit.core.checks import check_choice, check_fraction, check_positive
from graphfit.core.graph import Graph
from graphfit.core.space import Metric
from graphfit.core.workers import Workers
from graphfit.fitting.assembly import prepare_vertices
from graphfit.fitting.progress import Progress
from graphfit.fitting.solver import Solver
from graphfit.prepare.scaling import Scale

Model = Literal["soft", "hard"]


def fit_graph(
    X: Any,
    model: Model = "soft",
    *,
    alpha: float = 0.1,
    tol: float = 1e-4,
    metric: Metric = "euclidean",
    scale: Scale = "none",
    merge: float = 0,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> Graph:
    """Find the graph that best explains each row as an average of its neighbours.

    The weights minimise ``|L X|²`` over all pairs of distinct rows, where ``L`` is the Laplacian.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
    model : {"soft", "hard"}
        The hard graph gives every row a weighted degree of at least 1. The soft graph lets
        degrees fall short, by a mean square of at most `alpha`.
    alpha : float in [0, 1)
    tol : float
        The gap between the objective and the proven lower bound at which to stop.
    metric : {"euclidean", "cosine"}
        "cosine" gives every row unit length first.
    scale : {"none", "standard", "auto"}
        "standard" gives each column unit variance. "auto" does so unless they share one unit.
    merge : float in [0, 1)
        Rows closer than this share of the distance to their 10th neighbour count as copies.
        Identical rows always do. A copy is tied to its first occurrence by one edge of weight 1.
    time_limit : float, optional
        Seconds after which to return the best feasible graph so far.
    n_jobs : int, optional
        The number of threads; all cores by default. It does not change the result.
    progress : callable, optional
        Called now and then with a `Progress`.

    Returns
    -------
    Graph
        With a `certificate`.

    Warns
    -----
    ConvergenceWarning
        If a limit ended the solve. The graph is still feasible, and its gap is true.

    Examples
    --------
    >>> graph = fit_graph([[0.0], [1.0], [2.0]], "hard")
    >>> graph.adjacency.toarray().round(2)
    array([[0., 1., 0.],
           [1., 0., 1.],
           [0., 1., 0.]])
    >>> round(graph.certificate.objective, 2), graph.certificate.status
    (2.0, 'optimal')
    """
    check_choice("model", model, get_args(Model))
    alpha, tol = check_fraction("alpha", alpha), check_fraction("tol", check_positive("tol", tol))
    if time_limit is not None:
        check_positive("time_limit", time_limit)
    parameters = {"alpha": alpha if model == "soft" else 0.0, "tol": tol}
    with Workers(n_jobs, time_limit) as workers:
        vertices = prepare_vertices(X, metric, scale, merge, workers)
        solver = Solver(vertices.distinct.cloud, parameters["alpha"], tol, workers)
        edges, certificate = solver.solve(progress)
    if certificate.status == "stopped":
        cause, remedy = (
            ("time limit", "Raise the time limit")
            if workers.out_of_time
            else ("limit on its effort", "Raise tol, merge near twins or drop far outliers")
        )
        warnings.warn(
            f"The fit reached the {cause} with a gap of {certificate.gap:.1e}. The graph is "
            f"feasible, but may not be optimal. {remedy}.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return vertices.join(edges, model, parameters, certificate)
