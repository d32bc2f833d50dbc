"""How well each point's neighbours reconstruct it."""

import numpy as np
from scipy.spatial import KDTree

from graphfit.analysis.framework import framework_of
from graphfit.core.arrays import Floats
from graphfit.core.graph import Graph


def residuals(graph: Graph) -> Floats:
    """Each vertex's row of ``L X``: its degree times its offset from its neighbours' mean.

    Parameters
    ----------
    graph : Graph
        Hard, soft, k-NN or epsilon, with no lift.

    Returns
    -------
    ndarray of shape (n_vertices, n_columns)
        In the units of ``graph.points``. The row of a copy is zero, so for a fitted graph the
        squares add up to the objective.

    Examples
    --------
    >>> from graphfit import knn_graph
    >>> residuals(knn_graph([[0.0], [1.0], [3.0]], 1)).ravel()
    array([-1., -1.,  2.])
    """
    frame = framework_of(graph, "residuals")
    rows = np.zeros((graph.n_vertices, frame.points.shape[1]))
    rows[graph.distinct] = frame.residuals
    return rows


def outlier_scores(graph: Graph) -> Floats:
    """Each vertex's distance from the weighted mean of its neighbours. Outliers score high.

    This is the length of the residual over the degree. The length alone would hide the worst
    outliers, since the soft graph gives them a degree near 0.

    Parameters
    ----------
    graph : Graph
        Hard, soft, k-NN or epsilon, with no lift.

    Returns
    -------
    ndarray of shape (n_vertices,)
        In the units of ``graph.points``. A copy has the score of the row that it is tied to. A
        vertex with no edge scores its distance to the nearest other point.
    """
    frame = framework_of(graph, "outlier_scores")
    bare = frame.degrees == 0
    offsets = frame.residuals / np.where(bare, 1, frame.degrees)[:, None]
    scores = np.linalg.norm(offsets, axis=1)
    if bare.any():
        scores[bare] = KDTree(frame.points).query(frame.points[bare], k=2)[0][:, 1]
    return scores[np.searchsorted(graph.distinct, graph.representatives)]
