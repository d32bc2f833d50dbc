"""What the classifier and the regressor share."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.checks import check_count, check_rows
from graphfit.core.files import PathLike
from graphfit.core.graph import Graph
from graphfit.core.space import to_points
from graphfit.kernels.workers import Workers
from graphfit.learn.estimators.base import Fitted, GraphEstimator
from graphfit.learn.methods.label_dimension import label_columns
from graphfit.learn.methods.propagation import AVERAGING, Propagation, propagate
from graphfit.learn.metrics.feature_weights import (
    check_weights,
    learn_weights,
    max_rows,
    split_labelled,
)
from graphfit.learn.placement import Placement
from graphfit.learn.targets import Pooled
from graphfit.learn.uncertainty import rank_queries
from graphfit.prepare.preparation import Preparation


class Graphs(NamedTuple):
    """The graph that answers, and one on which the error can be measured with no leak."""

    final: Fitted
    tested: Fitted
    is_test: Booleans  # the labelled rows that had no part in shaping `tested`
    feature_weights: Floats | None


class HeldOut(NamedTuple):
    """What the model answers for each labelled row when that row's label is hidden.

    Attributes
    ----------
    rows : ndarray of shape (n_labelled,)
        Positions in the fitted X, ascending.
    truth : ndarray of shape (n_labelled,)
        The given value, or the position of the given class in ``classes_``.
    answers : ndarray of shape (n_labelled, n_classes) or (n_labelled,)
        Class probabilities, or values.
    is_tested : ndarray of shape (n_labelled,)
        The rows behind ``estimated_error_``.
    """

    rows: Integers
    truth: np.ndarray
    answers: Floats
    is_tested: Booleans


class SupervisedEstimator(GraphEstimator):
    """The base of the estimators that spread targets over the graph."""

    method: Any
    feature_weights: Any
    unreached_: Booleans
    target_name_: str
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

    def _graphs_for(self, data: Any, rows: Integers, targets: Floats) -> Graphs:
        """Fit the graph, with the columns weighted by the `targets` of the labelled `rows`."""
        rule, every_row = self.feature_weights, np.ones(len(rows), dtype=bool)
        is_auto = isinstance(rule, str) and rule == "auto"
        is_given = self._is_precomputed or isinstance(self.graph, Graph)
        is_dimension = self.method == "label-dimension"
        if is_given and (is_dimension or not (is_auto or rule is None)):
            raise ValueError(
                f"{'This method' if is_dimension else 'feature_weights'} shapes the graph, so it "
                "cannot apply to a given one. Pass a model's name as graph, such as 'soft'."
            )
        # Weights would also change what a length that the user gave means.
        has_lengths = self.radius is not None or self.sigma is not None
        if is_auto and (is_given or has_lengths or self.method in AVERAGING):
            rule = None
        weights = (
            None if rule is None or isinstance(rule, str) else check_weights(rule, data.shape[1])
        )
        if not (isinstance(rule, str) or is_dimension):
            fitted = self._fit_graph(data, weights)
            return Graphs(fitted, fitted, every_row, weights)
        points = to_points(data, self._scaling(data), "euclidean")
        most = max_rows(rule) if isinstance(rule, str) else None
        split = split_labelled(points[rows], None if is_dimension else most)

        def shaped_by(seen: Booleans, builder: GraphEstimator) -> tuple[Fitted, Floats | None]:
            learned, extra = weights, None
            if isinstance(rule, str):
                learned = learn_weights(rule, points, rows[seen], targets[seen], self.n_jobs)
            if is_dimension:
                extra = label_columns(points, rows[seen], targets[seen])
            return builder._fit_graph(data, learned, extra), learned

        fitted, learned = shaped_by(split.for_answers, self)
        if learned is None and not is_dimension:
            return Graphs(fitted, fitted, every_row, None)
        tested = fitted
        if not np.array_equal(*split):
            builder = copy(self)  # a checkpoint belongs to the final graph alone
            builder.graph_params = dict(self.graph_params or {})
            builder.graph_params.pop("checkpoint", None)
            tested = shaped_by(split.for_testing, builder)[0]
        return Graphs(fitted, tested, ~split.for_testing, learned)

    def _keep_graphs(self, graphs: Graphs) -> None:
        self.feature_weights_, points = graphs.feature_weights, graphs.final.vertices.points
        if graphs.feature_weights is None and points is not None:
            self.feature_weights_ = np.ones(points.shape[1])
        self._keep(graphs.final)

    def _locate(self, X: Any, prepared: bool) -> Placement:
        if X is None:
            check_is_fitted(self, "graph_")
            return self._fitted.own_rows
        return self._space.place(check_rows(X)) if prepared else self._place(X)

    def save(
        self, path: PathLike, *, target: str | None = None, preparation: Preparation | None = None
    ) -> None:
        """Write the model as a ``.npz`` file that `load_model` and ``graphfit predict`` open."""
        from graphfit.learn.saved_model import SavedModel

        SavedModel.of(self, target or "target", preparation or self.preparation_).save(path)  # type: ignore[arg-type]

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
