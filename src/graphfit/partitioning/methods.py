"""`partition`: checking a request, choosing its method and describing the result."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.adjacency import check_adjacency, edges_of
from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.checks import check_choice, check_count, check_fraction, check_positive
from graphfit.core.graph import Edges, Graph
from graphfit.kernels.workers import Workers
from graphfit.partitioning import bisection, geometric
from graphfit.partitioning.balancing import balance
from graphfit.partitioning.bubbles import grow_bubbles
from graphfit.partitioning.growing import grow_parts
from graphfit.partitioning.libraries import (
    is_installed,
    kahip_labels,
    metis_labels,
    suits_libraries,
)
from graphfit.partitioning.network import Capacity, Network, as_network, cut_of, part_weights
from graphfit.partitioning.tournament import Tournament
from graphfit.partitioning.vertex_data import check_coordinates, check_vertex_weights

Method = Literal[
    "auto", "metis", "kahip", "spectral", "coordinate", "inertial", "circles", "levelset", "bubble"
]
MAX_EFFORT = 10_000
_LIBRARIES = {"metis": "pymetis", "kahip": "kahip"}
GEOMETRIC: dict[str, geometric.Heights] = {
    "coordinate": geometric.axis_heights,
    "inertial": geometric.inertial_heights,
    "circles": geometric.circle_heights,
}


@dataclass(frozen=True, eq=False, repr=False)
class Partition:
    """A split of a graph's vertices into parts.

    Attributes
    ----------
    labels : ndarray of shape (n_vertices,)
        Each vertex's part, counting from 0.
    cut : float
        The total weight of the edges between parts.
    imbalance : float
        How far the heaviest part is above an even share (rounded up), as a fraction of it.
    sizes, weights : ndarray of shape (n_parts,)
        The number of vertices in each part, and their total weight.
    boundary : ndarray
        The vertices that have a neighbour in another part, in order.
    connected : ndarray of shape (n_parts,)
        Whether each part is in one piece.
    """

    labels: Integers
    cut: float
    imbalance: float
    sizes: Integers
    weights: Floats
    boundary: Integers
    connected: Booleans

    def __repr__(self) -> str:
        return (
            f"<Partition: {len(self.sizes)} parts of {len(self.labels)} vertices, "
            f"cut {self.cut:.7g}, imbalance {self.imbalance:.1%}>"
        )


def partition(
    A: Any,
    n_parts: int,
    method: Method = "auto",
    imbalance: float = 0.03,
    *,
    coordinates: ArrayLike | None = None,
    vertex_weights: ArrayLike | None = None,
    refine: bool = False,
    effort: float = 1,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Partition:
    """Split a graph into parts of nearly equal weight, cutting as little as possible.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
        Symmetric non-negative edge weights.
    n_parts : int
        From 1 to the number of vertices. No part is empty.
    method : str
        "auto" searches for the smallest cut, and "metis" is the fastest. The others are "kahip",
        "spectral", "levelset", "bubble", and with coordinates "coordinate", "inertial" and
        "circles". "metis" needs PyMetis, and "kahip" needs KaHIP.
    imbalance : float
        No part outweighs ``(1 + imbalance) * ceil(total / n_parts)``.
    coordinates : array of shape (n_vertices, n_dimensions), optional
        For the geometric methods. A fitted Graph's points are the default.
    vertex_weights : array of shape (n_vertices,), optional
        By default those of a Graph read from a METIS file, or else 1.
    refine : bool
        Whether to improve the boundary afterwards. "auto" always does.
    effort : float
        Multiplies the work of "auto" and of refinement. At most 10,000.
    random_state : int
        The same input and seed give the same result.
    n_jobs : int, optional
        The threads of "auto" and of refinement; all cores by default. It never changes the result.

    Returns
    -------
    Partition

    Raises
    ------
    ValueError
        If the input is malformed, or the vertex weights cannot be balanced.

    Examples
    --------
    >>> path = np.eye(6, k=1) + np.eye(6, k=-1)
    >>> partition(path, 3)
    <Partition: 3 parts of 6 vertices, cut 2, imbalance 0.0%>
    """
    adjacency = check_adjacency(A)
    n, n_parts = adjacency.shape[0], check_count("n_parts", n_parts)
    imbalance = check_fraction("imbalance", imbalance)
    _check_settings(n, n_parts, method, effort, random_state)
    seed = int(random_state)
    if isinstance(A, Graph):
        coordinates = A.points if coordinates is None else coordinates
        if vertex_weights is None:
            vertex_weights = A.parameters.get("vertex_weights")
    points = check_coordinates(coordinates, n, method) if method in GEOMETRIC else None
    network = as_network(adjacency, check_vertex_weights(vertex_weights, n))
    capacity = _capacity(network.vertex_weights, n_parts, imbalance)

    if n_parts in (1, n):
        return _describe(adjacency, network.vertex_weights, np.arange(n, dtype=np.int32) % n_parts)
    use_library = method in _LIBRARIES or (method == "auto" and is_installed("pymetis"))
    if use_library and suits_libraries(network, capacity):
        library = kahip_labels if method == "kahip" else metis_labels
        labels = balance(network, library(network, capacity, imbalance, seed), capacity)
    elif method == "auto":
        labels = balance(network, grow_parts(network, n_parts, seed), capacity)
    elif method == "bubble":
        labels = _best_bubbles(adjacency, network, capacity)
    else:
        if points is not None:
            orders = geometric.by_coordinates(GEOMETRIC[method], points, seed)
        else:
            order = bisection.fiedler_order if method == "spectral" else bisection.level_order
            orders = bisection.by_components(order)
        labels = bisection.bisect_recursively(adjacency, network.vertex_weights, n_parts, orders)
        labels = balance(network, labels, capacity)
    if method == "auto" or refine:
        with Workers(n_jobs) as workers:
            tournament = Tournament(network, capacity, effort, seed, workers)
            labels = tournament.search(labels) if method == "auto" else tournament.refine(labels)
    return _describe(adjacency, network.vertex_weights, labels)


def _check_settings(n: int, n_parts: int, method: str, effort: float, seed: Any) -> None:
    check_choice("method", method, get_args(Method))
    if n_parts > n:
        raise ValueError(f"{n} vertices cannot fill {n_parts} parts. Ask for {n} or fewer.")
    if check_positive("effort", effort) > MAX_EFFORT:
        raise ValueError(f"effort must be at most {MAX_EFFORT:,}, not {effort!r}.")
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**31:
        raise ValueError(f"random_state must be a whole number in [0, 2**31), not {seed!r}.")
    if method in _LIBRARIES and not is_installed(_LIBRARIES[method]):
        raise ValueError(
            f"The method {method!r} needs a library: pip install {_LIBRARIES[method]}. The default "
            "method needs none."
        )


def _even_share(weights: Floats, n_parts: int) -> float:
    """The mean part rounded up, but by one vertex at most, so that tiny weights balance too."""
    mean = weights.sum() / n_parts
    return float(min(math.ceil(mean), mean + weights.max()))


def _capacity(weights: Floats, n_parts: int, imbalance: float) -> Capacity:
    limit = (1 + imbalance) * _even_share(weights, n_parts)
    if weights.max() > limit:
        raise ValueError(
            f"Vertex {weights.argmax()} (counting from 0) weighs {weights.max():g}, more than the "
            f"{limit:g} that each of {n_parts} parts may. Raise the imbalance, or ask for fewer "
            "parts."
        )
    return Capacity(n_parts, limit if (weights % 1).any() else float(math.floor(limit)))


def _best_bubbles(adjacency: sparse.csr_array, network: Network, capacity: Capacity) -> Integers:
    def cost(labels: Integers) -> float:
        loads = part_weights(network.vertex_weights, labels, capacity.n_parts)
        return cut_of(network, labels) * max(loads.max(), capacity.limit)

    rounds = grow_bubbles(adjacency, network.vertex_weights, capacity.n_parts)
    return balance(network, min((bubbles.labels for bubbles in rounds), key=cost), capacity)


def _describe(adjacency: sparse.csr_array, weights: Floats, labels: Integers) -> Partition:
    sizes = np.bincount(labels)
    loads, share = part_weights(weights, labels, len(sizes)), _even_share(weights, len(sizes))
    source, target, weight = edges = edges_of(adjacency)
    crossing = labels[source] != labels[target]
    inner = Edges(*(column[~crossing] for column in edges)).to_adjacency(len(labels))
    pieces = csgraph.connected_components(inner, directed=False)[1]
    return Partition(
        labels=labels,
        cut=float(weight[crossing].sum()),
        imbalance=max(0.0, float(loads.max() - share) / share),
        sizes=sizes,
        weights=loads,
        boundary=np.union1d(source[crossing], target[crossing]),
        connected=np.bincount(labels[np.unique(pieces, return_index=True)[1]]) == 1,
    )
