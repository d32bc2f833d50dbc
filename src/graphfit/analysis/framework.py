"""A graph as the optimisation sees it: the distinct points, and the edges among them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.core.graph import Edges, Graph
from graphfit.fitting.models.feasibility import common_factor

# Degrees end this far on the safe side, so that they stay feasible however they are summed.
_MARGIN = 1 + 1e-13


@dataclass(frozen=True, eq=False)
class Framework:
    """Points joined by weighted edges."""

    points: Floats
    edges: Edges

    @cached_property
    def degrees(self) -> Floats:
        """The weighted degree of each point."""
        return self.edges.to_adjacency(len(self.points)).sum(axis=1)

    @cached_property
    def residuals(self) -> Floats:
        """``L X``, summed from differences so that a far origin costs no digits."""
        source, target, weight = self.edges
        residuals = np.empty_like(self.points)
        for column, values in enumerate(self.points.T):
            forces = weight * (values[source] - values[target])
            residuals[:, column] = np.bincount(source, forces, len(values))
            residuals[:, column] -= np.bincount(target, forces, len(values))
        return residuals

    @property
    def objective(self) -> float:
        """``|L X|²``."""
        return float(np.square(self.residuals).sum())


def framework_of(graph: Graph, caller: str, *, fitted: bool = False) -> Framework:
    """Leave out the copies and their ties. With `fitted`, accept a hard or soft graph only."""
    if not isinstance(graph, Graph) or graph.points is None:
        raise ValueError(
            f"{caller} needs a Graph that has points. Pass the result of fit_graph, or of "
            "load_graph: of the graph files, only .npz keeps the points."
        )
    if graph.model == "nondegree" or graph.parameters.get("lift") is not None:
        raise ValueError(
            f"{caller} does not apply to a non-degree or lifted graph, whose objective is not "
            "|L X|². Fit a hard or soft graph with no lift."
        )
    if fitted and (graph.model not in ("hard", "soft") or graph.certificate is None):
        raise ValueError(
            f"{caller} needs a hard or soft graph, and this {graph.model} graph optimises "
            "nothing. Pass the result of fit_graph."
        )
    source, target, weight = graph.edges
    kept = np.isin(source, graph.distinct) & np.isin(target, graph.distinct)
    source, target = np.searchsorted(graph.distinct, [source[kept], target[kept]])
    return Framework(graph.points[graph.distinct], Edges(source, target, weight[kept]))


def check_size(frame: Framework, caller: str, limit: int) -> None:
    """Refuse more than `limit` points."""
    if len(frame.points) > limit:
        raise ValueError(
            f"{caller} takes up to {limit:,} distinct rows, and this graph has "
            f"{len(frame.points):,}. Fit a graph to a sample of the rows."
        )


def with_edges(graph: Graph, edges: Edges) -> Graph:
    """A hard or soft graph with other edges among its distinct rows, which are as good.

    The weights are scaled up where rounding has left them just short of feasible.
    """
    assert graph.points is not None
    assert graph.certificate is not None
    points, rows = graph.points[graph.distinct], graph.distinct
    used = edges.weight > 0
    source, target, weight = edges.source[used], edges.target[used], edges.weight[used]
    degrees = Framework(points, edges).degrees
    budget = math.sqrt(graph.parameters["alpha"] * len(rows))
    factor = common_factor(degrees, budget) if budget else 1 / degrees.min()
    weight = weight * max(1.0, _MARGIN * factor)

    objective = Framework(points, Edges(source, target, weight)).objective
    gap = 1 - graph.certificate.lower_bound / objective
    copies = np.setdiff1d(np.arange(graph.n_vertices), rows)
    joined = Edges(
        np.append(rows[source], graph.representatives[copies]),
        np.append(rows[target], copies),
        np.append(weight, np.ones(len(copies))),
    )
    return replace(
        graph,
        adjacency=joined.to_adjacency(graph.n_vertices),
        certificate=replace(graph.certificate, objective=objective, gap=gap),
    )
