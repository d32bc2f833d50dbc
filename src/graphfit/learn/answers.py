"""What a fit keeps in order to answer for any row: class probabilities, or a value."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from graphfit.core.arrays import Floats
from graphfit.learn.methods.trends import Trend
from graphfit.learn.placement import Placement


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores for placed rows: a trend, plus the neighbours' mean departure from it.

    Attributes
    ----------
    own : ndarray of shape (n_vertices, n_outputs)
        For a row that is a fitted vertex. A labelled vertex keeps its target.
    departures : ndarray of shape (n_vertices, n_outputs)
    trend : Trend or None
    fallback : ndarray of shape (n_outputs,)
        For a row with no neighbour.
    """

    own: Floats
    departures: Floats
    trend: Trend | None
    fallback: Floats

    @classmethod
    def of(
        cls,
        own: Floats,
        scores: Floats,
        trend: Trend | None,
        points: Floats | None,
        fallback: Floats,
    ) -> Self:
        """The scorer whose smoothed `scores` include `trend` at `points`."""
        if trend is None or points is None:
            return cls(own, scores, None, fallback)
        return cls(own, scores - trend(points), trend, fallback)

    def __call__(self, placement: Placement) -> Floats:
        scores = placement.weights @ self.departures
        is_new = placement.same < 0
        if self.trend is not None and placement.points is not None:
            scores[is_new] += self.trend(placement.points[is_new])
        scores[~is_new] = self.own[placement.same[~is_new]]
        scores[placement.weights.sum(axis=1) == 0] = self.fallback
        return scores


@dataclass(frozen=True, eq=False)
class ClassAnswers:
    """Class probabilities.

    Attributes
    ----------
    sharpness : float or None
        Probabilities are ``softmax(sharpness * scores)``, or with None the scores themselves.
    class_weights : ndarray of shape (n_classes,)
    is_labelled : ndarray of shape (n_vertices,)
        Where the scorer's own scores are shares of labels, and so probabilities already.
    """

    scorer: Scorer
    sharpness: float | None
    class_weights: Floats
    is_labelled: np.ndarray

    def probabilities(self, placement: Placement) -> Floats:
        """An array of shape (n_rows, n_classes) whose rows sum to 1."""
        scores = self.scorer(placement)
        is_labelled = (placement.same >= 0) & self.is_labelled[placement.same]
        chances = self.unweighted(scores)
        chances[is_labelled] = scores[is_labelled]
        nearness = placement.nearness[:, None]
        return self.weighted(nearness * chances + (1 - nearness) / chances.shape[1])

    def unweighted(self, scores: Floats) -> Floats:
        """The probabilities that scores stand for."""
        if self.sharpness is None:
            return np.clip(scores, 1e-300, 1)
        return softmax(self.sharpness * scores, axis=1)

    def weighted(self, chances: Floats) -> Floats:
        """Probabilities after the class weights."""
        chances = chances * np.maximum(self.class_weights, 1e-100)
        return chances / chances.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class ValueAnswers:
    """The value of one regression target, with its standard deviation.

    Attributes
    ----------
    offset, unit : float
        The scorer's values are standardised by these.
    variances : ndarray of shape (n_vertices,)
        The variance at a typical distance from the labels.
    remoteness : ndarray of shape (n_vertices,)
        Each vertex's distance from the labels.
    typical_remoteness : float
    """

    scorer: Scorer
    offset: float
    unit: float
    variances: Floats
    remoteness: Floats
    typical_remoteness: float

    def values(self, placement: Placement) -> Floats:
        """An array of shape (n_rows,)."""
        return self.offset + self.unit * self.scorer(placement)[:, 0]

    def deviations(self, placement: Placement) -> Floats:
        """An array of shape (n_rows,)."""
        variances = placement.weights @ self.variances
        variances[placement.weights.sum(axis=1) == 0] = max(self.variances.max(), 1.0)
        remoteness = placement.weights @ self.remoteness
        if placement.points is not None:
            # A new row is as remote as its neighbours, or as it is from them if that is more.
            remoteness = np.maximum(remoteness, placement.distances)
        else:
            remoteness[placement.same < 0] = np.maximum(
                remoteness[placement.same < 0], self.typical_remoteness
            )
        return self.unit * np.sqrt(variances * growth(remoteness / self.typical_remoteness))


def growth(relative_remoteness: Floats) -> Floats:
    """How variance grows with distance from the labels: half is noise, half a random walk."""
    return (1 + relative_remoteness) / 2
