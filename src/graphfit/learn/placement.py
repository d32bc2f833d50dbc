"""Placing new rows among the fitted vertices, with no refit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from graphfit.core.arrays import Floats, Integers
from graphfit.core.space import Metric, Scaling, to_points
from graphfit.learn.vertices import DistinctGraph
from graphfit.linalg.nonnegative import nonnegative_minima

_N_NEIGHBOURS = 30
# A small charge on each neighbour's squared distance makes the weights unique, and local.
_LOCALITY = 0.05
_SAME_POINT = 1e-10
_CELLS_PER_CHUNK = 1 << 21


class Placement(NamedTuple):
    """Where rows lie on the graph.

    Attributes
    ----------
    weights : csr_array of shape (n_rows, n_vertices)
        Non-negative, and summing to 1 in each row that has any neighbour.
    same : ndarray of shape (n_rows,)
        The vertex that a row is, or -1 for a new row.
    distances : ndarray of shape (n_rows,)
        To the nearest vertex.
    points : ndarray of shape (n_rows, n_features) or None
        The scaled rows, before any learned metric.
    nearness : ndarray of shape (n_rows,)
        1 for a row among the fitted points, falling towards 0 far outside them.
    """

    weights: sparse.csr_array
    same: Integers
    distances: Floats
    points: Floats | None
    nearness: Floats

    @classmethod
    def on_vertices(cls, same: Integers, n_vertices: int) -> Self:
        """Rows that are fitted vertices."""
        n_rows = len(same)
        weights = sparse.csr_array(
            (np.ones(n_rows), same, np.arange(n_rows + 1)), shape=(n_rows, n_vertices)
        )
        return cls(weights, same, np.zeros(n_rows), None, np.ones(n_rows))


@dataclass(frozen=True, eq=False)
class PointSpace:
    """Gives a row the weights that best reconstruct it from the nearest fitted points.

    Attributes
    ----------
    anchors : ndarray of shape (n_anchors, n_features)
        The vertices' points, then those of the near twins that were merged into them.
    owners : ndarray of shape (n_anchors,)
        The vertex of each anchor.
    """

    scaling: Scaling | None
    metric: Metric
    anchors: Floats
    owners: Integers

    @classmethod
    def of(
        cls, vertices: DistinctGraph, points: Floats, scaling: Scaling | None, metric: Metric
    ) -> Self:
        """The space of `vertices`, whose rows lie at `points`."""
        twins = np.flatnonzero((points != points[vertices.rows[vertices.of_row]]).any(axis=1))
        rows = np.concatenate([vertices.rows, twins])
        return cls(scaling, metric, points[rows], vertices.of_row[rows])

    @cached_property
    def _box(self) -> tuple[Floats, Floats]:
        low, high = self.anchors.min(axis=0), self.anchors.max(axis=0)
        return (low + high) / 2, high - low

    @cached_property
    def _search(self) -> NearestNeighbors:
        # Centred, since the search expands squared distances and an offset would swamp them.
        count = min(_N_NEIGHBOURS, len(self.anchors))
        # A tree pays only where the points far outnumber the orthants.
        is_sparse = np.log2(len(self.anchors) / _N_NEIGHBOURS) < self.anchors.shape[1]
        search = NearestNeighbors(n_neighbors=count, algorithm="brute" if is_sparse else "auto")
        return search.fit(self.anchors - self._box[0])

    def place(self, rows: Floats) -> Placement:
        """Place unscaled rows."""
        points = to_points(rows, self.scaling, self.metric)
        centre, sides = self._box
        radius = float(np.linalg.norm(sides)) / 2 or 1.0
        neighbours = self._search.kneighbors(points - centre, return_distance=False)
        weights, distances = np.zeros(neighbours.shape), np.empty(neighbours.shape)
        step = max(1, _CELLS_PER_CHUNK // (_N_NEIGHBOURS * max(len(centre), _N_NEIGHBOURS)))
        for start in range(0, len(points), step):
            chunk = slice(start, start + step)
            offsets = self.anchors[neighbours[chunk]] - points[chunk, None]
            distances[chunk] = np.linalg.norm(offsets, axis=2)
            is_new = distances[chunk].min(axis=1) > _SAME_POINT * radius
            weights[chunk][is_new] = _reconstruction_weights(offsets[is_new])
        owners, nearest = self.owners[neighbours], distances.argmin(axis=1)
        every_row, is_same = np.arange(len(points)), ~weights.any(axis=1)
        weights[is_same, nearest[is_same]] = 1
        used = weights.nonzero()
        matrix = sparse.csr_array(
            (weights[used], (used[0], owners[used])), shape=(len(points), self.owners.max() + 1)
        )
        gaps = distances[every_row, nearest]
        return Placement(
            matrix,
            np.where(is_same, owners[every_row, nearest], -1),
            gaps,
            to_points(rows, self.scaling and replace(self.scaling, mixing=None), self.metric),
            radius / np.maximum(gaps, radius),
        )


def _reconstruction_weights(offsets: Floats) -> Floats:
    """For each row, minimise ``‖w @ offsets‖²`` over ``w >= 0`` that sum to 1."""
    lengths = np.linalg.norm(offsets, axis=2)
    # In units of the nearest neighbour, and with unit columns, the system is well conditioned.
    closeness = lengths.min(axis=1, keepdims=True) / lengths
    directions = offsets / lengths[:, :, None]
    gram = directions @ directions.mT + _LOCALITY * np.eye(offsets.shape[1])
    # Charging (1 - sum)² in place of the constraint changes only the solution's scale.
    gram += closeness[:, :, None] * closeness[:, None, :]
    weights = nonnegative_minima(gram, closeness) * closeness
    return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class EdgeSpace:
    """Places a row that lists its edges to the fitted rows, as for ``graph="precomputed"``."""

    fingerprints: Floats
    of_row: Integers

    @classmethod
    def of(cls, vertices: DistinctGraph, edges: Any) -> Self:
        """The space of `vertices`, whose adjacency was given as `edges`."""
        return cls(_fingerprints(sparse.csr_array(edges, dtype=np.float64)), vertices.of_row)

    def place(self, edges: Any) -> Placement:
        """Place rows of weights. One that repeats a fitted row is that vertex."""
        edges = sparse.csr_array(edges, dtype=np.float64)
        n_fitted, n_vertices = len(self.of_row), int(self.of_row.max()) + 1
        fingerprints = _fingerprints(edges)
        if np.array_equal(fingerprints, self.fingerprints):
            return Placement.on_vertices(self.of_row, n_vertices)
        # Rows with equal edges, such as two leaves of a star, cannot be told apart.
        known, first, counts = np.unique(self.fingerprints, return_index=True, return_counts=True)
        at = np.minimum(np.searchsorted(known, fingerprints), len(known) - 1)
        is_same = (known[at] == fingerprints) & (counts[at] == 1) & (fingerprints > 0)
        fitted = Placement.on_vertices(self.of_row[first[at]], n_vertices)
        totals = edges.sum(axis=1)
        scales = np.divide(1, totals, out=np.zeros(len(totals)), where=~is_same & (totals > 0))
        to_vertices = sparse.csr_array((np.ones(n_fitted), (np.arange(n_fitted), self.of_row)))
        weights = sparse.diags_array(scales) @ edges @ to_vertices
        weights += sparse.diags_array(is_same * 1.0) @ fitted.weights
        return fitted._replace(weights=weights, same=np.where(is_same, fitted.same, -1))


def _fingerprints(edges: sparse.csr_array) -> Floats:
    return edges.sorted_indices() @ np.random.default_rng(0).uniform(1, 2, edges.shape[1])
