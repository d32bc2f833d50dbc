"""The usual graphs, with a parameter to guess, to compare a fitted graph with."""

from typing import Any, Literal, get_args

import numpy as np
from sklearn.neighbors import NearestNeighbors

from graphfit.core.arrays import Floats, Integers
from graphfit.core.checks import check_choice, check_count, check_positive
from graphfit.core.graph import Edges, Graph, squared_lengths
from graphfit.core.space import Metric
from graphfit.core.workers import Workers
from graphfit.fitting.assembly import Vertices, prepare_vertices
from graphfit.prepare.scaling import Scale

Weights = Literal["unweighted", "gaussian"]
MAX_EDGES = 50_000_000
# Far smaller weights would vanish beside others, and leave a Laplacian numerically singular.
_LEAST_WEIGHT = 1e-12
_SAMPLED_ROWS = 200
_PAIRS_PER_CHUNK = 20_000_000


def knn_graph(
    X: Any,
    k: int = 10,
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
    k, sigma = check_count("k", k), _check_weights(weights, sigma)
    n_rows = X.shape[0] if getattr(X, "shape", None) else 0
    _check_size(n_rows * min(k, n_rows), "k")
    with Workers(n_jobs) as workers:
        vertices = prepare_vertices(X, metric, scale, merge, workers, k)
    neighbours = vertices.cloud.neighbours[:, :k]
    own = np.arange(len(neighbours))[:, None]
    pairs = np.unique(np.minimum(own, neighbours) * len(own) + np.maximum(own, neighbours))
    return _weigh(vertices, *np.divmod(pairs, len(own)), "knn", {"k": k}, weights, sigma)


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
    radius, sigma = check_positive("radius", radius), _check_weights(weights, sigma)
    with Workers(n_jobs) as workers:
        vertices = prepare_vertices(X, metric, scale, merge, workers)
    cloud = vertices.cloud
    # The search rounds its distances, so it looks a little further and exact lengths decide.
    reach = radius / cloud.unit + 1e-6
    search = NearestNeighbors(radius=reach, n_jobs=workers.count).fit(cloud.points)
    sample = cloud.points[:: max(1, len(cloud.points) // _SAMPLED_ROWS)]
    degree = search.radius_neighbors_graph(sample).nnz / len(sample)
    _check_size(degree * len(cloud.points) / 2, "radius")
    step = max(1, int(_PAIRS_PER_CHUNK / degree))
    found = []
    for start in range(0, len(cloud.points), step):
        near = search.radius_neighbors_graph(cloud.points[start : start + step]).tocoo()
        pairs = np.array([near.row + start, near.col])
        pairs = pairs[:, pairs[0] < pairs[1]]
        lengths = np.sqrt(squared_lengths(vertices.points, *cloud.rows[pairs]))
        found.append(pairs[:, lengths <= radius])
    source, target = np.concatenate(found, axis=1)
    return _weigh(vertices, source, target, "epsilon", {"radius": radius}, weights, sigma)


def _check_weights(weights: Weights, sigma: float | None) -> float | None:
    check_choice("weights", weights, get_args(Weights))
    if sigma is not None and weights != "gaussian":
        raise ValueError('sigma only applies to weights="gaussian". Pass that, or leave it out.')
    return None if sigma is None else check_positive("sigma", sigma)


def _check_size(n_edges: float, parameter: str) -> None:
    if n_edges > MAX_EDGES:
        raise ValueError(
            f"The graph would have about {n_edges:,.0f} edges, above the limit of {MAX_EDGES:,}. "
            f"Use a smaller {parameter}."
        )


def _weigh(
    vertices: Vertices,
    source: Integers,
    target: Integers,
    model: str,
    parameters: dict[str, Any],
    weights: Weights,
    sigma: float | None,
) -> Graph:
    source, target = vertices.cloud.rows[source], vertices.cloud.rows[target]
    values: Floats = np.ones(len(source))
    if weights == "gaussian" and len(source):
        lengths = np.sqrt(squared_lengths(vertices.points, source, target))
        sigma = sigma or float(np.median(lengths))
        values = np.maximum(np.exp(-0.5 * (lengths / sigma) ** 2), _LEAST_WEIGHT)
    parameters = {**parameters, "weights": weights, "sigma": sigma}
    return vertices.join(Edges(source, target, values), model, parameters)
