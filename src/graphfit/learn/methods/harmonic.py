"""Harmonic interpolation: each unlabelled vertex is the weighted mean of its neighbours."""

from functools import cached_property

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats
from graphfit.learn.methods.labelled_graph import Candidate, LabelledGraph
from graphfit.linalg.solves import DENSE_LIMIT, LaplacianSolver

_EXACT = 1e-11


class Harmonic:
    """Extends values from the labelled vertices to all of them."""

    def __init__(self, problem: LabelledGraph, weights: sparse.csr_array) -> None:
        self._problem, self._weights, self._degrees = problem, weights, weights.sum(axis=1)
        self._free = np.delete(np.arange(len(problem.graph)), problem.labelled)
        free_rows = weights[self._free]
        self._boundary = free_rows[:, problem.labelled]
        if len(self._free):
            leak = self._boundary.sum(axis=1)
            self._solver = LaplacianSolver(free_rows[:, self._free], leak, problem.workers)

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
        return float(np.median(self._solver.solve(self._degrees[self._free, None], 0.05)))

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
