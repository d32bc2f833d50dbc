"""From labels on a few vertices to scores on all of them."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from sklearn.neighbors import NearestNeighbors

from graphfit.core.arrays import Booleans, Floats
from graphfit.kernels.workers import Workers
from graphfit.learn.labels import Labels
from graphfit.learn.methods.gaussian_process import gaussian_process_candidate
from graphfit.learn.methods.harmonic import Harmonic
from graphfit.learn.methods.label_dimension import label_dimension_candidate
from graphfit.learn.methods.labelled_graph import Candidate, LabelledGraph
from graphfit.learn.methods.poisson import poisson_candidate
from graphfit.learn.vertices import DistinctGraph

Method = Literal["auto", "harmonic", "poisson", "gp", "label-dimension"]
# These average labels over the adjacency as it is, so their scores are probabilities already.
AVERAGING = ("harmonic", "label-dimension")
_METHODS: dict[str, Callable[[LabelledGraph], Candidate]] = {
    "gp": gaussian_process_candidate,
    "harmonic": lambda problem: Harmonic(problem, problem.graph.adjacency).candidate(),
    "poisson": poisson_candidate,
    "label-dimension": label_dimension_candidate,
}


class Propagation(NamedTuple):
    """Scores on every row.

    Attributes
    ----------
    scores : ndarray of shape (n_rows, n_outputs)
        On a labelled row this is its target with the noise smoothed away.
    held_out : ndarray of shape (n_labelled, n_outputs)
        Each labelled row's scores, with its label hidden.
    unreached : ndarray of shape (n_rows,)
        The rows whose part of the graph has no label.
    """

    scores: Floats
    held_out: Floats
    unreached: Booleans


def propagate(graph: DistinctGraph, labels: Labels, method: str, workers: Workers) -> Propagation:
    """Spread the labels by one method. An unreached vertex copies the nearest reached one."""
    labelled = graph.of_row[labels.rows]
    near = graph.reached_from(labelled, across_gaps=False)
    reached = graph.reached_from(labelled, across_gaps=True) if method in AVERAGING else near
    found = _METHODS[method](LabelledGraph(graph.subset(reached), labels, workers))
    scores = np.tile(np.average(labels.targets, axis=0, weights=labels.weights), (len(graph), 1))
    scores[reached] = found.scores
    if graph.points is not None and not reached.all():
        search = NearestNeighbors(n_neighbors=1).fit(graph.points[reached])
        nearest = search.kneighbors(graph.points[~reached], return_distance=False)[:, 0]
        scores[~reached] = found.scores[nearest]
    return Propagation(scores[graph.of_row], found.held_out, ~near[graph.of_row])
