"""Harmonic interpolation: each unlabelled vertex is the weighted mean of its neighbours."""

from functools import cached_property

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.learn.methods.problem import Candidate, Problem
from graphfit.learn.vertices import Weighting
from graphfit.linalg.solves import DENSE_LIMIT, LaplacianSolver


class Harmonic:
    """Extends values from the labelled vertices to all of them."""

    def __init__(self, problem: Problem, weighting: Weighting) -> None:
        self._problem, self._weighting = problem, weighting
        self._weights = problem.vertices.weighted(weighting)
        self._degrees = self._weights.sum(axis=1)
        self._free = np.delete(np.arange(len(problem.vertices)), problem.labelled)
        free_rows = self._weights[self._free]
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

    @cached_property
    def extended_probes(self) -> Floats:
        """The extension of the problem's probes, which on a small graph are exact."""
        problem = self._problem
        is_small = len(problem.vertices) <= DENSE_LIMIT
        return self.extend(np.eye(len(problem.labelled)) if is_small else problem.probes, 1e-2)

    def candidate(self, tol: float) -> Candidate:
        """The interpolated targets, with leave-one-out predictions from the Schur complement."""
        problem = self._problem
        labelled, targets = problem.labelled, problem.targets
        scores = self.extend(targets, tol)
        degrees, edges = self._degrees[labelled], self._weights[labelled]
        # The weight that leads from a labelled vertex back to itself, through unlabelled ones.
        spread = self.extended_probes
        returning = (spread[labelled] * (self._boundary.T @ spread[self._free])).sum(axis=1)
        pulls = degrees[:, None] * targets - edges @ scores
        # No vertex misses by more than the targets' range, which bounds a noisy probe.
        least = np.abs(pulls).max(axis=1) / max(np.ptp(targets), 1e-12)
        leaving = np.maximum(degrees - returning, least)
        alone = leaving <= 1e-8 * degrees
        held_out = targets - pulls / np.where(alone, 1, leaving)[:, None]
        held_out[alone] = targets.mean(axis=0)
        return Candidate("harmonic", f"harmonic on {self._weighting}", scores, held_out)
