"""Classification on the graph."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self, get_args

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.checks import check_choice, check_positive
from graphfit.kernels.native_threads import serial_blas
from graphfit.learn.answers import ClassAnswers, Scorer
from graphfit.learn.estimators.base import Fitted, documented, n_rows_of
from graphfit.learn.estimators.supervised import HeldOut, SupervisedEstimator
from graphfit.learn.methods.propagation import AVERAGING, Method, Propagation
from graphfit.learn.placement import Placement
from graphfit.learn.targets import encode_classes, has_label, pool, read_labels, unlabelled_marks
from graphfit.learn.uncertainty import fit_sharpness

MAX_SCORE_CELLS = 30_000_000


class _Learned(NamedTuple):
    answers: ClassAnswers
    propagation: Propagation
    losses: Floats  # 1 for each labelled row that was wrong when held out
    chances: Floats


@documented
@dataclass(repr=False, eq=False)
class GraphClassifier(ClassifierMixin, SupervisedEstimator):
    """Label every row of a table from the few rows that have a label.

    Parameters
    ----------
    {graph_parameters}
    method : {"auto", "harmonic", "poisson", "gp", "label-dimension"}, default="auto"
        "harmonic" is exact harmonic interpolation on the adjacency, "poisson" is Poisson learning
        and "gp" is the graph Gaussian process. "auto" weighs them by their held-out error.
        "label-dimension" fits the graph with the labels as extra columns, and reads them back.
    feature_weights : {"auto", "covariance", "residual"}, array or None, default="auto"
        Multiplies the scaled columns, so that irrelevant ones do not shape the graph. "auto" learns
        weights where the labels clearly call for them, and never for "harmonic", a given
        graph, or one with a `radius` or `sigma`.
    class_weight : "balanced" or dict, optional
        Multiplies each class's probability. "balanced" gives rare classes as much say as others.
    unlabeled : default="auto"
        The value in y that marks a row with no label, besides None, NaN and NA. "auto" means -1,
        unless the only labels are -1 and +1. With None, -1 is a class.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    transduction_ : ndarray of shape (n_rows,)
        The class of each fitted row. A labelled row keeps its label.
    label_distributions_ : ndarray of shape (n_rows, n_classes)
        The class probabilities of each fitted row. Identical rows pool their labels.
    unreached_ : ndarray of shape (n_rows,)
        True for a row whose part of the graph has no label.
    method_ : str
        The method that has the largest share of the answer.
    selection_ : dict
        The share of each setting in the answer.
    estimated_error_ : float
        The share of labelled rows that were wrong when hidden, from the choice of method too.
        NaN if no class has two labels.
    feature_weights_ : ndarray of shape (n_features,)
        In the order of ``graph_.columns``, for a data frame. None for an adjacency.
    {graph_attributes}

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [8, 8], [8, 9], [9, 8]]
    >>> y = ["low", None, None, None, None, "high"]
    >>> GraphClassifier().fit(X, y).transduction_.tolist()
    ['low', 'low', 'low', 'high', 'high', 'high']
    """

    graph: Any = "soft"
    method: str = "auto"
    _: KW_ONLY
    feature_weights: Any = "auto"
    class_weight: str | Mapping[Any, float] | None = None
    unlabeled: Any = "auto"

    @serial_blas()
    def fit(self, X: Any, y: Any) -> Self:
        """Fit the graph to all rows, and spread the labels over it.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features)
            A data frame may have text, dates and missing cells.
        y : array of shape (n_rows,)
            None, NaN or -1 where the class is unknown.
        """
        check_choice("method", self.method, get_args(Method))
        data = self._read_fit_input(X)
        labels = read_labels(y, n_rows_of(data))
        self._marks = unlabelled_marks(labels, self.unlabeled)
        known = has_label(labels, self._marks)
        self.classes_, codes = encode_classes(labels[known])
        if len(labels) * len(self.classes_) > MAX_SCORE_CELLS:
            raise ValueError(
                f"{len(labels):,} rows times {len(self.classes_):,} classes is above the limit of "
                f"{MAX_SCORE_CELLS:,}. Merge classes, or use regression if y is a quantity."
            )
        class_weights = self._class_weights(codes)
        indicators = (codes[:, None] == np.arange(len(self.classes_))) * 1.0
        graphs = self._graphs_for(data, np.flatnonzero(known), indicators)
        fitted = graphs.final
        self._answers, propagation, losses, chances = self._learn(
            fitted, known, codes, class_weights
        )
        if graphs.tested is not fitted:
            losses, chances = self._learn(graphs.tested, known, codes, class_weights)[2:]
        self.held_out_ = HeldOut(np.flatnonzero(known), codes, chances, graphs.is_test)
        losses = losses[graphs.is_test]
        self._has_target, self._n_tested = known, len(losses)
        self.n_tested_ = len(losses)
        self.label_distributions_ = self._answers.probabilities(fitted.own_rows)
        winners = self.label_distributions_.argmax(axis=1)
        winners[known] = codes
        self.transduction_ = self.classes_[winners]
        self.unreached_ = propagation.unreached[fitted.vertices.of_row]
        self.method_, self.selection_ = propagation.method, propagation.selection
        self.estimated_error_ = float(losses.mean()) if propagation.testable.any() else np.nan
        self._keep_graphs(graphs)
        return self

    def _learn(
        self, fitted: Fitted, known: Booleans, codes: Integers, class_weights: Floats
    ) -> _Learned:
        vertices, n_classes = fitted.vertices, len(class_weights)
        pooled = pool(vertices.of_row[known], codes[:, None] == np.arange(n_classes))
        propagation = self._propagate(fitted, pooled, has_classes=True)
        scores, testable, unreached = (
            propagation.scores,
            propagation.testable,
            propagation.unreached,
        )
        fallback, sharpness = np.bincount(codes) / len(codes), None
        if self.method not in AVERAGING:
            sharpness = fit_sharpness(propagation.held_out[testable], pooled.means[testable])
            fallback = np.log(fallback) / sharpness
            fallback += (1 - fallback.sum()) / n_classes
            # An answer that was borrowed from across a gap deserves less confidence.
            scores[unreached] = (scores[unreached] + 1 / n_classes) / 2
        if vertices.points is None:
            scores[unreached] = fallback
        own, is_labelled = scores.copy(), np.zeros(len(vertices), dtype=bool)
        own[pooled.vertices], is_labelled[pooled.vertices] = pooled.means, True
        scorer = Scorer.of(own, scores, propagation.trend, vertices.points, fallback)
        answers = ClassAnswers(scorer, sharpness, class_weights, is_labelled)
        chances = answers.weighted(answers.unweighted(propagation.held_out))
        guesses = chances.argmax(axis=1)
        is_wrong = (guesses[pooled.of_row] != codes) | ~testable[pooled.of_row]
        return _Learned(answers, propagation, is_wrong * 1.0, chances[pooled.of_row])

    def _class_weights(self, codes: Integers) -> Floats:
        weights = self.class_weight
        if weights is None:
            return np.ones(len(self.classes_))
        if isinstance(weights, str) and weights == "balanced":
            return len(codes) / np.bincount(codes) / len(self.classes_)
        if not isinstance(weights, Mapping):
            raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {weights!r}.")
        classes = self.classes_.tolist()
        strays = [label for label in weights if label not in classes]
        # A fold of a cross-validation may lack a class, which is fine if all others have a weight.
        if strays and not all(label in weights for label in classes):
            raise ValueError(f"class_weight names {strays[0]!r}, but the classes are {classes}.")
        return np.array([check_positive("A class weight", weights.get(c, 1)) for c in classes])

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`, for fitted or new rows.

        With ``graph="precomputed"``, a row of X holds the weights of its edges to the fitted rows.
        """
        placement = self._place(X)
        return self._answers.probabilities(placement)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def answer(self, X: Any = None, *, prepared: bool = False) -> pd.DataFrame:
        """The "label", "confidence" and "nearness" of each row of X, or of each fitted row."""
        placement = self._locate(X, prepared)
        return pd.DataFrame({**self._describe(placement), "nearness": placement.nearness})

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label in y."""
        check_is_fitted(self, "classes_")
        predicted = self.predict(X)
        labels = read_labels(y, len(predicted))
        known = has_label(labels, self._marks)
        classes, codes = encode_classes(labels[known])
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(accuracy_score(classes[codes], predicted[known], sample_weight=weights))

    def _doubts(self, placement: Placement) -> Floats:
        return 1 - self._answers.probabilities(placement).max(axis=1)

    def _describe(self, placement: Placement) -> dict[str, Any]:
        chances = self._answers.probabilities(placement)
        return {"label": self.classes_[chances.argmax(axis=1)], "confidence": chances.max(axis=1)}
