"""Labels as a dimension: the graph is fitted with the labels as extra columns, then reads them."""

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.core.space import position_keys
from graphfit.learn.labels import Labels
from graphfit.learn.methods.labelled_graph import Candidate, LabelledGraph
from graphfit.learn.targets import pool


def label_columns(points: Floats, labels: Labels) -> Floats:
    """Columns in which two classes lie 1 apart, and an unlabelled row lies between them all."""
    distinct, of_row = np.unique(position_keys(points), return_inverse=True)
    targets = labels.targets
    pooled = pool(of_row[labels.rows], targets, labels.weights)  # identical rows stay identical
    columns = np.full((len(distinct), targets.shape[1]), 1 / targets.shape[1])
    columns[pooled.vertices] = pooled.means
    return columns[of_row] / np.sqrt(2)


def label_dimension_candidate(problem: LabelledGraph) -> Candidate:
    """The neighbours' mean label, with an unlabelled neighbour undecided."""
    undecided, weights = 1 / problem.targets.shape[1], problem.graph.adjacency
    leanings = weights @ problem.scatter(problem.targets - undecided)
    scores = undecided + leanings / np.maximum(weights.sum(axis=1), 1e-300)[:, None]
    return Candidate(scores, problem.leave_row_out(scores[problem.labelled]))
