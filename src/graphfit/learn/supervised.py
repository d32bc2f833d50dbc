"""What the classifier and the regressor share."""

from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.checks import check_choice, check_count
from graphfit.core.workers import Workers
from graphfit.learn.base import Fitted, GraphEstimator
from graphfit.learn.placement import Placement
from graphfit.learn.propagation import Method, Propagation, propagate
from graphfit.learn.targets import Pooled
from graphfit.learn.uncertainty import rank_queries


class SupervisedEstimator(GraphEstimator):
    """The base of the estimators that spread targets over the graph."""

    method: Any
    unreached_: Booleans
    _has_target: Booleans

    def _propagate(self, fitted: Fitted, pooled: Pooled, *, has_classes: bool) -> Propagation:
        with Workers(self.n_jobs) as workers:
            return propagate(
                fitted.vertices,
                pooled.vertices,
                pooled.means,
                pooled.counts,
                has_classes=has_classes,
                method=self.method,
                workers=workers,
            )

    def _read_fit_input(self, X: Any) -> Any:
        check_choice("method", self.method, get_args(Method))
        return super()._read_fit_input(X)

    def _doubts(self, placement: Placement) -> Floats:
        """How much there is to learn at each placed row."""
        raise NotImplementedError

    def _describe(self, placement: Placement) -> dict[str, Any]:
        """The columns of `explain` that give each placed row's answer."""
        raise NotImplementedError

    def _labelled_vertices(self) -> Booleans:
        vertices = self._fitted.vertices
        return np.bincount(vertices.of_row, self._has_target, len(vertices)) > 0

    def rows_to_label(self, n_rows: int | None = 10) -> Integers:
        """The unlabelled rows most worth labelling next, best first.

        A part of the graph with no label comes first. Then come doubtful rows with doubtful
        neighbours, spread out so that each of a batch adds something.

        Parameters
        ----------
        n_rows : int or None, default=10
            None ranks them all. Of identical rows only one is listed.

        Returns
        -------
        ndarray of shape (n_rows,)
            Positions in the fitted X.
        """
        check_is_fitted(self, "graph_")
        vertices = self._fitted.vertices
        count = len(vertices) if n_rows is None else check_count("n_rows", n_rows)
        doubts = self._doubts(Placement.on_vertices(np.arange(len(vertices)), len(vertices)))
        unreached = self.unreached_[vertices.rows]
        picks = rank_queries(vertices, doubts, self._labelled_vertices(), unreached, count)
        return vertices.rows[picks]

    def explain(self, X: Any) -> pd.DataFrame:
        """The neighbours and weights behind the prediction for each row of X.

        A fitted row gets its neighbours in the graph, and a new row the fitted rows that best
        reconstruct it. With ``method="harmonic"`` an unlabelled row's answer is exactly their
        weighted mean. The other methods adjust that mean for curvature and trend.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)

        Returns
        -------
        DataFrame
            One line a neighbour, heaviest first: "row" (a position in X), "neighbor" (a position
            in the fitted X), "weight" (summing to 1 for each row), "labeled", and the neighbour's
            own answer.
        """
        placement = self._place(X)
        vertices = self._fitted.vertices
        is_fitted = sparse.diags_array((placement.same >= 0) * 1.0)
        stay = is_fitted @ placement.weights
        weights = sparse.coo_array(placement.weights - stay + stay @ vertices.adjacency)
        weights.eliminate_zeros()
        lines = pd.DataFrame(
            {
                "row": weights.row,
                "neighbor": vertices.rows[weights.col],
                "weight": weights.data / np.bincount(weights.row, weights.data)[weights.row],
                "labeled": self._labelled_vertices()[weights.col],
                **self._describe(Placement.on_vertices(weights.col, len(vertices))),
            }
        )
        return lines.sort_values(["row", "weight"], ascending=[True, False], ignore_index=True)
