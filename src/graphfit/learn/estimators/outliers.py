"""Finding the rows that do not fit among their neighbours."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OutlierMixin

from graphfit.core.arrays import Floats, Integers
from graphfit.core.space import to_points
from graphfit.core.wording import option
from graphfit.kernels.native_threads import serial_blas
from graphfit.learn.describing.readable import ReadableTable
from graphfit.learn.estimators.base import documented
from graphfit.learn.estimators.unsupervised import UnsupervisedEstimator
from graphfit.learn.methods.outliers import Oddness, OutlierModel, name_differences
from graphfit.learn.placement import PointSpace

_USUAL_LIMIT = 3.0


@documented
@dataclass(repr=False, eq=False)
class GraphOutliers(OutlierMixin, UnsupervisedEstimator):
    """Finds rows that differ from their neighbours in the graph, or lie far from all others.

    Parameters
    ----------
    contamination : "auto" or float, default="auto"
        The share of the fitted rows to call outliers. "auto" takes those that score above 3.
    {graph_parameters}

    Attributes
    ----------
    outlier_scores_ : ndarray of shape (n_rows,)
        High for outliers. A typical row scores about 0.
    labels_ : ndarray of shape (n_rows,)
        -1 for an outlier, and 1 for the other rows.
    outliers_ : DataFrame
        What `explain` says of the outliers among the fitted rows, the worst first.
    offset_ : float
        What `decision_function` subtracts from `score_samples`.
    {graph_attributes}

    Examples
    --------
    >>> side = np.linspace(1, 9, 200)
    >>> squares = pd.DataFrame({"side": side, "area": side**2})
    >>> squares.loc[100, "area"] = 60
    >>> int(GraphOutliers().fit(squares).outlier_scores_.argmax())
    100
    """

    contamination: Any = "auto"

    @serial_blas()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the graph to the rows of X and score them. `y` is ignored."""
        share = self.contamination
        if share != "auto" and not (isinstance(share, Real) and 0 < float(share) <= 0.5):
            raise ValueError(
                f"{option('contamination')} must be a share in (0, 0.5], not {share!r}. "
                "Leave it out to let the scores decide."
            )
        if self._is_precomputed:
            raise ValueError(
                "Outliers are found in a table. Give one, with a graph such as 'soft'."
            )
        features = self._read_fit_input(X)
        table, fitted = self._readable(X, features), self._fit_graph(features)
        rows = fitted.vertices.rows
        self._model = OutlierModel.of(fitted.vertices, table.known[rows])
        self._features = features[rows]
        self.outlier_scores_ = scores = self._model.fitted.scores[fitted.vertices.of_row]
        self.offset_ = -_USUAL_LIMIT if share == "auto" else float(np.quantile(-scores, share))
        self.labels_ = np.where(-scores < self.offset_, -1, 1)
        self._keep(fitted)
        worst = np.argsort(-scores, kind="stable")[: np.count_nonzero(self.labels_ < 0)]
        neighbours = self._model.fitted.neighbours[fitted.vertices.of_row[worst]]
        self.outliers_ = self._explained(table.take(worst), Oddness(scores[worst], neighbours))
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Integers:
        """Fit, and return `labels_`."""
        return self.fit(X).labels_.copy()

    def score_samples(self, X: Any) -> Floats:
        """The negated score of fitted or new rows: as in scikit-learn, the lower the odder."""
        table = self._readable(X)
        return -self._judge(table).scores

    def decision_function(self, X: Any) -> Floats:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Integers:
        """-1 for outliers, and 1 for the other rows."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def explain(self, X: Any) -> pd.DataFrame:
        """For fitted or new rows, the `score` and the `differences` from their neighbours.

        These name up to three columns, each with the row's value and its neighbours' mean.
        """
        table = self._readable(X)
        return self._explained(table, self._judge(table))

    def _explained(self, table: ReadableTable, oddness: Oddness) -> pd.DataFrame:
        blame = self._model.blame(self._points(table), table.known, oddness.neighbours)
        differences = name_differences(table, oddness.neighbours @ self._features, blame)
        found = {"score": oddness.scores, "differences": np.array(differences, object)}
        return pd.DataFrame(found, index=table.index)

    def _judge(self, table: ReadableTable) -> Oddness:
        placed = self._space.place(table.features)
        return self._model.judge(self._points(table), table.known, placed.weights, placed.same)

    def _points(self, table: ReadableTable) -> Floats:
        assert isinstance(self._space, PointSpace)
        return to_points(table.features, self._space.scaling, self._space.metric)
