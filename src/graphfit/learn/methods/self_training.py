"""Self-training: moving each class towards the centre of all its rows.

A class is easily swallowed by a neighbour whose labels are better placed. Rounds of expectation and
maximisation win it back, and keep the classes' sizes in step with their labels. The graph's scores
are the prior, and its edges smooth each round's chances.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import softmax

from graphfit.core.arrays import Booleans, Floats, Reals
from graphfit.kernels.workers import Workers
from graphfit.learn.labels import Labels
from graphfit.learn.methods.gaussian_process import spreading_weights
from graphfit.learn.vertices import DistinctGraph, lazy_walk
from graphfit.linalg.strips import walked

_ROUNDS = 6
_ROWS_A_CHUNK = 1024
_CLASSES_A_BALANCING_STEP, _MOST_BALANCING_STEPS = 20, 4
_SMOOTHING_STEPS = 3
# The log odds that a graph's score of 1 stands for.
_GRAPH_ODDS = 4.0
# Real classes vary along few directions, however many columns there are.
_MOST_DIMENSIONS = 10
_LABEL_WEIGHT = 20.0
_GRAPH_SHARE = 0.5
# Classes count as lumps if their centres miss at most this many times the labels that a graph does.
_MOST_MISSES = 1.25


class SelfTrainer:
    """Starts from each row's `scores`, on the part of a graph that the labels reach.

    Attributes
    ----------
    points : ndarray of shape (n_vertices, n_features)
        Of that part: centred, and of unit spread.
    """

    def __init__(
        self,
        graph: DistinctGraph,
        labels: Labels,
        scores: Floats,
        is_reached: Booleans,
        workers: Workers,
    ) -> None:
        self._workers = workers
        self._graph = graph = graph.subset(is_reached[graph.rows])
        assert graph.points is not None
        self._labels, self._at, self._scores = labels, graph.of_row[labels.rows], scores
        points = graph.points - graph.points.mean(axis=0)
        self.points = points / (np.sqrt(points.var(axis=0).sum()) or 1.0)
        self._walk = lazy_walk(spreading_weights(graph, labels))
        self._start = scores[graph.rows].astype(np.float32)
        self._members: Reals = np.eye(scores.shape[1], dtype=np.float32)[self._start.argmax(axis=1)]
        self._chances: Reals = self._members.copy()

    @property
    def classes(self) -> sparse.csr_array:
        """Indicators of each vertex's best class so far, or of its given one."""
        best = (self._chances + _GRAPH_SHARE * self._start).argmax(axis=1)
        best[self._at] = self._labels.targets.argmax(axis=1)
        return sparse.eye_array(self._start.shape[1], format="csr")[best]

    def train(self, places: Reals, rounds: int) -> None:
        """Make some rounds, with each vertex at its row of `places`."""
        labels, places = self._labels, places.astype(np.float32, copy=False)
        shares = np.average(labels.targets, axis=0, weights=labels.weights).astype(np.float32)
        n_steps = min(1 + len(shares) // _CLASSES_A_BALANCING_STEP, _MOST_BALANCING_STEPS)
        given = _LABEL_WEIGHT * labels.targets * labels.weights[:, None]
        for _ in range(rounds):
            members = self._members
            np.add.at(members, self._at, given)
            squared = self._to_centres(places, members)
            variance = np.vdot(members, squared) / members.sum()
            variance /= min(places.shape[1], _MOST_DIMENSIONS)
            sharpness = 0.5 / max(variance, 1e-6 * squared.mean(), 1e-30)
            chances = self._by_rows(partial(_posterior, sharpness), self._start, squared)
            gains: Reals = np.ones_like(shares)
            for _ in range(n_steps):
                gains = shares / (1 / (chances @ gains) @ chances)
            chances *= gains
            chances /= (chances @ np.ones_like(gains))[:, None]
            self._chances = walked(self._walk, chances, _SMOOTHING_STEPS, self._workers)
            self._members = self._chances**2
            self._members /= (self._members @ np.ones_like(gains))[:, None]

    def misses_of_centres(self) -> float:
        """The share of the labels that are nearer to the centre of another class."""
        places = self.points.astype(np.float32)
        nearest = self._to_centres(places, self.classes.toarray()).argmin(axis=1)[self._at]
        return float(np.mean(nearest != self._labels.targets.argmax(axis=1)))

    def scores(self) -> Floats:
        """Each row's scores so far, with margins that are distributed as they were."""
        start, of_row = self._scores[self._graph.rows], self._graph.of_row
        better = _with_margins_of(start, self._chances + _GRAPH_SHARE * start)
        return np.where(of_row[:, None] >= 0, better[of_row], self._scores)

    def _to_centres(self, places: Reals, members: Reals) -> Reals:
        """The squared distance from each place to the centre of each class."""
        sums = sum(self._on_chunks(lambda some, own: some.T @ own, members, places))
        centres = sums / np.maximum(members.sum(axis=0), 1e-30)[:, None]
        return self._by_rows(partial(_squared_distances, centres), places)

    def _by_rows(self, function: Callable[..., Reals], *tables: Reals) -> Reals:
        return np.concatenate(self._on_chunks(function, *tables))

    def _on_chunks(self, function: Callable[..., Reals], *tables: Reals) -> list[Reals]:
        """Chunks of rows stay in the cache, and are the same on any number of threads."""
        cuts = range(_ROWS_A_CHUNK, len(tables[0]), _ROWS_A_CHUNK)
        return self._workers.map(function, *(np.split(table, cuts) for table in tables))


def self_train(
    graph: DistinctGraph,
    labels: Labels,
    scores: Floats,
    held_out: Floats,
    is_reached: Booleans,
    workers: Workers,
) -> Floats:
    """Better `scores`, if the classes are many and no evidence shows that they are not lumps.

    A few broad classes gain nothing, and lose where one is made of several lumps.
    """
    if graph.points is None or not labels.has_many_classes:
        return scores
    trainer = SelfTrainer(graph, labels, scores, is_reached, workers)
    misses = np.mean(held_out.argmax(axis=1) != labels.targets.argmax(axis=1))
    if labels.give_evidence and trainer.misses_of_centres() > _MOST_MISSES * misses:
        return scores
    trainer.train(trainer.points, _ROUNDS)
    return trainer.scores()


def _posterior(sharpness: float, start: Reals, squared: Reals) -> Reals:
    return softmax(_GRAPH_ODDS * start - sharpness * squared, axis=1) + 1e-9


def _squared_distances(centres: Reals, places: Reals) -> Reals:
    squared = places @ (-2 * centres.T)
    squared += np.einsum("ij,ij->i", places, places)[:, None]
    squared += (centres**2).sum(axis=1)
    return squared


def _with_margins_of(model: Floats, scores: Floats) -> Floats:
    """Rescale each row, so that the calibration that was fitted to `model` still holds."""
    wanted, margins = (np.diff(np.sort(x, axis=1)[:, -2:])[:, 0] for x in (model, scores))
    factors = np.interp(margins, np.sort(margins), np.sort(wanted)) / np.maximum(margins, 1e-12)
    return 1 / scores.shape[1] + factors[:, None] * (scores - scores.mean(axis=1, keepdims=True))
