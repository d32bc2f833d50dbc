"""What every method is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.workers import Workers
from graphfit.learn.trends import Trend
from graphfit.learn.vertices import Vertices

N_PROBES = 16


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

    def probes(self, count: int = N_PROBES) -> Floats:
        """A block ``Z`` for which ``(Z * (P @ Z)).sum(axis=1)`` is about the diagonal of ``P``.

        It is exact for up to `count` labelled vertices.
        """
        n_labelled = len(self.labelled)
        probes = np.zeros((n_labelled, min(count, n_labelled)))
        signs = np.random.default_rng(0).choice([-1.0, 1.0], n_labelled)
        probes[np.arange(n_labelled), np.arange(n_labelled) % count] = signs
        return probes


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
