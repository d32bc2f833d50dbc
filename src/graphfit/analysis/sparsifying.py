"""Thinning a graph to a given number of edges, while its Laplacian changes little.

An edge matters to ``L`` by its weight times its effective resistance (Spielman and Srivastava), and
to ``L²`` by the current that random loads send through it. Both are estimated from a few solves.
A spanning forest is kept, the other edges are sampled by that importance, and the survivors take
over the weight of the rest.
"""

from typing import Any

import numpy as np
from scipy import optimize, sparse
from scipy.sparse import csgraph

from graphfit.core.adjacency import as_graph, edges_of
from graphfit.core.arrays import Booleans, Floats
from graphfit.core.checks import check_count
from graphfit.core.graph import Edges, Graph
from graphfit.kernels.native_threads import serial_blas
from graphfit.kernels.workers import Workers
from graphfit.linalg.solves import LaplacianSolver

_PROBES = 32
_LEAK = 1e-9  # as a share of each degree; it makes the Laplacian invertible
_DEGREE_ROUNDS = 10
_FITTING_STEPS = 60
_LEAST_SHARE = 0.05  # of its weight, that an edge keeps when the weights are fitted


@serial_blas()
def sparsify(A: Any, n_edges: int, power: int = 1) -> Graph:
    """A graph on `n_edges` of the edges, reweighted so that its Laplacian stays close.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    n_edges : int
        At least the vertices less the components, since no component is split. A graph with no
        more edges than this keeps them all, with their weights.
    power : {1, 2}
        1 keeps ``x.T @ L @ x`` close for every ``x``, and so the cuts. 2 keeps ``‖L x‖²`` close,
        and so the objective of a fitted graph.

    Returns
    -------
    Graph
        With the points and names of `A`, and no certificate. The same input gives the same graph.

    Examples
    --------
    >>> thin = sparsify(np.ones((30, 30)), 90)
    >>> thin.n_edges, thin.n_components, round(float(thin.degrees.mean()))
    (90, 1, 29)
    """
    graph, n_edges = as_graph(A), check_count("n_edges", n_edges)
    if power not in (1, 2):
        raise ValueError(f"power must be 1, for L, or 2, for L squared, not {power!r}.")
    if n_edges < (least := graph.n_vertices - graph.n_components):
        raise ValueError(
            f"n_edges is {n_edges:,}, but it takes {least:,} edges to keep {graph.n_vertices:,} "
            f"vertices as connected as they are. Ask for {least:,} or more."
        )
    adjacency = graph.adjacency
    if n_edges < graph.n_edges:
        rows = graph.distinct
        thin = _thinned(adjacency[rows][:, rows], n_edges - graph.n_copies, power)
        copies = np.setdiff1d(np.arange(graph.n_vertices), rows)
        adjacency = Edges(
            np.concatenate([rows[thin.source], graph.representatives[copies]]),
            np.concatenate([rows[thin.target], copies]),
            np.concatenate([thin.weight, np.ones(len(copies))]),
        ).to_adjacency(graph.n_vertices)
    kept = "points", "scaling", "metric", "bandwidths", "columns", "names"
    return Graph(
        adjacency,
        graph.representatives,
        "sparsified",
        graph.parameters | {"power": int(power)},
        **{name: getattr(graph, name) for name in kept},
    )


def _thinned(adjacency: sparse.csr_array, count: int, power: int) -> Edges:
    unit = adjacency.data.max()
    adjacency = adjacency / unit
    edges, degrees = edges_of(adjacency), adjacency.sum(axis=1)
    incidence = _incidence(edges, len(degrees))
    random = np.random.default_rng(0)
    if power == 1:
        noise = random.standard_normal((len(edges.weight), _PROBES))
        loads = incidence @ (np.sqrt(edges.weight)[:, None] * noise)
    else:
        loads = np.sqrt(degrees)[:, None] * random.standard_normal((len(degrees), _PROBES))
    with Workers() as workers:
        solver = LaplacianSolver(adjacency, np.where(degrees > 0, _LEAK * degrees, 1), workers)
        drops = incidence.T @ solver.solve(_balanced(loads, adjacency, degrees), 1e-3)
    importance = edges.weight * np.einsum("ij,ij->i", drops, drops) ** (1 / power)
    kept, boosts = _sample(edges, len(degrees), importance + np.finfo(float).tiny, count, random)
    ends = incidence[:, kept]
    weights = _matching_degrees(abs(ends), edges.weight[kept] * boosts, degrees)
    if power == 2:
        loads = incidence @ (edges.weight[:, None] * drops)
        weights = _matching_loads(ends, weights, drops[kept], loads, degrees)
    return Edges(edges.source[kept], edges.target[kept], unit * weights)


