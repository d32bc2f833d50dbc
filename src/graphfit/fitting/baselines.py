"""The usual graphs, with a parameter to guess, to compare a fitted graph with."""

from typing import Any

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.core.graph import Edges, Graph, squared_lengths
from graphfit.fitting.assembly import PreparedRows, prepare_rows
from graphfit.fitting.spec import DEFAULT_NEIGHBORS, GraphSpec
from graphfit.kernels.workers import Workers

MAX_EDGES = 50_000_000
# Far smaller weights would vanish beside others, and leave a Laplacian numerically singular.
_LEAST_WEIGHT = 1e-12
_SAMPLED_ROWS = 200
_PAIRS_PER_CHUNK = 20_000_000


def build_knn(X: Any, spec: GraphSpec) -> Graph:
    """The graph of each distinct row's nearest neighbours."""
    k = int(spec.n_neighbors or DEFAULT_NEIGHBORS)
    n_rows = X.shape[0] if getattr(X, "shape", None) else 0
    _check_size(n_rows * min(k, n_rows), "k")
    with Workers(spec.n_jobs) as workers:
        prepared, cloud = prepare_rows(X, spec, workers)
    neighbours = cloud.neighbours[:, :k]
    own = np.arange(len(neighbours))[:, None]
    pairs = np.unique(np.minimum(own, neighbours) * len(own) + np.maximum(own, neighbours))
    return _weigh(prepared, cloud.rows[np.array(np.divmod(pairs, len(own)))], spec, {"k": k})


def build_epsilon(X: Any, spec: GraphSpec) -> Graph:
    """The graph of the pairs within a radius."""
    from sklearn.neighbors import NearestNeighbors  # slow to import

    radius = float(spec.radius or 0)
    with Workers(spec.n_jobs) as workers:
        prepared, cloud = prepare_rows(X, spec, workers)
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
        lengths = np.sqrt(squared_lengths(prepared.points, *cloud.rows[pairs]))
        found.append(pairs[:, lengths <= radius])
    return _weigh(prepared, cloud.rows[np.concatenate(found, axis=1)], spec, {"radius": radius})


def _check_size(n_edges: float, parameter: str) -> None:
    if n_edges > MAX_EDGES:
        raise ValueError(
            f"The graph would have about {n_edges:,.0f} edges, above the limit of {MAX_EDGES:,}. "
            f"Use a smaller {parameter}."
        )


def _weigh(
    prepared: PreparedRows,
    pairs: Integers,
    spec: GraphSpec,
    parameters: dict[str, Any],
) -> Graph:
    weights, sigma = spec.weights or "unweighted", spec.sigma and float(spec.sigma)
    source, target = pairs
    values: Floats = np.ones(len(source))
    if weights == "gaussian" and len(source):
        lengths = np.sqrt(squared_lengths(prepared.points, source, target))
        sigma = sigma or float(np.median(lengths))
        values = np.maximum(np.exp(-0.5 * (lengths / sigma) ** 2), _LEAST_WEIGHT)
    parameters = {**parameters, "weights": weights, "sigma": sigma}
    return prepared.join(Edges(source, target, values), spec.model, parameters)
