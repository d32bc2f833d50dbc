"""Fitting a graph to a table."""

import warnings
from collections.abc import Callable
from typing import Any, Literal, get_args

from sklearn.exceptions import ConvergenceWarning

from graphfit.core.certificate import Certificate
from graphfit.core.checks import check_choice, check_fraction, check_positive
from graphfit.core.files import PathLike
from graphfit.core.graph import Edges, Graph
from graphfit.core.space import Metric
from graphfit.core.workers import Workers
from graphfit.fitting.assembly import prepare_vertices
from graphfit.fitting.lifts import Lift, build_problem, check_lift
from graphfit.fitting.progress import Progress
from graphfit.fitting.restarts import Checkpoint, starting_edges
from graphfit.fitting.solver import Solver
from graphfit.prepare.scaling import Scale

Model = Literal["soft", "hard", "nondegree"]


def fit_graph(
    X: Any,
    model: Model = "soft",
    *,
    alpha: float = 0.1,
    tol: float = 1e-4,
    lift: Lift | None = None,
    radius: float | None = None,
    sigma: float | None = None,
    metric: Metric = "euclidean",
    scale: Scale = "none",
    merge: float = 0,
    certify: bool = True,
    start: Graph | None = None,
    checkpoint: PathLike | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    client: Any = None,
    progress: Callable[[Progress], object] | None = None,
) -> Graph:
    """Find the graph that best explains each row as an average of its neighbours.

    The weights minimise ``|L X|²`` over all pairs of distinct rows, where ``L`` is the Laplacian.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
    model : {"soft", "hard", "nondegree"}
        The hard graph gives every row a weighted degree of at least 1. The soft graph lets
        degrees fall short, by a mean square of at most `alpha`. The non-degree graph minimises
        ``|X - W X|²`` with no constraint, and is meant to be used with a `lift`.
    alpha : float in [0, 1)
    tol : float
        The gap between the objective and the proven lower bound at which to stop.
    lift : {"plane", "sphere", "centered-sphere", "gaussian"}, optional
        A transform of the centred points: a constant extra column (non-degree only), a
        stereographic projection, the same with the centre of mass at the origin, or the features
        of the Gaussian kernel.
    radius : float, optional
        The plane's height or the sphere's radius; by default the largest absolute centred value.
    sigma : float, optional
        The kernel's width. By default it is the median distance to the 10th neighbour, halved for
        the non-degree graph and doubled for the others.
    metric : {"euclidean", "cosine"}
        "cosine" gives every row unit length first.
    scale : {"none", "standard", "auto"}
        "standard" gives each column unit variance. "auto" does so unless they share one unit.
    merge : float in [0, 1)
        Rows closer than this share of the distance to their 10th neighbour count as copies.
        Identical rows always do. A copy is tied to its first occurrence by one edge of weight 1.
    certify : bool
        If False, search only a sample of all pairs, for neighbours too. That is faster on large
        tables, and proves nothing: the status is "unproven" and the lower bound 0.
    start : Graph, optional
        An earlier graph of the same rows, or of the first of them, to start from.
    checkpoint : path, optional
        A file to save the graph to while the fit runs. If it exists, the fit resumes from it.
    time_limit : float, optional
        Seconds after which to return the best feasible graph so far.
    n_jobs : int, optional
        The number of threads; all cores by default. It does not change the result.
    client : dask.distributed.Client, optional
        A cluster on which to search for neighbours and scan all pairs.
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
    check_lift(model, lift, radius, sigma)
    softness = {"soft": alpha, "hard": 0.0, "nondegree": None}[model]
    saved = None if checkpoint is None else Checkpoint(checkpoint)

    with Workers(n_jobs, time_limit, client) as workers:
        vertices = prepare_vertices(X, metric, scale, merge, workers, exact=certify)
        problem, settings = build_problem(vertices.cloud, softness, lift, radius, sigma, workers)
        parameters = ({} if softness is None else {"alpha": softness}) | {"tol": tol} | settings
        rows = problem.space.cloud.rows
        if saved is not None:
            start = saved.load(vertices.points) or start
        initial = None if start is None else starting_edges(start, rows, len(vertices.points))
        solver = Solver(problem, initial, tol, certify, workers)

        def to_graph(edges: Edges, certificate: Certificate) -> Graph:
            between_rows = Edges(rows[edges.source], rows[edges.target], edges.weight)
            return vertices.join(between_rows, model, parameters, certificate)

        def after_round() -> None:
            if saved is not None:
                saved.save_if_due(lambda: to_graph(*solver.snapshot()))
            if progress is not None:
                progress(solver.progress())

        edges, certificate = solver.solve(after_round)
    graph = to_graph(edges, certificate)
    if saved is not None:
        saved.save(graph)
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
    return graph
