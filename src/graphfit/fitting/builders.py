"""The public functions that build a graph. Each describes it as a `GraphSpec`."""

from collections.abc import Callable
from typing import Any, get_args

from graphfit.core.checks import check_choice, check_count
from graphfit.core.files import PathLike
from graphfit.core.graph import Graph
from graphfit.core.space import Metric
from graphfit.fitting.progress import Progress
from graphfit.fitting.spec import DEFAULT_NEIGHBORS, DEFAULT_TOL, GraphSpec, Lift, Model, Weights
from graphfit.prepare.scaling import Scale


def fit_graph(
    X: Any,
    model: Model = "soft",
    *,
    alpha: float | None = None,
    tol: float = DEFAULT_TOL,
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
    alpha : float in [0, 1), optional
        For the soft graph; 0.1 by default.
    tol : float
        The gap between the objective and the proven lower bound at which to stop.
    lift : {"plane", "sphere", "centered-sphere", "gaussian"}, optional
        A transform of the centred points: a constant extra column (non-degree only), a
        stereographic projection, the same with the centre of mass at the origin, or the features
        of the Gaussian kernel.
    radius : float, optional
        The plane's height or the sphere's radius; by default the largest absolute centred value
        for the plane, and the length of the longest centred row for a sphere.
    sigma : float, optional
        The kernel's width. By default it is the median distance to the 10th neighbour, halved for
        the non-degree graph and doubled for the others.
    metric : {"euclidean", "cosine"}
        "cosine" gives every row unit length first.
    scale : {"none", "standard", "auto"}
        "standard" gives each column unit variance. "auto" does so unless they share one unit.
    merge : float in [0, 1)
        Two rows count as copies if they are closer than this share of their distance to any other
        row. Three rows must be within its square, and so on. Identical rows always are copies.
        A copy is tied to its first occurrence by one edge of weight 1.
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
        If the gap is above `tol`, or the optimum is 0. The graph is still feasible, and its gap is
        true.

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
    return GraphSpec(
        model,
        metric,
        scale,
        merge,
        alpha=alpha,
        lift=lift,
        radius=radius,
        sigma=sigma,
        tol=tol,
        certify=certify,
        start=start,
        checkpoint=checkpoint,
        time_limit=time_limit,
        n_jobs=n_jobs,
        client=client,
        progress=progress,
    ).build(X)


def knn_graph(
    X: Any,
    k: int = DEFAULT_NEIGHBORS,
    *,
    weights: Weights = "unweighted",
    sigma: float | None = None,
    metric: Metric = "euclidean",
    scale: Scale = "none",
    merge: float = 0,
    n_jobs: int | None = None,
) -> Graph:
    """Join two distinct rows if either is among the other's `k` nearest.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
    k : int
        With fewer than ``k + 1`` distinct rows, all pairs are joined.
    weights : {"unweighted", "gaussian"}
        1, or ``exp(-distance**2 / (2 * sigma**2))`` but at least 1e-12.
    sigma : float, optional
        By default the median length of an edge.
    metric, scale, merge, n_jobs
        As in `fit_graph`.

    Examples
    --------
    >>> knn_graph([[0.0], [1.0], [3.0]], 1).adjacency.toarray()
    array([[0., 1., 0.],
           [1., 0., 1.],
           [0., 1., 0.]])
    """
    k = check_count("k", k)
    return GraphSpec(
        "knn", metric, scale, merge, n_neighbors=k, weights=weights, sigma=sigma, n_jobs=n_jobs
    ).build(X)


def epsilon_graph(
    X: Any,
    radius: float,
    *,
    weights: Weights = "unweighted",
    sigma: float | None = None,
    metric: Metric = "euclidean",
    scale: Scale = "none",
    merge: float = 0,
    n_jobs: int | None = None,
) -> Graph:
    """Join the distinct rows that lie within `radius` of each other.

    Distances are measured after scaling, and between unit vectors under the cosine metric. The
    other parameters are those of `knn_graph`.

    Examples
    --------
    >>> epsilon_graph([[0.0], [1.0], [3.0]], 1.5).degrees
    array([1., 1., 0.])
    """
    return GraphSpec(
        "epsilon", metric, scale, merge, radius=radius, weights=weights, sigma=sigma, n_jobs=n_jobs
    ).build(X)
