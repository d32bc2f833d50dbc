"""The graph as the learners see it: one vertex for each distinct row."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.graph import LEAST_DAMPING, Graph, squared_lengths
from graphfit.core.space import position_keys

Weighting = Literal["adjacency", "affinity"]
# A lighter edge would vanish in the rounding of its ends' degrees, and leave a singular system.
_LEAST_SHARE = 1e-10
# The part of the shortest squared length at a vertex that counts as no length at all.
_FREE_LENGTH = 0.8


@dataclass(frozen=True, eq=False)
class DistinctGraph:
    """A graph without its copies, in an order that does not depend on the order of the rows.

    Attributes
    ----------
    adjacency : csr_array of shape (n_vertices, n_vertices)
        The graph's weights, over `unit`.
    unit : float
    damping : ndarray of shape (adjacency.nnz,) or None
        Each entry's affinity over its weight, if the graph damps long edges.
    points : ndarray of shape (n_vertices, n_features) or None
    rows : ndarray of shape (n_vertices,)
        The row of each vertex.
    of_row : ndarray of shape (n_rows,)
        The vertex of each row.
    bandwidths : ndarray of shape (n_vertices,) or None
    """

    adjacency: sparse.csr_array
    unit: float
    damping: Floats | None
    points: Floats | None
    rows: Integers
    of_row: Integers
    bandwidths: Floats | None = None

    @classmethod
    def of(cls, graph: Graph, points: Floats | None) -> Self:
        """The distinct rows of `graph`, whose rows lie at `points`."""
        rows = graph.distinct
        if points is not None:
            rows = rows[np.argsort(position_keys(points)[rows], kind="stable")]
        position = np.zeros(graph.n_vertices, dtype=np.intp)
        position[rows] = np.arange(len(rows))
        adjacency = _block(graph.adjacency, rows)
        damping = None
        if graph.affinity is not graph.adjacency:
            damping = _block(graph.affinity, rows).data / adjacency.data
        unit = float(adjacency.data.max(initial=0)) or 1.0
        if adjacency.nnz:
            adjacency.data /= unit
            degrees = adjacency.sum(axis=1)
            lighter_end = np.minimum(degrees[_sources(adjacency)], degrees[adjacency.indices])
            adjacency.data = np.maximum(adjacency.data, _LEAST_SHARE * lighter_end)
        kept = None if points is None else points[rows]
        bandwidths = None if graph.bandwidths is None else graph.bandwidths[rows]
        of_row = position[graph.representatives]
        return cls(adjacency, unit, damping, kept, rows, of_row, bandwidths)

    def __len__(self) -> int:
        return len(self.rows)

    def weighted(self, weighting: Weighting) -> sparse.csr_array:
        """The edges under one of the weightings."""
        weights = self.adjacency.copy()
        if self.damping is not None and weighting == "affinity":
            weights.data *= self.damping
        return weights

    def contrasted(self, strength: float, power: float) -> sparse.csr_array:
        """The weights to a `power`, damped by how much longer an edge is than others at its ends.

        In many dimensions all edges are about equally long, so `Graph.affinity` tells few apart.
        """
        weights = self.adjacency.copy()
        if self.damping is None or self.bandwidths is None or not weights.nnz:
            return weights
        ends = _sources(weights), weights.indices
        widths = self.bandwidths / self.bandwidths.max()
        squared = -np.log(np.maximum(self.damping, 1e-300)) * widths[ends[0]] * widths[ends[1]]
        shortest = widths**2
        np.minimum.at(shortest, ends[0], squared)
        free, spans = np.sqrt(_FREE_LENGTH * shortest), np.sqrt(widths**2 - _FREE_LENGTH * shortest)
        excess = (squared - free[ends[0]] * free[ends[1]]) / (spans[ends[0]] * spans[ends[1]])
        weights.data = weights.data**power * np.maximum(np.exp(-strength * excess), LEAST_DAMPING)
        return weights

    def lengths(self) -> sparse.csr_array:
        """The length of each edge: in space if there are points, else by its lightness."""
        lengths = self.adjacency.copy()
        if self.points is None:
            lengths.data = lengths.data**-0.5
        else:
            lengths.data = np.sqrt(squared_lengths(self.points, _sources(lengths), lengths.indices))
        return lengths

    def components(self, *, across_gaps: bool) -> Integers:
        """The part that each vertex is in.

        A fitted graph spans even the widest gap with a few thin edges, damped as far as edges can
        be. They count only with `across_gaps`.
        """
        edges = self.adjacency
        if self.damping is not None and not across_gaps:
            edges = edges.copy()
            edges.data = edges.data * (self.damping > 1.001 * LEAST_DAMPING)
            edges.eliminate_zeros()
        return csgraph.connected_components(edges, directed=False)[1]

    def reached_from(self, sources: Integers, *, across_gaps: bool) -> Booleans:
        """Which vertices share a part with one of `sources`."""
        components = self.components(across_gaps=across_gaps)
        return np.isin(components, components[sources])

    def subset(self, kept: Booleans) -> Self:
        """The subgraph on some vertices. Its `of_row` is -1 for the rows of the others."""
        if kept.all():
            return self
        entries = kept[_sources(self.adjacency)] & kept[self.adjacency.indices]
        return replace(
            self,
            adjacency=_block(self.adjacency, np.flatnonzero(kept)),
            damping=None if self.damping is None else self.damping[entries],
            points=None if self.points is None else self.points[kept],
            rows=self.rows[kept],
            bandwidths=None if self.bandwidths is None else self.bandwidths[kept],
            of_row=np.where(kept, np.cumsum(kept) - 1, -1)[self.of_row],
        )


def _block(matrix: sparse.csr_array, rows: Integers) -> sparse.csr_array:
    return matrix[rows][:, rows].sorted_indices()


def _sources(matrix: sparse.csr_array) -> Integers:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def lazy_walk(weights: sparse.csr_array) -> sparse.csr_array:
    """Each row averages a vertex with its neighbours. An isolated vertex stays put."""
    degrees = weights.sum(axis=1)
    stay = np.where(degrees > 0, degrees / 3, 1)
    lazy = weights + sparse.diags_array(stay)
    return sparse.csr_array(sparse.diags_array(1 / (degrees + stay)) @ lazy)
