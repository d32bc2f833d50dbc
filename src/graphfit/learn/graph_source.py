"""Where an estimator's graphs come from: a description to build, or a graph that it was given."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from graphfit.core.adjacency import as_graph
from graphfit.core.arrays import Floats
from graphfit.core.graph import Graph
from graphfit.core.space import Metric, Scaling, position_keys, to_points
from graphfit.fitting.spec import GraphSpec
from graphfit.learn.placement import EdgeSpace, Placement, PointSpace
from graphfit.learn.vertices import DistinctGraph

_DRAFT_GAP = 5e-2


class Fitted(NamedTuple):
    """A graph, its distinct vertices, and the space that places new rows among them."""

    graph: Graph
    vertices: DistinctGraph
    space: PointSpace | EdgeSpace

    @property
    def own_rows(self) -> Placement:
        """The placement of the fitted rows."""
        return Placement.on_vertices(self.vertices.of_row, len(self.vertices))


def from_edges(edges: Any) -> Fitted:
    """The graph of an adjacency, or a Graph, that comes with no table."""
    graph = as_graph(edges)
    vertices = DistinctGraph.of(graph, graph.points)
    weights = edges.adjacency if isinstance(edges, Graph) else edges
    return Fitted(graph, vertices, EdgeSpace.of(vertices, weights))


@dataclass(frozen=True, eq=False)
class GraphSource:
    """A table's unscaled `rows`, and how to join them.

    Attributes
    ----------
    scaling : Scaling or None
        With no learned metric.
    given : Graph or None
        The graph to use in place of building the final one.
    """

    rows: Floats
    scaling: Scaling | None
    metric: Metric
    spec: GraphSpec
    columns: tuple[str, ...] | None = None
    given: Graph | None = None

    @cached_property
    def points(self) -> Floats:
        """The scaled rows, before any learned metric."""
        return to_points(self.rows, self.scaling, self.metric)

    @property
    def is_shaped(self) -> bool:
        """Whether labels shaped the given graph, so that they cannot be tested on it."""
        return bool(self.given and self.given.scaling and self.given.scaling.mixing is not None)

    def fit(
        self, mixing: Floats | None = None, start: Graph | None = None, extra: Floats | None = None
    ) -> Fitted:
        """The final graph, in the metric `mixing`, and on `extra` columns that new rows lack."""
        scaling = self.scaling
        if self.given is not None:
            graph, scaling = self.given, self.given.scaling if self.is_shaped else scaling
            points = _matching_points(graph, self.rows, scaling, self.metric)
        else:
            if mixing is not None:
                as_given = Scaling(np.zeros(len(mixing)), np.ones(len(mixing)))
                scaling = replace(scaling or as_given, mixing=mixing)
            scaled = to_points(self.rows, scaling, "euclidean")
            points = to_points(scaled, None, self.metric)
            spec = replace(self.spec, scale="none", metric=self.metric)
            if spec.is_fitted and spec.start is None:
                spec = replace(spec, start=start)
            if extra is None:
                graph = replace(spec.build(scaled), scaling=scaling, columns=self.columns)
            else:
                graph = replace(spec, metric="euclidean").build(np.column_stack([points, extra]))
        vertices = DistinctGraph.of(graph, points)
        return Fitted(graph, vertices, PointSpace.of(vertices, points, scaling, self.metric))

    def draft(self, points: Floats) -> Graph:
        """A quick graph with no proof, for a step on the way.

        A solve that stops early depends on the order of the rows, so they are sorted for it.
        """
        spec = replace(self.spec, scale="none", metric="euclidean")
        if spec.is_fitted:
            tol = max(_DRAFT_GAP, spec.tol or 0)
            spec = replace(spec, tol=tol, certify=False, start=None, checkpoint=None)
        order = np.argsort(position_keys(points), kind="stable")
        graph, back = spec.build(points[order]), np.argsort(order)
        return Graph(
            graph.adjacency[back][:, back].sorted_indices(),
            order[graph.representatives[back]],
            graph.model,
            points=points,
            bandwidths=None if graph.bandwidths is None else graph.bandwidths[back],
        )


def _matching_points(graph: Graph, rows: Floats, scaling: Scaling | None, metric: Metric) -> Floats:
    """The points of `rows`, after checking that they are the ones that `graph` was fitted to."""
    points = to_points(rows, scaling, metric)
    if graph.points is not None:
        # Loose enough for a table that was saved as float32 in between.
        slack = 1e-5 * np.ptp(graph.points, axis=0) + 1e-12 * np.abs(graph.points).max()
        differs = (np.abs(points - graph.points) > slack).any(axis=1)
        if differs.any():
            raise other_rows(f"row {differs.argmax()} (counting from 0) differs")
    return points


def other_rows(sign: str) -> ValueError:
    """The error for a supplied Graph that does not belong to X."""
    return ValueError(
        f"The supplied Graph was fitted to other rows than X: {sign}. Pass the same rows in the "
        "same order and units, or a model's name such as 'soft'."
    )
