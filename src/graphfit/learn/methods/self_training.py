"""Self-training for many classes with few labels each.

Among many classes a small one is easily swallowed by a neighbour whose labels are better placed.
Rounds of expectation and maximisation move each class towards the centre of all its rows, and keep
the classes' sizes in step with their labels. A few broad classes gain nothing from this, and lose
where one is made of several lumps.
"""

import numpy as np
from scipy.special import softmax

from graphfit.core.arrays import Booleans, Floats
from graphfit.learn.labels import Labels
from graphfit.learn.methods.gaussian_process import spreading_weights
from graphfit.learn.vertices import DistinctGraph, lazy_walk

_LEAST_CLASSES = 20
_ROUNDS = 8
_CLASSES_A_BALANCING_STEP, _MOST_BALANCING_STEPS = 20, 4
_SMOOTHING_STEPS = 3
# The log odds that a graph's score of 1 stands for.
_GRAPH_ODDS = 6.0
# Real classes vary along few directions, however many columns there are.
_MOST_DIMENSIONS = 10
_LABEL_WEIGHT = 20.0
_GRAPH_SHARE = 0.5


def self_train(
    graph: DistinctGraph, labels: Labels, scores: Floats, is_reached: Booleans
) -> Floats:
    """Better `scores` for the reached rows, whose margins are distributed as they were."""
    graph = graph.subset(is_reached[graph.rows])
    if graph.points is None or len(graph) < 2 or scores.shape[1] < _LEAST_CLASSES:
        return scores
    start, at = scores[graph.rows], graph.of_row[labels.rows]
    points = graph.points - graph.points.mean(axis=0)
    points = (points / np.sqrt(points.var(axis=0).sum())).astype(np.float32)
    walk = lazy_walk(spreading_weights(graph, labels)).astype(np.float32)
    prior, lengths = (_GRAPH_ODDS * start).astype(np.float32), (points**2).sum(axis=1)
    shares = np.average(labels.targets, axis=0, weights=labels.weights).astype(np.float32)
    members = np.eye(len(shares), dtype=np.float32)[start.argmax(axis=1)]
    for _ in range(_ROUNDS):
        np.add.at(members, at, _LABEL_WEIGHT * labels.targets * labels.weights[:, None])
        centres = members.T @ points / members.sum(axis=0)[:, None]
        squared = lengths[:, None] - 2 * points @ centres.T + (centres**2).sum(axis=1)
        variance = (
            np.vdot(members, squared) / members.sum() / min(points.shape[1], _MOST_DIMENSIONS)
        )
        chances = softmax(prior - squared / (2 * max(variance, 1e-6)), axis=1) + 1e-9
        for _ in range(min(1 + len(shares) // _CLASSES_A_BALANCING_STEP, _MOST_BALANCING_STEPS)):
            chances *= shares / chances.sum(axis=0)
            chances /= chances.sum(axis=1, keepdims=True)
        for _ in range(_SMOOTHING_STEPS):
            chances = walk @ chances
        members = chances**2 / (chances**2).sum(axis=1, keepdims=True)
    better = _with_margins_of(start, chances + _GRAPH_SHARE * start)
    return np.where(graph.of_row[:, None] >= 0, better[graph.of_row], scores)


def _with_margins_of(model: Floats, scores: Floats) -> Floats:
    """Rescale each row, so that the calibration that was fitted to `model` still holds."""
    wanted, margins = (np.diff(np.sort(x, axis=1)[:, -2:])[:, 0] for x in (model, scores))
    factors = np.interp(margins, np.sort(margins), np.sort(wanted)) / np.maximum(margins, 1e-12)
    return 1 / scores.shape[1] + factors[:, None] * (scores - scores.mean(axis=1, keepdims=True))
