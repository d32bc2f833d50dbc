"""The steps that every model shares: from the user's rows to points, and from edges to a Graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.core.certificate import Certificate, Witness
from graphfit.core.checks import check_rows, column_names
from graphfit.core.graph import Edges, Graph
from graphfit.core.space import Metric, Scaling, to_points
from graphfit.fitting.spec import DEFAULT_NEIGHBORS, GraphSpec
from graphfit.kernels.workers import Workers
from graphfit.prepare.scaling import fit_scaling
from graphfit.search.merging import distinct_points
from graphfit.search.neighbours import Cloud


@dataclass(frozen=True, eq=False)
class PreparedRows:
    """All that a Graph holds but its edges."""

    table: Reals  # the points; in a coarse fit, it may be the caller's own float32
    representatives: Integers
    bandwidths: Floats
    scaling: Scaling | None
    metric: Metric
    merge: float
    columns: tuple[str, ...] | None

    @property
    def points(self) -> Floats:
        """The points as float64. A copy of a large table is made last, when there is room."""
        return np.asarray(self.table, np.float64)

    def join(
        self,
        edges: Edges,
        model: str,
        parameters: dict[str, Any],
        certificate: Certificate | None = None,
        witness: Witness | None = None,
    ) -> Graph:
        """The graph with these edges between distinct rows, and each copy tied on."""
        representatives = self.representatives
        copies = np.flatnonzero(representatives != np.arange(len(representatives)))
        joined = Edges(
            np.concatenate([edges.source, representatives[copies]]),
            np.concatenate([edges.target, copies]),
            np.concatenate([edges.weight, np.ones(len(copies))]),
        )
        return Graph(
            adjacency=joined.to_adjacency(len(representatives)),
            representatives=representatives,
            model=model,
            parameters={**parameters, "merge": self.merge},
            certificate=certificate,
            points=self.points,
            scaling=self.scaling,
            metric=self.metric,
            bandwidths=self.bandwidths,
            columns=self.columns,
            witness=witness,
        )


def prepare_rows(X: Any, spec: GraphSpec, workers: Workers) -> tuple[PreparedRows, Cloud]:
    """Check and scale the rows, tie the copies, and make a cloud of the rest."""
    coarse, merge = spec.can_be_coarse and not spec.certify, float(spec.merge)
    is_as_given = spec.scale == "none" and spec.metric == "euclidean"
    rows = check_rows(X, keep_singles=coarse and is_as_given)
    scaling = fit_scaling(rows, spec.scale, centre=spec.metric == "euclidean")
    points = to_points(rows, scaling, spec.metric)
    n_neighbours = spec.n_neighbors or DEFAULT_NEIGHBORS
    distinct = distinct_points(
        points, merge, workers, n_neighbours, exact=spec.certify, coarse=coarse
    )
    ties = distinct.representatives, distinct.bandwidths
    return PreparedRows(points, *ties, scaling, spec.metric, merge, column_names(X)), distinct.cloud
