"""Harmonic interpolation: each unlabelled vertex is the weighted mean of its neighbours."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from graphfit.core.arrays import Floats
from graphfit.learn.methods.labelled_graph import Candidate, LabelledGraph
from graphfit.linalg.solves import DENSE_LIMIT, LaplacianSolver

_EXACT, _ROUGH = 1e-11, 0.05
_MOST_PLAIN_STEPS = 60


class Harmonic:
    """Extends values from the labelled vertices to all of them."""

    def __init__(self, problem: LabelledGraph, weights: sparse.csr_array) -> None:
        self._problem, self._weights, self._degrees = problem, weights, weights.sum(axis=1)
        self._free = np.delete(np.arange(len(problem.graph)), problem.labelled)
        free_rows = weights[self._free]
        self._boundary, self._inner = free_rows[:, problem.labelled], free_rows[:, self._free]

    @cached_property
    def _solver(self) -> LaplacianSolver:
        return LaplacianSolver(self._inner, self._boundary.sum(axis=1), self._problem.workers)

    def extend(self, block: Floats, tol: float) -> Floats:
        """The harmonic function with each column of `block` on the labelled vertices."""
        values = self._problem.scatter(block)
        if len(self._free):
            values[self._free] = self._solver.solve(self._boundary @ block, tol)
        return values

    @cached_property
    def hitting_time(self) -> float:
        """How many steps a random walk takes to reach a label, from a typical vertex."""
        if not len(self._free):
            return 1.0
        degrees = self._degrees[self._free]
        # Where it is short, plain conjugate gradients end sooner than a factor could be made.
        scale = sparse.diags_array(degrees**-0.5)
        system = sparse.eye_array(len(degrees)) - scale @ self._inner @ scale
        scaled, failed = cg(system, np.sqrt(degrees), rtol=_ROUGH, maxiter=_MOST_PLAIN_STEPS)
        times = self._solver.solve(degrees[:, None], _ROUGH) if failed else scale @ scaled
        return float(np.median(times))

    def candidate(self) -> Candidate:
        """The interpolated targets, with leave-one-out predictions from the Schur complement."""
        problem = self._problem
        labelled, targets = problem.labelled, problem.targets
        scores = self.extend(targets, _EXACT)
        degrees, edges = self._degrees[labelled], self._weights[labelled]
        is_small = len(problem.graph) <= DENSE_LIMIT
        spread = self.extend(np.eye(len(labelled)) if is_small else problem.probes, 1e-2)
        # The weight that leads from a labelled vertex back to itself, through unlabelled ones.
        returning = (spread[labelled] * (self._boundary.T @ spread[self._free])).sum(axis=1)
        leaving = degrees - returning
        held_out = problem.leave_vertex_out(degrees[:, None] * targets - edges @ scores, leaving)
        held_out[np.abs(leaving) <= 1e-8 * degrees] = targets.mean(axis=0)
        return Candidate(scores, problem.leave_row_out(held_out))
