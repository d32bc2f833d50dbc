"""What the classifier and the regressor share."""

from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.checks import check_choice, check_count, check_rows
from graphfit.core.files import PathLike
from graphfit.core.graph import Graph
from graphfit.kernels.workers import Workers
from graphfit.learn.answering.explanation import Neighbourhoods
from graphfit.learn.answering.saved_model import SavedModel, write_model
from graphfit.learn.answering.uncertainty import rank_queries
from graphfit.learn.ensemble import Ensemble, Learned, learn_on
from graphfit.learn.estimators.base import GraphEstimator
from graphfit.learn.graph_source import GraphSource, from_edges
from graphfit.learn.labels import Labels
from graphfit.learn.methods.propagation import AVERAGING
from graphfit.learn.metrics.feature_weights import Rule, check_weights
from graphfit.learn.placement import Placement
from graphfit.prepare.preparation import Preparation

# The attributes that a saved model keeps, by their names in the file.
_FACTS = {
    "method": "method_",
    "selection": "selection_",
    "metric": "metric_",
    "estimated_error": "estimated_error_",
    "feature_weights": "feature_weights_",
    "n_features": "n_features_in_",
    "is_flat": "_is_flat",
    "unlabelled_marks": "_marks",
}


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
        The rows whose label had no part in their answer, which are all of them.
    """

    rows: Integers
    truth: np.ndarray
    answers: Floats
    is_tested: Booleans

    @classmethod
    def of(cls, rows: Integers, truth: np.ndarray, answers: Floats) -> "HeldOut":
        """The same in the order of the rows."""
        order = np.argsort(rows)
        return cls(rows[order], truth[order], answers[order], np.ones(len(rows), dtype=bool))


class SupervisedEstimator(GraphEstimator):
    """The base of the estimators that spread targets over the graph."""

    method: Any
    feature_weights: Any
    unreached_: Booleans
    _answers: list[Any]
    _neighbourhoods: Neighbourhoods | None

    def _source_for(self, data: Any) -> GraphSource | None:
        """The table behind the graphs, or None if X is a graph."""
        rule = self.feature_weights
        is_default = rule is None or (isinstance(rule, str) and rule == "auto")
        is_dimension = self.method == "label-dimension"
        if (self._is_precomputed or isinstance(self.graph, Graph)) and (
            is_dimension or not is_default
        ):
            raise ValueError(
                f"{'This method' if is_dimension else 'feature_weights'} shapes the graph, so it "
                "cannot apply to a given one. Pass a model's name as graph, such as 'soft'."
            )
        if self._is_precomputed:
            return None
        if isinstance(rule, str):
            check_choice("feature_weights", rule, get_args(Rule))
        is_named = rule is None or isinstance(rule, str)
        self._given_weights = None if is_named else check_weights(rule, data.shape[1])
        return self._source(data, self._given_weights)

    def _learn(
        self, data: Any, source: GraphSource | None, shaping: Labels, targets: list[Labels]
    ) -> list[Learned]:
        """Fit the graph that the `shaping` labels call for, and learn each of `targets` on it."""
        with Workers(self.n_jobs) as workers:
            if source is None:
                self._keep(from_edges(data))
                self.metric_, self.feature_weights_ = {"plain": 1.0}, None
                return [learn_on(self._fitted.vertices, t, self.method, workers) for t in targets]
            ensemble = Ensemble(source, shaping, self.method, self._rule(source), workers)
            learned = [ensemble.learn(labels) for labels in targets]
        self._keep(ensemble.fitted)
        self.metric_, self.feature_weights_ = ensemble.metric.shares, self._stretches(data.shape[1])
        return learned

    def _rule(self, source: GraphSource) -> str | None:
        """How to learn the metric, if at all."""
        rule = self.feature_weights if isinstance(self.feature_weights, str) else None
        if source.given is not None:
            return "auto" if source.is_shaped and self.method == "auto" else None
        # A metric would also change what a length that the user gave means.
        has_lengths = self.radius is not None or self.sigma is not None
        return None if rule == "auto" and (has_lengths or self.method in AVERAGING) else rule

    def _stretches(self, n_features: int) -> Floats:
        scaling = getattr(self._space, "scaling", None)
        if scaling is None or scaling.mixing is None:
            return np.ones(n_features) if self._given_weights is None else self._given_weights
        lengths = np.linalg.norm(scaling.mixing, axis=1)
        return lengths / lengths.max()

    def _keep_labels(self, given: Floats, y: Any) -> None:
        """Remember each row's `given` values, NaN where it has none, for `explain`."""
        vertices, is_known = self._fitted.vertices, ~np.isnan(given)
        rows, labelled = vertices.rows.copy(), np.flatnonzero(is_known.any(axis=1))[::-1]
        rows[vertices.of_row[labelled]] = labelled
        edges = vertices.adjacency, vertices.weighted("affinity")
        self._neighbourhoods = Neighbourhoods(*edges, rows, given[rows])
        self._has_target, name = is_known.all(axis=1), getattr(y, "name", None)
        self.target_name_ = name if isinstance(name, str) and name else "target"

    def _locate(self, X: Any, prepared: bool) -> Placement:
        if X is None:
            check_is_fitted(self, "graph_")
            return self._fitted.own_rows
        check_is_fitted(self, "_space")
        return self._space.place(check_rows(X)) if prepared else self._place(X)

    def save(
        self, path: PathLike, *, target: str | None = None, preparation: Preparation | None = None
    ) -> None:
        """Write the model as a ``.npz`` file that `load_model` and ``graphfit predict`` open.

        The file has no pickle. It holds the scaled rows, so share it only as you would the table.

        Parameters
        ----------
        path : path
        target : str, optional
            The name of the column that the model fills. By default that of y.
        preparation : Preparation, optional
            For a model that was fitted to features which this made from a table.
        """
        check_is_fitted(self, "_space")
        facts = {key: getattr(self, name) for key, name in _FACTS.items() if hasattr(self, name)}
        if preparation is not None:
            facts["n_features"] = len(preparation.columns)
        elif hasattr(self, "feature_names_in_"):
            facts["feature_names"] = self.feature_names_in_.tolist()
        classes = [_plain(label) for label in getattr(self, "classes_", ())]
        facts["unlabelled_marks"] = [_plain(mark) for mark in facts.get("unlabelled_marks", ())]
        parts = self._space, self._answers, self._neighbourhoods, facts
        target, preparation = target or self.target_name_, preparation or self.preparation_
        write_model(path, SavedModel(target, classes, preparation, *parts))

    def _restore(self, saved: SavedModel) -> None:
        self.target_name_, self.preparation_ = saved.target, saved.preparation
        self._space, self._answers = saved.space, saved.answers
        self._neighbourhoods = saved.neighbourhoods
        for key, value in ({"is_flat": True, "unlabelled_marks": []} | saved.facts).items():
            if key == "feature_names":
                self.feature_names_in_ = np.array(value, dtype=object)
            elif key in _FACTS:
                setattr(self, _FACTS[key], value)
        if saved.classes:
            is_mixed = len(set(map(type, saved.classes))) > 1 or isinstance(saved.classes[0], str)
            self.classes_ = np.array(saved.classes, dtype=object if is_mixed else None)

    def _doubts(self, placement: Placement) -> Floats:
        """How much there is to learn at each placed row."""
        raise NotImplementedError

    def _describe(self, placement: Placement, given: Floats) -> dict[str, Any]:
        """The columns of `explain` that give each placed row's answer, or its `given` label."""
        raise NotImplementedError

    def _describe_trends(self, points: Floats) -> dict[str, Any]:
        """The columns of `explain` that give each trend's share and its own answers."""
        columns: dict[str, Any] = {}
        for target, answers in enumerate(self._answers):
            suffix = f"_{target}" if len(self._answers) > 1 else ""
            for name, (share, _) in answers.scorer.trends.items():
                scores, key = answers.scorer.trend_scores(name, points), name.replace(" ", "_")
                columns[f"{key}_share{suffix}"] = np.full(len(points), share)
                columns[key + suffix] = self._decode(answers, scores)
        return columns

    def _decode(self, answers: Any, scores: Floats) -> np.ndarray:
        """The classes or values that scores stand for."""
        raise NotImplementedError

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
        is_labelled = np.bincount(vertices.of_row, self._has_target, len(vertices)) > 0
        picks = rank_queries(vertices, doubts, is_labelled, self.unreached_[vertices.rows], count)
        return vertices.rows[picks]

    def explain(self, X: Any) -> pd.DataFrame:
        """The neighbours, the given labels and the trends behind the answer for each row of X.

        A fitted row gets its neighbours in the graph, and a new row the fitted rows that best
        reconstruct it. With ``method="harmonic"`` an unlabelled row's answer is exactly their
        weighted mean.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)

        Returns
        -------
        DataFrame
            One line for each neighbour, heaviest first, and then one for each labelled row further
            off that the answer draws on. "row" is a position in X and "neighbor" one in the fitted
            X. "weight" sums to 1 for each row. "label_share" is the chance that a random walk from
            the row meets that label first. A trend that has a share in the answer adds two columns,
            such as "boosted_trees_share" and "boosted_trees", its own answer for the row. The last
            columns are the neighbour's answer, which is its given label if it is "labeled".
        """
        placement, known = self._place(X), self._neighbourhoods
        if known is None:
            raise ValueError(
                "This model was saved in format 1, which holds no graph to explain its answers by. "
                "Fit it again and save it."
            )
        with Workers(self.n_jobs) as workers:
            lines = known.lines(placement, workers)
        at, rows = lines.pop("vertex").to_numpy(), lines["row"].to_numpy()
        lines.insert(1, "neighbor", known.rows[at])
        lines.insert(3, "labeled", known.is_labelled[at])
        trends = {} if placement.points is None else self._describe_trends(placement.points)
        own = self._describe(Placement.on_vertices(at, len(known.rows)), known.given[at])
        return lines.assign(**{name: column[rows] for name, column in trends.items()}, **own)


def _plain(label: Any) -> Any:
    """A class as JSON holds it."""
    label = label.item() if isinstance(label, np.generic) else label
    return label if isinstance(label, str | int | float) else str(label)
