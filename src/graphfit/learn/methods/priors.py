"""The graph Gaussian process's prior, conditioned on the labelled vertices in one of three ways.

With ``M`` the vertices' masses and ``B = L + decay * M``, the precision is ``B M^-1 B``.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg, sparse

from graphfit.core.arrays import Floats
from graphfit.learn.methods.labelled_graph import LabelledGraph
from graphfit.linalg.solves import LaplacianSolver
from graphfit.linalg.squared import SquaredSolver

# Without this floor a vertex of tiny degree would have a huge variance.
_LEAST_MASS = 0.05
# A rougher solve leaves some of each label in its own held-out scores.
_TOLERANCE = 0.002
_LEAST_PRECISION = 0.01  # times the median
_EXACT_COLUMNS, _ROUGH_COLUMNS = 1e-5, 3e-4


class Conditioned(NamedTuple):
    """The answer to a block of targets, with ``P`` the inverse of their noisy covariance."""

    means: Callable[[], Floats]  # (n_vertices, n_columns), the posterior means, which may be dear
    residuals: Floats  # (n_labelled, n_columns), P @ block
    precisions: Floats  # (n_labelled,), the diagonal of P
    raised: Floats | float = 0.0  # what was added to precisions that were too small to be probed


class Prior(Protocol):
    """A zero-mean Gaussian process on the vertices, and a block of targets to observe."""

    def condition(self, noise: float) -> Conditioned:
        """Observe each column of the block on the labelled vertices, with this noise variance."""


def _normalised(weights: sparse.csr_array) -> tuple[sparse.csr_array, Floats]:
    weights = weights / (weights.sum() / weights.shape[0] or 1.0)
    return weights, weights.sum(axis=1) + _LEAST_MASS


class KernelPrior:
    """Holds the kernel's column for each labelled vertex, for few vertices or few labels.

    With `rough`, they are found in float32, which will do on a graph that is not long.
    """

    def __init__(
        self,
        problem: LabelledGraph,
        weights: sparse.csr_array,
        decay: float,
        block: Floats,
        *,
        rough: bool = False,
    ) -> None:
        weights, masses = _normalised(weights)
        solver = LaplacianSolver(weights, decay * masses, problem.workers)
        kind, tol = (np.float32, _ROUGH_COLUMNS) if rough else (np.float64, _EXACT_COLUMNS)
        self._solve = lambda loads: solver.solve(loads.astype(kind, copy=False), tol)
        self._problem, self._roots = problem, np.sqrt(masses)[:, None]
        self._half = self._solve(problem.scatter(np.eye(len(problem.labelled), dtype=kind)))
        self._half *= self._roots
        self._kernel, self._block = self._half.T @ self._half, block

    def condition(self, noise: float) -> Conditioned:
        jitter = 1e-11 * self._kernel.diagonal()
        covariance = self._kernel + np.diag(noise / self._problem.counts + jitter)
        factor = linalg.cholesky(covariance, lower=True, check_finite=False)
        inverse = linalg.lapack.dtrtri(factor, lower=True)[0]
        residuals = inverse.T @ (inverse @ self._block)
        return Conditioned(
            lambda: self._solve(self._roots * (self._half @ residuals)),
            residuals,
            (inverse**2).sum(axis=0),
        )


class SparsePrior:
    """Solves with the sparse precision, and estimates ``P``'s diagonal from probes.

    Iteration is slow to fill in smooth shapes, so in place of a block this takes `guess`: the
    block and then the problem's probes, extended smoothly to every vertex.
    """

    def __init__(
        self, problem: LabelledGraph, weights: sparse.csr_array, decay: float, guess: Floats
    ) -> None:
        weights, masses = _normalised(weights)
        self._problem, self._roots = problem, np.sqrt(masses)[:, None]
        matrix = sparse.diags_array(weights.sum(axis=1) + decay * masses) - weights
        scale = sparse.diags_array(masses**-0.5)
        root = sparse.csr_array(scale @ matrix @ scale)
        self._solver = SquaredSolver(root, problem.workers)
        self._guess = guess
        self._residual = -(root @ (root @ (self._roots * guess)))

    def condition(self, noise: float) -> Conditioned:
        problem, roots = self._problem, self._roots
        trust = problem.counts[:, None] / noise
        shift = (problem.scatter(trust) / roots**2)[:, 0]
        step = self._solver.solve(shift, self._residual, _TOLERANCE)
        step /= roots
        return _unprobed(self._guess + step, -trust * step[problem.labelled], problem.probes)


class RoughPrior:
    """The prior with precision ``B``, for graphs so long that its square cannot be solved."""

    def __init__(
        self, problem: LabelledGraph, weights: sparse.csr_array, decay: float, block: Floats
    ) -> None:
        # This prior falls back towards the mean between labels, unless its range is far longer.
        self._problem, self._decay, self._block = problem, 1e-3 * decay, block
        self._weights, self._masses = _normalised(weights)

    def condition(self, noise: float) -> Conditioned:
        problem = self._problem
        probes = problem.probes
        observed = np.column_stack([self._block, probes])
        trust = problem.counts[:, None] / noise
        leak = self._decay * self._masses + problem.scatter(trust)[:, 0]
        solver = LaplacianSolver(self._weights, leak, problem.workers)
        means = solver.solve(problem.scatter(trust * observed), 1e-8)
        return _unprobed(means, trust * (observed - means[problem.labelled]), probes)


def _unprobed(means: Floats, residuals: Floats, probes: Floats) -> Conditioned:
    width = means.shape[1] - probes.shape[1]
    precisions = (probes * residuals[:, width:]).sum(axis=1)
    floor = _LEAST_PRECISION * np.median(np.abs(precisions))
    raised = floor - np.clip(precisions, 0, floor)
    return Conditioned(
        lambda: means[:, :width],
        residuals[:, :width],
        np.maximum(precisions, floor),
        raised[:, None],
    )
