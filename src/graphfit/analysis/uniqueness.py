"""Whether a hard or soft problem has one optimal graph.

Every optimal graph has the same residuals, and puts weight only on pairs whose reduced cost is 0.
So the optimal graphs are a polytope, which is one point if a random linear function of the weights
is constant on it.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from graphfit.analysis.framework import Framework, check_size, framework_of, with_edges
from graphfit.analysis.reweighting import Reweighting, solve_linear_program
from graphfit.analysis.span import span_coordinates
from graphfit.core.arrays import Booleans, Floats
from graphfit.core.graph import Edges, Graph
from graphfit.fitting.builders import fit_graph

MAX_ROWS = 1000
_POLISH_TOL = 1e-10
# Weights or degrees that differ by less than this are the same.
_RESOLUTION = 1e-4
# Errors in the residuals, as shares of their root mean square.
_LEAST_NOISE, _MOST_ERROR = 1e-5, 1e-3
_NOISE_OVER_ERROR = 100
_FIRST_PAIRS_PER_POINT = 4


@dataclass(frozen=True, eq=False)
class Uniqueness:
    """The result of `is_unique`. It is true in a condition if the optimal graph is unique.

    Attributes
    ----------
    unique : bool
    witness : Graph or None
        If not unique, a second optimal graph.
    """

    unique: bool
    witness: Graph | None = None

    def __bool__(self) -> bool:
        return self.unique


def is_unique(graph: Graph) -> Uniqueness:
    """Decide whether any other weights, over all pairs of distinct rows, are optimal too.

    The problem is solved again to a far tighter tolerance, so the `tol` of the fit does not
    matter. Weights within 1e-4 of each other count as the same.

    Parameters
    ----------
    graph : Graph
        Hard or soft, with no lift, and with up to 1,000 distinct rows.

    Returns
    -------
    Uniqueness

    Examples
    --------
    >>> cross = [[0, 3], [3, 0], [0, -3], [-3, 0], [0, 1], [1, 0], [0, -1], [-1, 0]]
    >>> answer = is_unique(fit_graph(cross, "hard"))
    >>> bool(answer), round(answer.witness.certificate.objective, 6)
    (False, 16.0)
    """
    given = framework_of(graph, "is_unique", fitted=True)
    check_size(given, "is_unique", MAX_ROWS)
    with warnings.catch_warnings():
        # The bound can be loose where the weights are exact. They are checked below.
        warnings.simplefilter("ignore", ConvergenceWarning)
        polished = fit_graph(given.points, alpha=graph.parameters["alpha"], tol=_POLISH_TOL)
    optimum = Framework(given.points, polished.edges)
    tight, pinned = _tight_pairs(optimum)
    points = span_coordinates(given.points)
    reweighting = Reweighting(Framework(points, tight), pinned)
    movable = reweighting.movable()

    def distance(edges: Edges, other: Edges) -> float:
        return abs(edges.to_adjacency(len(points)) - other.to_adjacency(len(points))).max()

    # Symmetric points make most pairs tight, and then the short ones are enough for a witness.
    shortest = np.cumsum(movable) <= _FIRST_PAIRS_PER_POINT * len(points)
    likely = movable & (shortest | (tight.weight > 0))
    cost = np.random.default_rng(0).normal(size=len(movable))
    for free in [likely] if (likely == movable).all() else [likely, movable]:
        for sign in (1, -1):
            other = reweighting.minimise(sign * cost, free)
            if distance(other, tight) > _RESOLUTION:
                witness = max(other, tight, key=lambda edges: distance(edges, given.edges))
                proven = replace(graph, certificate=polished.certificate, witness=polished.witness)
                return Uniqueness(False, with_edges(proven, witness))
    return Uniqueness(True)


def _tight_pairs(optimum: Framework) -> tuple[Edges, Booleans]:
    """The pairs whose reduced cost may be 0, shortest first, and the points of fixed degree."""
    n_points = len(optimum.points)
    weights = optimum.edges.to_adjacency(n_points).toarray()
    velocities = optimum.residuals / np.sqrt(optimum.objective / n_points)
    gradients, lengths = np.empty((2, n_points, n_points))
    for i, (point, velocity) in enumerate(zip(optimum.points, velocities, strict=True)):
        differences = optimum.points - point
        gradients[i] = 2 * np.einsum("ij,ij->i", velocities - velocity, differences)
        lengths[i] = np.linalg.norm(differences, axis=1)
    np.fill_diagonal(gradients, np.inf)
    np.fill_diagonal(lengths, 1)

    multipliers = _multipliers(np.maximum(gradients, 0), optimum.degrees)
    costs = (gradients - multipliers - multipliers[:, None]) / lengths
    error = max(-costs.min(), (costs[weights > 0] * np.minimum(weights[weights > 0], 1)).max())
    if not error <= _MOST_ERROR:
        raise ValueError(
            "The optimum of these points could not be found precisely enough to tell if it is "
            "unique. Fit a graph to fewer rows, merge near twins or drop far outliers."
        )
    noise = max(_LEAST_NOISE, _NOISE_OVER_ERROR * error)
    source, target = np.nonzero(np.triu((costs <= noise) | (weights > 0)))
    order = np.argsort(lengths[source, target], kind="stable")
    source, target = source[order], target[order]
    reach = np.where(weights > 0, lengths, 0).max(axis=1)
    pinned = (multipliers > noise * reach) | (optimum.degrees < 1 - _RESOLUTION)
    return Edges(source, target, weights[source, target]), pinned


def _multipliers(gradients: Floats, degrees: Floats) -> Floats:
    """Maximise ``z @ degrees`` under ``z_i + z_j <= gradients``, with 0 where a degree is slack."""
    limits = np.where(degrees > 1 + _RESOLUTION, 0, gradients.min(axis=1))
    sums = limits + limits[:, None]
    pairs = np.argwhere(np.triu(gradients < sums))
    # The variables are shares of the limits, which puts each point on its own scale.
    totals = sums[*pairs.T]
    entries = (limits[pairs] / totals[:, None]).ravel()
    places = np.repeat(np.arange(len(pairs)), 2), pairs.ravel()
    gains = limits * degrees
    return limits * solve_linear_program(
        -gains / np.median(gains[gains > 0]) if gains.any() else gains,
        A_ub=sparse.csr_array((entries, places), shape=(len(pairs), len(limits))),
        b_ub=gradients[*pairs.T] / totals,
        bounds=(0, 1),
    )
