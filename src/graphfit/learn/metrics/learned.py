"""Learning the metric: a matrix that multiplies the scaled rows before the graph is fitted.

Each candidate is learned once from all the labels, and once without each fold. A smooth trend then
tests it on the fold that it never saw, and the candidates are mixed by that evidence.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from graphfit.core.arrays import Booleans, Floats
from graphfit.core.space import position_keys
from graphfit.kernels.workers import Workers
from graphfit.learn.labels import N_FOLDS, Labels
from graphfit.learn.methods.selection import odds
from graphfit.learn.methods.self_training import SelfTrainer
from graphfit.learn.methods.smooth_trend import (
    SmoothFit,
    SmoothTrend,
    Tuning,
    at_most,
    cross_fitted,
    tune,
)
from graphfit.learn.metrics.axes import MAX_AXES, mixed_axes, of_unit_spread
from graphfit.learn.metrics.discriminant import Discriminant, memberships_of
from graphfit.learn.metrics.relevance import lone_columns, relevance_weights

METRICS = ("plain", "relevance", "discriminant", "relevance and discriminant")
_SAMPLED_ROWS, _SAMPLED_A_CLASS = 2000, 100
_SLOPE_ROWS = 500
_JUDGED_LABELS = 320
_NEARLY_ALL = 0.9
_MENDINGS, _ROUNDS_A_MENDING = 3, 2


class LearnedMetric(NamedTuple):
    """Matrices of shape (n_features, n_axes), which give the points unit spread.

    Attributes
    ----------
    axes : ndarray
    without_fold : list of ndarray
        The same without each fold's labels. Empty if no label had a part in `axes`.
    shares : dict
        Of each candidate.
    """

    axes: Floats
    without_fold: list[Floats]
    shares: dict[str, float]

    @property
    def is_plain(self) -> bool:
        """Whether the labels turned every change down."""
        return "plain" in self.shares and len(self.shares) == 1


class MetricLearner:
    """Learns metrics for one table of scaled rows, from an even `sample` of them."""

    def __init__(self, points: Floats, n_outputs: int) -> None:
        count = min(len(points), max(_SAMPLED_ROWS, _SAMPLED_A_CLASS * n_outputs))
        order = np.argsort(position_keys(points), kind="stable")
        self._rows = order[np.linspace(0, len(points) - 1, count).astype(int)]
        self._points, self.sample = points, points[self._rows]
        self._centred = self.sample - self.sample.mean(axis=0)

    @cached_property
    def plain(self) -> LearnedMetric:
        """The columns as they are or, of a wide table, the leading principal axes."""
        n_features = self._centred.shape[1]
        if n_features <= MAX_AXES:
            axes = np.eye(n_features)
        else:
            rows = (self._centred / (np.abs(self._centred).max() or 1.0)).astype(np.float32)
            axes = randomized_svd(rows, MAX_AXES, n_iter=2, random_state=0)[2].T.astype(float)
        return LearnedMetric(self._normalised(axes), [], {"plain": 1.0})

    def from_weights(self, weights: Floats) -> Floats:
        """The axes that weight each column. Of a wide table they keep the heaviest."""
        kept = np.sort(np.argsort(-weights * self._centred.std(axis=0), kind="stable")[:MAX_AXES])
        axes = np.zeros((len(weights), len(kept)))
        axes[kept, np.arange(len(kept))] = weights[kept]
        return self._normalised(axes)

    def from_answers(self, trainer: SelfTrainer) -> LearnedMetric:
        """The discriminant metric of the classes that a graph gave to all the rows.

        The `trainer` has the rows on the plain axes. It mends the classes in each metric in turn.
        """
        discriminant, points = Discriminant(trainer.points), trainer.points.astype(np.float32)
        transform = discriminant.transform(trainer.classes)
        for _ in range(_MENDINGS):
            trainer.train(points @ transform.astype(np.float32), _ROUNDS_A_MENDING)
            transform = discriminant.transform(trainer.classes)
        axes = self._normalised(self.plain.axes @ transform)
        return LearnedMetric(axes, [], {"discriminant": 1.0})

    def from_evidence(self, labels: Labels, split_gains: Floats, workers: Workers) -> LearnedMetric:
        """The mix of the candidates that the held-out labels support."""
        tunings: dict[str, Tuning] = {}
        whole = self._candidates(labels, split_gains.sum(axis=0), tunings)
        partial = workers.map(
            lambda fold: self._candidates(labels[labels.folds != fold], split_gains[fold], tunings),
            range(N_FOLDS),
        )
        judges, held_out = at_most(labels, _JUDGED_LABELS), []
        for name in METRICS:
            tuning = tunings.get(name) or tune(self._points, whole[name], labels)
            by_fold = [candidates[name] for candidates in partial]
            held_out.append(
                cross_fitted(self._points, by_fold, judges, [tuning] * N_FOLDS, workers)
            )

        def shares_by(seen: Booleans) -> dict[str, float]:
            found = odds(judges[seen], [scores[seen] for scores in held_out], [0] * len(METRICS))
            return {name: float(s) for name, s in zip(METRICS, found[-1], strict=True) if s}

        shares = shares_by(judges.folds >= 0)
        if shares.get("plain", 0) > _NEARLY_ALL:
            return self.plain
        mixes = workers.map(
            self._mix, partial, [shares_by(judges.folds != f) for f in range(N_FOLDS)]
        )
        return LearnedMetric(self._mix(whole, shares), mixes, shares)

    def _candidates(
        self, labels: Labels, split_gains: Floats, tunings: dict[str, Tuning]
    ) -> dict[str, Floats]:
        def trend_in(name: str, axes: Floats) -> SmoothTrend:
            if name not in tunings:
                tunings[name] = tune(self._points, axes, labels)
            teachers = at_most(labels, _JUDGED_LABELS)
            return SmoothFit(self._points, axes, teachers, tunings[name]).trend

        plain = self.plain.axes
        trend = trend_in("plain", plain)
        slopes = trend.squared_slopes(self.sample[:: -(-len(self.sample) // _SLOPE_ROWS)])
        weighted = self.from_weights(relevance_weights(split_gains, slopes, self._is_lone))
        return {
            "plain": plain,
            "relevance": weighted,
            "discriminant": self._discriminant(plain, trend, labels),
            "relevance and discriminant": self._discriminant(
                weighted, trend_in("relevance", weighted), labels
            ),
        }

    def _discriminant(self, axes: Floats, trend: SmoothTrend, labels: Labels) -> Floats:
        label_of = np.full(len(self._points), -1)
        label_of[labels.rows] = np.arange(len(labels))
        scores, is_unknown = labels.targets[label_of[self._rows]], label_of[self._rows] < 0
        scores[is_unknown] = trend(self.sample[is_unknown])
        memberships = memberships_of(scores, has_classes=labels.has_classes)
        return self._normalised(axes @ Discriminant(self._centred @ axes).transform(memberships))

    def _mix(self, candidates: dict[str, Floats], shares: dict[str, float]) -> Floats:
        """Axes whose squared distances are the weighted mean of the candidates'."""
        return mixed_axes([candidates[name] for name in shares], self._centred, [*shares.values()])

    @cached_property
    def _is_lone(self) -> Booleans:
        return lone_columns(self.sample)

    def _normalised(self, axes: Floats) -> Floats:
        return of_unit_spread(axes, self._centred)
