"""Learning the metric: a matrix that multiplies the scaled rows before the graph is fitted.

Each candidate is learned once from all the labels, and once without each fold. A smooth trend then
tests it on the fold that it never saw, and the candidates are mixed by that evidence.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg
from sklearn.utils.extmath import randomized_svd

from graphfit.core.arrays import Booleans, Floats
from graphfit.learn.labels import N_FOLDS, Labels
from graphfit.learn.methods.selection import odds
from graphfit.learn.methods.smooth_trend import SmoothFit, SmoothTrend, Tuning, at_most, tune
from graphfit.learn.metrics.discriminant import discriminant_transform, memberships_of
from graphfit.learn.metrics.relevance import lone_columns, relevance_weights
from graphfit.learn.vertices import position_keys

METRICS = ("plain", "relevance", "discriminant", "relevance and discriminant")
MAX_AXES = 128
_SAMPLED_ROWS, _SAMPLED_A_CLASS = 2000, 100
_SLOPE_ROWS = 500
_JUDGED_LABELS = 320
_NEARLY_ALL = 0.9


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
    """Learns metrics for one table of scaled rows."""

    def __init__(self, points: Floats, n_outputs: int) -> None:
        count = min(len(points), max(_SAMPLED_ROWS, _SAMPLED_A_CLASS * n_outputs))
        order = np.argsort(position_keys(points), kind="stable")
        self._rows = order[np.linspace(0, len(points) - 1, count).astype(int)]
        self._points, self._sample = points, points[self._rows]
        self._centred = self._sample - self._sample.mean(axis=0)

    @cached_property
    def plain(self) -> LearnedMetric:
        """The columns as they are or, of a wide table, the leading principal axes."""
        n_features = self._centred.shape[1]
        if n_features <= MAX_AXES:
            axes = np.eye(n_features)
        else:
            axes = randomized_svd(self._centred, MAX_AXES, n_iter=2, random_state=0)[2].T
        return LearnedMetric(self._normalised(axes), [], {"plain": 1.0})

    def from_weights(self, weights: Floats) -> Floats:
        """The axes that weight each column. Of a wide table they keep the heaviest."""
        kept = np.sort(np.argsort(-weights * self._centred.std(axis=0), kind="stable")[:MAX_AXES])
        axes = np.zeros((len(weights), len(kept)))
        axes[kept, np.arange(len(kept))] = weights[kept]
        return self._normalised(axes)

    def from_answers(self, scores: Floats, is_reached: Booleans) -> LearnedMetric:
        """The discriminant metric of the classes that a graph gave to all the rows."""
        axes, kept = self.plain.axes, is_reached[self._rows]
        if kept.sum() < 2:
            return self.plain
        memberships = memberships_of(scores[self._rows[kept]], has_classes=True)
        axes = axes @ discriminant_transform(self._centred[kept] @ axes, memberships)
        return LearnedMetric(self._normalised(axes), [], {"discriminant": 1.0})

    def from_evidence(self, labels: Labels, split_gains: Floats) -> LearnedMetric:
        """The mix of the candidates that the held-out labels support."""
        tunings: dict[str, Tuning] = {}
        whole = self._candidates(labels, split_gains.sum(axis=0), tunings)
        partial = [
            self._candidates(labels[labels.folds != fold], split_gains[fold], tunings)
            for fold in range(N_FOLDS)
        ]
        judges, held_out = at_most(labels, _JUDGED_LABELS), []
        for name in METRICS:
            tuning = tunings.get(name) or tune(self._points, whole[name], labels)
            by_fold = [candidates[name] for candidates in partial]
            held_out.append(cross_fitted(self._points, by_fold, judges, [tuning] * N_FOLDS))

        def shares_by(seen: Booleans) -> dict[str, float]:
            found = odds(judges[seen], [scores[seen] for scores in held_out], [0] * len(METRICS))
            return {name: float(s) for name, s in zip(METRICS, found[-1], strict=True) if s}

        shares = shares_by(judges.folds >= 0)
        if shares.get("plain", 0) > _NEARLY_ALL:
            return self.plain
        mixes = [self._mix(c, shares_by(judges.folds != fold)) for fold, c in enumerate(partial)]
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
        slopes = trend.squared_slopes(self._sample[:: -(-len(self._sample) // _SLOPE_ROWS)])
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
        scores[is_unknown] = trend(self._sample[is_unknown])
        memberships = memberships_of(scores, has_classes=labels.has_classes)
        return self._normalised(axes @ discriminant_transform(self._centred @ axes, memberships))

    def _mix(self, candidates: dict[str, Floats], shares: dict[str, float]) -> Floats:
        """Axes whose squared distances are the weighted mean of the candidates'."""
        axes = np.hstack([np.sqrt(share) * candidates[name] for name, share in shares.items()])
        if len(axes) <= MAX_AXES:  # the symmetric root keeps each axis close to its column
            sizes, basis = linalg.eigh(axes @ axes.T)
            return (basis * np.sqrt(np.maximum(sizes, 0))) @ basis.T
        places = self._centred @ axes
        return axes @ linalg.eigh(places.T @ places, driver="evd")[1][:, -MAX_AXES:]

    @cached_property
    def _is_lone(self) -> Booleans:
        return lone_columns(self._sample)

    def _normalised(self, axes: Floats) -> Floats:
        return axes / (np.linalg.norm(self._centred @ axes) / np.sqrt(len(self._centred)) or 1.0)


def cross_fitted(
    points: Floats, without_fold: Sequence[Floats], labels: Labels, tunings: Sequence[Tuning]
) -> Floats:
    """The smooth trend's leave-one-out scores, each in the metric that its fold did not shape."""
    held_out = np.empty_like(labels.targets)
    for fold, (axes, tuning) in enumerate(zip(without_fold, tunings, strict=True)):
        hidden = labels.folds == fold
        held_out[hidden] = SmoothFit(points, axes, labels, tuning).held_out(hidden)
    return held_out
