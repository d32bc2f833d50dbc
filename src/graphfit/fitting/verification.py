"""Checking a certificate from the graph alone, in plain float64 NumPy.

Nothing here uses the solver or its kernels. docs/proof.md derives the bound.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from graphfit.core.arrays import Floats, Integers
from graphfit.core.certificate import Witness
from graphfit.core.graph import Graph
from graphfit.fitting.features import centred, lifted

_BLOCK = 512
# A reduced cost may fall below 0 by this share of the terms that it is summed from: their rounding.
_ROUNDING = 1e-12
_KERNEL_ROUNDING = 1e-10
# How closely a recomputed objective or bound must match the stated one.
_AGREEMENT = 1e-8
_COPY_ROUNDING = 1e-6


@dataclass(frozen=True)
class Verification:
    """The outcome of `verify`. It is true in a condition if the whole certificate holds.

    Attributes
    ----------
    objective : float
        Recomputed from the weights.
    lower_bound : float
        Recomputed from the witness over all pairs. It is 0 if there is no valid witness.
    gap : float
        ``1 - lower_bound / objective``.
    faults : tuple of str
        Each statement of the certificate that does not hold.
    """

    objective: float
    lower_bound: float
    gap: float
    faults: tuple[str, ...]

    def __bool__(self) -> bool:
        return not self.faults


def verify(graph: Graph) -> Verification:
    """Check a fitted graph's certificate, without trusting the solver.

    This recomputes that the weights are feasible, that they have the stated objective, and that
    the witness proves the stated bound over all pairs. The time grows with the square of the number
    of rows, and the memory does not. A graph fitted with ``certify=False`` states a bound of 0, so
    only its weights and objective are checked.

    Parameters
    ----------
    graph : Graph
        From `fit_graph`, an estimator's ``graph_`` or `load_graph`.

    Returns
    -------
    Verification

    Examples
    --------
    >>> from graphfit import fit_graph
    >>> result = verify(fit_graph([[0.0], [1.0], [2.0]], "hard"))
    >>> bool(result), round(result.lower_bound, 2)
    (True, 2.0)
    """
    if not isinstance(graph, Graph) or graph.certificate is None or graph.points is None:
        raise ValueError(
            "Only a fitted graph has a certificate to verify. Give a soft, hard or non-degree "
            "graph as it was fitted, or as it was saved in a .npz file."
        )
    stated, settings, points = graph.certificate, graph.parameters, graph.points[graph.distinct]
    weights = graph.adjacency[graph.distinct][:, graph.distinct]
    alpha = {"soft": settings.get("alpha"), "hard": 0.0, "nondegree": None}[graph.model]
    space: _Explicit | _Gaussian
    if settings.get("lift") == "gaussian":
        space = _Gaussian(points, settings["sigma"])
    else:
        features = lifted(points, settings.get("lift"), settings.get("radius", 0.0))
        space = _Explicit(features, movable=alpha is not None)

    faults = [*_faults_of_weights(weights, alpha), *_faults_of_copies(graph, graph.points)]
    degrees = weights.sum(axis=1)
    objective, noise = space.objective(weights, (1 - degrees) * (alpha is None))
    if not abs(objective - stated.objective) <= _AGREEMENT * objective + noise:
        faults.append(f"The weights have objective {objective:.9g}, not {stated.objective:.9g}.")
    bound, fault = (0.0, "") if not stated.lower_bound else _bound(space, graph.witness, alpha)
    if fault:
        faults.append(fault)
    elif not abs(bound - stated.lower_bound) <= _AGREEMENT * bound + noise:
        faults.append(f"The witness proves a bound of {bound:.9g}, not {stated.lower_bound:.9g}.")
    gap = 1 - bound / objective if objective else 0.0
    # An optimum of 0 has no relative gap, so its objective must be small beside the data's spread.
    shown = objective / space.spread if alpha is None and not stated.lower_bound else gap
    if not faults and stated.lower_bound and not abs(gap - stated.gap) <= 1e-6:
        faults.append(f"The gap is {gap:.3g}, not {stated.gap:.3g}.")
    if not faults and stated.status == "optimal" and not shown <= settings["tol"] + _AGREEMENT:
        faults.append(f"The status is optimal, but the gap of {shown:.3g} is above tol.")
    return Verification(objective, bound, gap, tuple(faults))


def _faults_of_weights(weights: sparse.csr_array, alpha: float | None) -> Iterator[str]:
    if not (weights.data >= 0).all() or weights.diagonal().any() or (weights != weights.T).nnz:
        yield "The weights are not symmetric and non-negative, with no loops."
    shortfall = np.mean(np.maximum(1 - weights.sum(axis=1), 0) ** 2)
    if alpha is not None and not math.sqrt(shortfall) <= math.sqrt(alpha) + _ROUNDING:
        yield f"The degrees fall short of 1 by a mean square of {shortfall:.9g}, above {alpha:g}."


def _faults_of_copies(graph: Graph, points: Floats) -> Iterator[str]:
    """A row that the proof leaves out must have one edge, to a row that it is near."""
    copies = np.setdiff1d(np.arange(graph.n_vertices), graph.distinct)
    firsts, shape = graph.representatives[copies], (len(copies), graph.n_vertices)
    ties = sparse.csr_array((np.ones(len(copies)), (np.arange(len(copies)), firsts)), shape)
    if (graph.adjacency[copies] != ties).nnz or (ties != graph.adjacency[:, copies].T).nnz:
        yield "A copy is not tied to its first occurrence by one edge of weight 1."
    kept = points[graph.distinct]
    apart = np.linalg.norm(points[copies] - points[firsts], axis=1)
    rounding = _COPY_ROUNDING * np.linalg.norm(np.ptp(kept, axis=0))
    twins = np.flatnonzero(apart > rounding)
    step = max(1, _BLOCK**2 // len(kept))
    for start in range(0, len(twins), step):
        some = twins[start : start + step]
        nearest = np.partition(cdist(points[firsts[some]], kept), 1)[:, 1]
        # Twice, since a fit with no proof may have overlooked the very nearest.
        if (apart[some] > 2 * graph.parameters["merge"] * nearest + rounding).any():
            yield "A row is tied as a copy to one that it is not near."
            return


def _bound(
    space: "_Explicit | _Gaussian", witness: Witness | None, alpha: float | None
) -> tuple[float, str]:
    """The bound that a witness proves, or 0 and the reason that it proves none."""
    if witness is None:
        return 0.0, "The graph has no witness, as in a file of format 1. Fit it again."
    residuals, multipliers = witness.residuals, witness.multipliers
    if residuals.shape != space.shape or multipliers.shape != space.shape[:1]:
        return 0.0, "The witness does not have one row for each distinct row."
    residuals = sparse.csr_array(residuals) if isinstance(space, _Gaussian) else residuals
    if alpha is None:
        derived = 2 * space.own_products(residuals)
        if not np.abs(multipliers - derived).max() <= 1e-6 * np.abs(derived).max():
            return 0.0, "The witness's multipliers are not those of its residuals."
        multipliers = derived
    elif not (multipliers >= 0).all():
        return 0.0, "The witness has a negative multiplier."
    least = multipliers.sum() - math.sqrt((alpha or 0) * len(multipliers)) * math.hypot(
        *multipliers
    )
    violations = (
        costs[~(costs >= -allowed)] for costs, allowed in space.costs(residuals, multipliers)
    )
    if alpha is None and isinstance(space, _Gaussian):
        # This graph's weights are bounded, so violations are paid for. See docs/proof.md.
        tiles = space.costs(residuals, multipliers)
        squares = sum(np.square(np.minimum(costs, 0)).sum() for costs, _ in tiles)
        least -= math.sqrt(squares * len(multipliers) / 2)
    elif (found := next(filter(len, violations), None)) is not None:
        return 0.0, f"Under the witness a pair has a reduced cost of {found.min():.3g}, below 0."
    return float(max(least, 0) / space.squared_norm(residuals) * least / 4), ""


def _tiles(order: Integers) -> Iterator[tuple[Integers, Integers]]:
    blocks = [order[start : start + _BLOCK] for start in range(0, len(order), _BLOCK)]
    return combinations_with_replacement(blocks, 2)


def _each_pair_once(costs: Floats, rows: Integers, columns: Integers) -> Floats:
    return np.triu(costs, 1) if rows is columns else costs


class _Explicit:
    """Features with coordinates. If they are `movable`, a shift does not change the problem."""

    def __init__(self, features: Floats, *, movable: bool) -> None:
        self.features = features - np.median(features, axis=0) * movable
        self.shape, self.spread = features.shape, float(np.square(centred(features)).sum())

    def objective(self, weights: sparse.csr_array, own_weights: Floats) -> tuple[float, float]:
        """``|L F + own_weights F|²``, and how much of that could be rounding."""
        features, residuals = self.features, own_weights[:, None] * self.features
        step = max(1, _BLOCK**2 // (10 * self.shape[1]))
        for start in range(0, len(features), step):
            edges = weights[start : start + step].tocoo()
            sums = sparse.csr_array(
                (edges.data, (edges.row, np.arange(edges.nnz))), (edges.shape[0], edges.nnz)
            )
            residuals[start : start + step] += sums @ (
                features[start + edges.row] - features[edges.col]
            )
        noise = 1e-14 * np.linalg.norm(features, axis=1) * (1 + weights.sum(axis=1))
        return self.squared_norm(residuals), float(
            noise @ (noise + np.linalg.norm(residuals, axis=1))
        )

    def squared_norm(self, residuals: Floats) -> float:
        return float(np.square(residuals).sum())

    def own_products(self, residuals: Floats) -> Floats:
        return (residuals * self.features).sum(axis=1)

    def costs(self, residuals: Floats, multipliers: Floats) -> Iterator[tuple[Floats, float]]:
        """Tiles of ``2 (r_i - r_j)·(f_i - f_j) - z_i - z_j``, each with its rounding added."""
        r, f = np.linalg.norm(residuals, axis=1), np.linalg.norm(self.features, axis=1)
        f = _ROUNDING * (f + np.quantile(f, 0.9, method="lower"))
        own, ones = 2 * self.own_products(residuals) - multipliers + r * f, np.ones(len(r))
        left = np.column_stack([residuals, self.features, own, ones, r, f])
        right = np.column_stack([-2 * self.features, -2 * residuals, ones, own, f, r])
        for rows, columns in _tiles(np.arange(len(r))):
            yield _each_pair_once(left[rows] @ right[columns].T, rows, columns), 0.0


class _Gaussian:
    """The features of a Gaussian kernel. Residuals are sparse rows of coefficients of those."""

    def __init__(self, points: Floats, sigma: float) -> None:
        self.points, self.order = (
            (points - np.median(points, axis=0)) / sigma,
            KDTree(points).indices,
        )
        self.shape, self.spread = (len(points),) * 2, float(len(points))

    def objective(self, weights: sparse.csr_array, own_weights: Floats) -> tuple[float, float]:
        mixing = sparse.csr_array(sparse.diags_array(weights.sum(axis=1) + own_weights) - weights)
        return self.squared_norm(mixing), 1e-14 * float(np.square(own_weights).sum())

    def squared_norm(self, residuals: Any) -> float:
        total = np.square(residuals.sum(axis=1)).sum()
        for rows in np.array_split(self.order, len(self.order) // 64 + 1):
            reach = np.unique(residuals[rows].indices)
            total += (residuals[rows][:, reach] * self._products(residuals, rows, reach)).sum()
        return float(total)

    def own_products(self, residuals: Any) -> Floats:
        return self._diagonal(residuals) + residuals.sum(axis=1)

    def costs(self, residuals: Any, multipliers: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Tiles of reduced costs, and of their rounding."""
        own = 2 * self._diagonal(residuals) - multipliers
        largest = min(1.0, float(np.square(np.ptp(self.points, axis=0)).sum()))
        rounding = _KERNEL_ROUNDING * largest * abs(residuals).sum(axis=1)
        for rows, columns in _tiles(self.order):
            cross = (
                self._products(residuals, rows, columns)
                + self._products(residuals, columns, rows).T
            )
            costs = own[rows, None] + own[columns] - 2 * cross
            yield _each_pair_once(costs, rows, columns), rounding[rows, None] + rounding[columns]

    def _diagonal(self, residuals: Any) -> Floats:
        diagonal = np.empty(len(self.order))
        for rows in np.array_split(self.order, len(self.order) // 64 + 1):
            diagonal[rows] = self._products(residuals, rows, rows).diagonal()
        return diagonal

    def _products(self, residuals: Any, rows: Integers, columns: Integers) -> Floats:
        """``r_i·f_j`` under the kernel less 1, which keeps the digits of near points."""
        reach = np.unique(residuals[rows].indices)
        distances = cdist(self.points[reach], self.points[columns], "sqeuclidean")
        return residuals[rows][:, reach] @ np.expm1(-distances / 2)
