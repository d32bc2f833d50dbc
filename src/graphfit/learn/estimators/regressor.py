"""Regression on the graph."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from graphfit.core.arrays import Floats
from graphfit.core.checks import check_choice
from graphfit.kernels.native_threads import serial_blas
from graphfit.learn.answers import Scorer, ValueAnswers
from graphfit.learn.estimators.base import Fitted, documented, n_rows_of
from graphfit.learn.estimators.supervised import HeldOut, SupervisedEstimator
from graphfit.learn.methods.propagation import Propagation
from graphfit.learn.placement import Placement
from graphfit.learn.targets import pool, read_values
from graphfit.learn.uncertainty import fit_spread


class _Learned(NamedTuple):
    answers: ValueAnswers
    propagation: Propagation
    losses: Floats  # each labelled row's squared error when held out
    guesses: Floats


@documented
@dataclass(repr=False, eq=False)
class GraphRegressor(MultiOutputMixin, RegressorMixin, SupervisedEstimator):
    """Estimate a quantity for every row of a table from the rows where it is known.

    Parameters
    ----------
    {graph_parameters}
    method : {"auto", "harmonic", "poisson", "gp"}, default="auto"
        "harmonic" is exact harmonic interpolation on the adjacency, "poisson" is Poisson learning
        and "gp" is the graph Gaussian process. "auto" weighs them by their held-out error.
    feature_weights : {"auto", "covariance", "residual"}, array or None, default="auto"
        Multiplies the scaled columns, so that irrelevant ones do not shape the graph. "auto" learns
        weights where the labels clearly call for them, and never for "harmonic", a given
        graph, or one with a `radius` or `sigma`.

    Attributes
    ----------
    transduction_ : ndarray of the shape of y
        The value of each fitted row. A labelled row keeps its own.
    transduction_std_ : ndarray of the shape of y
        The standard deviation of a new measurement of each fitted row about that value.
    unreached_ : ndarray of shape (n_rows,)
        True for a row whose part of the graph has no value of some target.
    method_ : str
        The method that has the largest share of the answer.
    selection_ : dict
        The share of each setting in the answer.
    estimated_error_ : float
        The root mean squared error of the labelled rows when hidden, from the choice of method
        too. With several targets, this and the two above have an entry for each.
    feature_weights_ : ndarray of shape (n_features,)
        In the order of ``graph_.columns``, for a data frame. None for an adjacency.
    {graph_attributes}

    Examples
    --------
    >>> path = np.eye(5, k=1) + np.eye(5, k=-1)
    >>> GraphRegressor("precomputed").fit(path, [0, None, None, None, 8]).transduction_.round(6)
    array([0., 2., 4., 6., 8.])
    """

    graph: Any = "soft"
    method: str = "auto"
    _: KW_ONLY
    feature_weights: Any = "auto"

    @serial_blas()
    def fit(self, X: Any, y: Any) -> Self:
        """Fit the graph to all rows, and spread the known values over it.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features)
            A data frame may have text, dates and missing cells.
        y : array of shape (n_rows,) or (n_rows, n_targets)
            NaN where a value is unknown. Each target may be known on its own rows.
        """
        check_choice("method", self.method, ("auto", "harmonic", "poisson", "gp"))
        data = self._read_fit_input(X)
        values = read_values(y, n_rows_of(data))
        self._is_flat, columns = values.ndim == 1, values.reshape(len(values), -1)
        known = ~np.isnan(columns)
        if not known.any(axis=0).all():
            where = "" if self._is_flat else f" in column {known.any(axis=0).argmin()}"
            raise ValueError(
                f"y has no labelled row{where}: it is all NaN. Give at least one value."
            )
        rows, spreads = np.flatnonzero(known.any(axis=1)), np.nanstd(columns, axis=0)
        standard = (columns[rows] - np.nanmean(columns, axis=0)) / np.where(spreads > 0, spreads, 1)
        graphs = self._graphs_for(data, rows, np.nan_to_num(standard))
        fitted = graphs.final
        tested = learned = [self._learn(fitted, column) for column in columns.T]
        if graphs.tested is not fitted:
            tested = [self._learn(graphs.tested, column) for column in columns.T]
        self._answers = [target.answers for target in learned]
        self._has_target = np.logical_and.reduce(known.T)
        means, self.transduction_std_ = self._answer(fitted.own_rows)
        self.transduction_ = np.where(np.isnan(values), means, values)
        unreached = np.any([target.propagation.unreached for target in learned], axis=0)
        self.unreached_ = unreached[fitted.vertices.of_row]
        self.method_ = self._by_target([target.propagation.method for target in learned])
        self.selection_ = self._by_target([target.propagation.selection for target in learned])
        losses = [t.losses[graphs.is_test[k]] for t, k in zip(tested, known[rows].T, strict=True)]
        errors = [float(np.sqrt(part.mean())) if len(part) else np.nan for part in losses]
        self.estimated_error_ = self._by_target(errors)
        self.held_out_ = self._by_target(
            [
                HeldOut(np.flatnonzero(k), column[k], t.guesses, graphs.is_test[k[rows]])
                for t, k, column in zip(tested, known.T, columns.T, strict=True)
            ]
        )
        self.n_tested_ = self._by_target([len(part) for part in losses])
        self._keep_graphs(graphs)
        return self

    def _learn(self, fitted: Fitted, values: Floats) -> _Learned:
        vertices, known = fitted.vertices, ~np.isnan(values)
        offset, unit = float(values[known].mean()), float(values[known].std()) or 1.0
        targets = (values[known] - offset) / unit
        pooled = pool(vertices.of_row[known], targets[:, None])
        propagation = self._propagate(fitted, pooled, has_classes=False)
        losses = (propagation.held_out[pooled.of_row, 0] - targets) ** 2
        guesses = offset + unit * propagation.held_out[pooled.of_row, 0]
        spread = fit_spread(
            vertices, pooled.vertices, pool(pooled.of_row, losses[:, None]).means[:, 0]
        )
        own = propagation.scores.copy()
        own[pooled.vertices] = pooled.means
        scorer = Scorer.of(own, propagation.scores, propagation.trend, vertices.points, np.zeros(1))
        losses *= unit**2 if propagation.testable.any() else np.nan
        return _Learned(ValueAnswers(scorer, offset, unit, *spread), propagation, losses, guesses)

    def _by_target(self, items: list[Any]) -> Any:
        return items[0] if self._is_flat else items

    def _answer(self, placement: Placement) -> tuple[Floats, Floats]:
        means = np.column_stack([answers.values(placement) for answers in self._answers])
        deviations = np.column_stack([answers.deviations(placement) for answers in self._answers])
        return (means[:, 0], deviations[:, 0]) if self._is_flat else (means, deviations)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The values of fitted or new rows and, with `return_std`, their standard deviations.

        With ``graph="precomputed"``, a row of X holds the weights of its edges to the fitted rows.
        """
        means, deviations = self._answer(self._place(X))
        return (means, deviations) if return_std else means

    def answer(
        self, X: Any = None, *, prepared: bool = False, coverage: float = 0.9
    ) -> pd.DataFrame:
        """The "value", "std", "low", "high" and "nearness" of each row of X, or each fitted row."""
        placement = self._locate(X, prepared)
        value, std = self._answer(placement)
        reach = ndtri((1 + coverage) / 2) * std
        columns = {"value": value, "std": std, "low": value - reach, "high": value + reach}
        return pd.DataFrame({**columns, "nearness": placement.nearness})

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the rows that have a value in y, averaged over the targets."""
        predicted = self.predict(X)
        n_rows = len(predicted)
        weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight)
        pairs = zip(
            read_values(y, n_rows).reshape(n_rows, -1).T,
            predicted.reshape(n_rows, -1).T,
            strict=True,
        )
        scores = [
            r2_score(truth[known], guess[known], sample_weight=weights[known])
            for truth, guess in pairs
            if (known := ~np.isnan(truth)).any()
        ]
        if not scores:
            raise ValueError("y has no labelled row to score. Give at least two values.")
        return float(np.mean(scores))

    def _doubts(self, placement: Placement) -> Floats:
        return np.sum([(a.deviations(placement) / a.unit) ** 2 for a in self._answers], axis=0)

    def _describe(self, placement: Placement) -> dict[str, Any]:
        return {
            "value" if self._is_flat else f"value_{target}": answers.values(placement)
            for target, answers in enumerate(self._answers)
        }
