"""What every method is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.kernels.workers import Workers
from graphfit.learn.methods.trends import Trend
from graphfit.learn.vertices import Vertices

N_PROBES = 12
_RECOLOURINGS = 12


@dataclass(frozen=True, eq=False)
class Problem:
    """Targets on some vertices of a graph, at least one in each component.

    Attributes
    ----------
    labelled : ndarray of shape (n_labelled,)
        The vertices that have a target, ascending.
    targets : ndarray of shape (n_labelled, n_outputs)
        The share of each class among a vertex's rows, or their mean standardised value.
    counts : ndarray of shape (n_labelled,)
        How many labelled rows each vertex pools.
    """

    vertices: Vertices
    labelled: Integers
    targets: Floats
    counts: Floats
    has_classes: bool
    workers: Workers

    @property
    def labels_per_class(self) -> float:
        """The mean number of labelled vertices in a class."""
        return len(self.labelled) / self.targets.shape[1]

    @cached_property
    def testable(self) -> Booleans:
        """The labelled vertices that could be predicted if left out: not the last of a class."""
        if not self.has_classes:
            return np.full(len(self.labelled), len(self.labelled) > 1)
        return self.targets @ (np.count_nonzero(self.targets, axis=0) > 1) > 0

    def scatter(self, block: Floats) -> Floats:
        """One row a vertex: `block` on the labelled vertices and 0 elsewhere."""
        full = np.zeros((len(self.vertices), block.shape[1]))
        full[self.labelled] = block
        return full

    @cached_property
    def probes(self) -> Floats:
        """A block ``Z`` for which ``(Z * (P @ Z)).sum(axis=1)`` is about the diagonal of ``P``.

        Each labelled vertex has a random sign in one column. ``P`` couples labels whose territories
        touch, so those are moved to different columns.
        """
        n_labelled, weights = len(self.labelled), self.vertices.adjacency
        if n_labelled <= N_PROBES:
            return np.eye(n_labelled)
        nearest = csgraph.dijkstra(
            weights.power(-0.5), indices=self.labelled, min_only=True, return_predecessors=True
        )[2]
        owners = (np.arange(len(nearest)), np.searchsorted(self.labelled, nearest))
        territories = sparse.csr_array((np.ones(len(nearest)), owners))
        borders = (territories.T @ weights @ territories).power(2)
        borders -= sparse.diags_array(borders.diagonal())
        generator, columns = np.random.default_rng(0), np.eye(N_PROBES)
        chosen = np.arange(n_labelled) % N_PROBES
        for _ in range(_RECOLOURINGS):
            clashes = borders @ columns[chosen] + 1e-9 * generator.random((n_labelled, N_PROBES))
            chosen = np.where(generator.random(n_labelled) < 0.4, clashes.argmin(axis=1), chosen)
        return columns[chosen] * generator.choice([-1.0, 1.0], (n_labelled, 1))


@dataclass(frozen=True, eq=False)
class Candidate:
    """One method's answer, with the evidence by which it is judged.

    Attributes
    ----------
    method : {"harmonic", "poisson", "gp"}
    description : str
    scores : ndarray of shape (n_vertices, n_outputs)
    held_out : ndarray of shape (n_labelled, n_outputs)
        The scores of each labelled vertex when its own target is hidden.
    trend : Trend or None
        The part of `scores` that is a formula in the coordinates.
    preference : float
        The log of the candidate's prior odds.
    """

    method: str
    description: str
    scores: Floats
    held_out: Floats
    trend: Trend | None = None
    preference: float = 0.0

    def losses(self, problem: Problem) -> Floats:
        """The squared held-out error of each labelled vertex, or 0 where it is not testable."""
        return ((self.held_out - problem.targets) ** 2).sum(axis=1) * problem.testable