def _incidence(edges: Edges, n: int) -> sparse.csc_array:
    ends = np.column_stack([edges.source, edges.target]).ravel()
    signs = np.tile([1.0, -1.0], len(edges.weight))
    starts = np.arange(0, len(ends) + 1, 2)
    return sparse.csc_array((signs, ends, starts), shape=(n, len(edges.weight)))


def _balanced(loads: Floats, adjacency: sparse.csr_array, degrees: Floats) -> Floats:
    """The loads, made to sum to 0 on each component."""
    parts = csgraph.connected_components(adjacency, directed=False)[1]
    totals = sparse.csr_array((np.ones(len(parts)), (parts, np.arange(len(parts))))) @ loads
    shares = degrees / np.maximum(np.bincount(parts, degrees), np.finfo(float).tiny)[parts]
    return loads - shares[:, None] * totals[parts]


def _sample(
    edges: Edges, n: int, importance: Floats, count: int, random: np.random.Generator
) -> tuple[Booleans, Floats]:
    """Priority sampling (Duffield, Lund and Thorup): the edges, and 1 over the chance of each."""
    priorities = importance / (1 - random.random(len(importance)))
    order = np.argsort(-priorities, kind="stable")
    ranks = sparse.csr_array(
        (np.arange(1.0, len(order) + 1), (edges.source[order], edges.target[order])), shape=(n, n)
    )
    kept = np.zeros(len(order), bool)
    kept[order[csgraph.minimum_spanning_tree(ranks).data.astype(np.intp) - 1]] = True
    others, spare = order[~kept[order]], count - kept.sum()
    kept[others[:spare]] = True
    # An edge that the forest took below the threshold was there for sure, so it gains nothing.
    threshold = priorities[others[spare]]
    boosts = np.where(priorities >= threshold, np.maximum(threshold / importance, 1), 1)
    return kept, boosts[kept]


def _matching_degrees(ends: sparse.csc_array, weights: Floats, degrees: Floats) -> Floats:
    """Scale each vertex's edges towards its old degree."""
    linked = degrees > 0
    for _ in range(_DEGREE_ROUNDS):
        ratios = np.divide(degrees, ends @ weights, out=np.ones(len(degrees)), where=linked)
        weights = weights * np.exp(ends.T @ np.log(ratios) / 2)
    return weights


def _matching_loads(
    incidence: sparse.csc_array, weights: Floats, drops: Floats, loads: Floats, degrees: Floats
) -> Floats:
    """The weights with which the same potentials best carry the same loads, at the same degrees."""
    scales = sparse.diags_array(1 / np.sqrt(np.where(degrees > 0, degrees, 1)))
    signed, unsigned = scales @ incidence, scales @ abs(incidence)
    loads, degrees = scales @ loads, scales @ degrees
    squares = np.einsum("ij,ij->i", drops, drops)
    # Without a stiff hold on the degrees, the best fit would shrink every weight.
    stiffness = float(np.average(squares, weights=weights))
    units = (signed.power(2).sum(axis=0) * (squares + stiffness)) ** -0.5

    def misfit(scaled: Floats) -> tuple[float, Floats]:
        trial = scaled * units
        unmet, excess = signed @ (trial[:, None] * drops) - loads, unsigned @ trial - degrees
        slopes = np.einsum("ij,ij->i", signed.T @ unmet, drops) + stiffness * (unsigned.T @ excess)
        return (np.vdot(unmet, unmet) + stiffness * excess @ excess) / 2, slopes * units

    start = weights / units
    bounds = optimize.Bounds(_LEAST_SHARE * start, np.inf)
    options = {"maxiter": _FITTING_STEPS}
    found = optimize.minimize(
        misfit, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options
    )
    return found.x * units
