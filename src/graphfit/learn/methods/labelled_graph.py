"""What every method on the graph is given, and what it gives back."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.arrays import Floats
from graphfit.kernels.workers import Workers
from graphfit.learn.labels import Labels
from graphfit.learn.targets import pool
from graphfit.learn.vertices import DistinctGraph

N_PROBES = 12
_RECOLOURINGS = 12
_MOST_MISS = 2.0  # times the range of the targets


class Candidate(NamedTuple):
    """An answer, with the evidence by which it is judged.

    Attributes
    ----------
    scores : ndarray of shape (n_vertices, n_outputs)
    held_out : ndarray of shape (n_labelled_rows, n_outputs)
        The scores of each labelled row when its own label is hidden.
    """

    scores: Floats
    held_out: Floats


class LabelledGraph:
    """Labels on some vertices of a graph, at least one in each component.

    Attributes
    ----------
    labelled : ndarray of shape (n_labelled,)
        The vertices that have a label, ascending.
    targets : ndarray of shape (n_labelled, n_outputs)
        The mean target of each one's labelled rows.
    counts : ndarray of shape (n_labelled,)
        Their total weight.
    """

    def __init__(self, graph: DistinctGraph, labels: Labels, workers: Workers) -> None:
        self.graph, self.labels, self.workers = graph, labels, workers
        self.labelled, self.targets, self.counts, self.of_label = pool(
            graph.of_row[labels.rows], labels.targets, labels.weights
        )

    def scatter(self, block: Floats) -> Floats:
        """One row a vertex: `block` on the labelled vertices and 0 elsewhere."""
        full = np.zeros((len(self.graph), block.shape[1]), block.dtype)
        full[self.labelled] = block
        return full

    def leave_vertex_out(self, residuals: Floats, precisions: Floats) -> Floats:
        """Each labelled vertex's scores from the others: ``y - (P y) / diag(P)``.

        A probed precision can come out near 0, and that one miss would outweigh all the others. So
        misses are bounded.
        """
        least = np.abs(residuals).max(axis=1) / (_MOST_MISS * (np.ptp(self.targets) or 1.0))
        return self.targets - residuals / np.maximum(precisions, least + 1e-300)[:, None]

    def leave_row_out(self, without_vertex: Floats, leverage: Floats | float = 1.0) -> Floats:
        """Each labelled row's scores when the other labelled rows of its vertex stay in view.

        `leverage` is how far a vertex's scores move from `without_vertex` towards its targets.
        """
        at, labels = self.of_label, self.labels
        has_twin = np.bincount(at)[at] > 1
        rest = np.maximum(self.counts[at] - labels.weights, 1e-300)
        sums = (self.counts[:, None] * self.targets)[at] - labels.weights[:, None] * labels.targets
        leverage = np.broadcast_to(leverage, len(self.counts))[at]
        # The odds of the leverage are in proportion to the weight of the labels.
        gains = has_twin * leverage / (leverage * rest + (1 - leverage) * self.counts[at])
        return without_vertex[at] + gains[:, None] * (sums - rest[:, None] * without_vertex[at])

    @cached_property
    def probes(self) -> Floats:
        """A block ``Z`` for which ``(Z * (P @ Z)).sum(axis=1)`` is about the diagonal of ``P``.

        Each labelled vertex has a random sign in one column. ``P`` couples labels whose territories
        touch, so those are moved to different columns.
        """
        n_labelled, weights = len(self.labelled), self.graph.weighted("affinity")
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
