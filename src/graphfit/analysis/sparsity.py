"""An optimal graph with few edges."""

import numpy as np

from graphfit.analysis.framework import Framework, check_size, framework_of, with_edges
from graphfit.analysis.reweighting import Reweighting
from graphfit.analysis.span import span_coordinates
from graphfit.core.graph import Graph

MAX_ROWS = 10_000
_ROUNDS = 3
# A degree this close to 1 is taken to be held there by its constraint.
_LEAST_SLACK = 1e-3
_SMALL_WEIGHT = 1e-3


def sparsest(graph: Graph) -> Graph:
    """Remove edges from an optimal graph until the rest are independent.

    The result has at most ``n (d + 1) - d (d + 1) / 2`` edges among its ``n`` distinct rows, where
    ``d`` is the dimension of their affine span. It has the same objective, and is feasible. An
    optimal graph on other edges may have fewer still.

    Parameters
    ----------
    graph : Graph
        Hard or soft, with no lift, and with up to 10,000 distinct rows.

    Returns
    -------
    Graph
        `graph` itself if no edge can go, as is usual for points with no symmetry.
    """
    frame = framework_of(graph, "sparsest", fitted=True)
    check_size(frame, "sparsest", MAX_ROWS)
    pinned = frame.degrees < 1 + _LEAST_SLACK
    reweighting = Reweighting(Framework(span_coordinates(frame.points), frame.edges), pinned)
    free = reweighting.movable()
    best = frame.edges
    for _ in range(_ROUNDS):
        # Any vertex of the linear program meets the bound. Light edges cost most, to empty them.
        found = reweighting.minimise(1 / (best.weight + _SMALL_WEIGHT), free)
        if np.count_nonzero(found.weight) >= np.count_nonzero(best.weight):
            break
        best = found
    return graph if best is frame.edges else with_edges(graph, best)
