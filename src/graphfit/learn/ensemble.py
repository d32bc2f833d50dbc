"""The whole learner: shape the metric, fit the graph, spread the labels, and blend in trends.

A label that shaped the metric cannot test the graph that was fitted in it. So the held-out scores
come from stand-ins that it did not shape: the graph of the plain columns, and the trends in the
metric that the other folds give.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Booleans, Floats
from graphfit.core.graph import Graph
from graphfit.kernels.workers import Workers
from graphfit.learn.answering.answers import Trend
from graphfit.learn.blending import Part, blended
from graphfit.learn.graph_source import Fitted, GraphSource
from graphfit.learn.labels import N_FOLDS, Labels
from graphfit.learn.methods.label_dimension import label_columns
from graphfit.learn.methods.propagation import Propagation, propagate
from graphfit.learn.methods.self_training import SelfTrainer, self_train
from graphfit.learn.methods.smooth_trend import SmoothFit, cross_fitted, tune
from graphfit.learn.methods.trees import TreeFit, fit_trees
from graphfit.learn.methods.warped_trend import fit_warped
from graphfit.learn.metrics.discriminant import MANY_COLUMNS
from graphfit.learn.metrics.feature_weights import weights_by_rule
from graphfit.learn.metrics.learned import LearnedMetric, MetricLearner
from graphfit.learn.vertices import DistinctGraph

SMOOTH_TREND, WARPED_TREND, TREES = "smooth trend", "warped trend", "boosted trees"
# What "auto" blends with the Gaussian process on the final graph.
PARTS = (SMOOTH_TREND, WARPED_TREND, TREES)


class Learned(NamedTuple):
    """The answer for one target.

    Attributes
    ----------
    on_graph : ndarray of shape (n_rows, n_outputs)
        The graph's scores, times its share.
    trends : dict
        The parts that use no graph, by name.
    shares : dict
        Of every part, largest first.
    held_out : ndarray of shape (n_labelled, n_outputs)
    unreached : ndarray of shape (n_rows,)
    """

    on_graph: Floats
    trends: dict[str, Trend]
    shares: dict[str, float]
    held_out: Floats
    unreached: Booleans

    @property
    def method(self) -> str:
        """The part with the largest share."""
        return max(self.shares, key=self.shares.__getitem__)


def learn_on(graph: DistinctGraph, labels: Labels, method: str, workers: Workers) -> Learned:
    """Learn on a graph alone."""
    name = _graph_method(method, labels)
    found = propagate(graph, labels, name, workers)
    return Learned(found.scores, {}, {name: 1.0}, found.held_out, found.unreached)


class Ensemble:
    """Fits the graph that `labels` call for, and then learns any target on the same rows.

    Attributes
    ----------
    fitted : Fitted
    metric : LearnedMetric
    """

    def __init__(
        self, source: GraphSource, labels: Labels, method: str, rule: str | None, workers: Workers
    ) -> None:
        self._source, self._labels, self._method, self._workers = source, labels, method, workers
        self._learner = MetricLearner(source.points, labels.targets.shape[1])
        self._trees: TreeFit | None = None
        self._plain: DistinctGraph | None = None
        self._on_plain: Propagation | None = None
        self._fold_graphs: list[DistinctGraph] = []
        self._draft: Graph | None = None
        self.metric = self._learn_metric(rule)
        self._is_shaped = source.is_shaped or (source.given is None and not self.metric.is_plain)
        self.fitted = self._fit_graphs(rule)

    def _learn_metric(self, rule: str | None) -> LearnedMetric:
        labels, learner, points = self._labels, self._learner, self._source.points
        if rule is None or points.shape[1] == 1 or not np.ptp(labels.targets, axis=0).any():
            return learner.plain
        if rule != "auto":
            subsets = [labels, *(labels[labels.folds != fold] for fold in range(N_FOLDS))]
            weights = [weights_by_rule(rule, points, s, self._workers.count) for s in subsets]
            axes = [learner.from_weights(w) for w in weights]
            return LearnedMetric(axes[0], axes[1:], {rule: 1.0})
        if labels.give_evidence:
            return learner.from_evidence(labels, self._fit_trees(labels).importances, self._workers)
        if not labels.has_classes:
            return learner.plain

        def from_answers(graph: DistinctGraph, found: Propagation) -> LearnedMetric:
            trainer = SelfTrainer(graph, labels, found.scores, ~found.unreached, self._workers)
            return learner.from_answers(trainer)

        metric = from_answers(self._plain_graph(), self._propagate_plain(labels))
        if points.shape[1] > MANY_COLUMNS:  # the metric is too mild for its graph to differ much
            return metric
        places = points @ metric.axes
        graph = DistinctGraph.of(self._source.draft(places), places)
        found = propagate(graph, labels, _graph_method(self._method, labels), self._workers)
        graph = replace(graph, points=points[graph.rows] @ learner.plain.axes)
        return from_answers(graph, found)

    def _fit_graphs(self, rule: str | None) -> Fitted:
        """The final graph and, unless "auto" needs none, one without each fold to test it by."""
        source, labels, metric = self._source, self._labels, self.metric
        is_dimension = self._method == "label-dimension"
        needs_folds = is_dimension or (
            metric.without_fold and (self._method, rule) != ("auto",) * 2
        )
        # The points keep their spread, so that they stay in the units of the scaled columns.
        spread = float(np.sqrt(source.points.var(axis=0).sum()))

        def placed(axes: Floats) -> Floats:
            return source.points if metric.is_plain else source.points @ (spread * axes)

        for fold in range(N_FOLDS if needs_folds else 0):
            points = placed((metric.without_fold or [metric.axes] * N_FOLDS)[fold])
            if is_dimension:
                seen = labels[labels.folds != fold] if len(labels) > 1 else labels
                points = np.column_stack([points, label_columns(source.points, seen)])
            self._fold_graphs.append(DistinctGraph.of(source.draft(points), points))
        if self._is_shaped and not needs_folds:
            self._plain_graph()
        extra = label_columns(source.points, labels) if is_dimension else None
        return source.fit(None if metric.is_plain else spread * metric.axes, self._draft, extra)

    def learn(self, labels: Labels) -> Learned:
        """Learn one target, whose labels are among those that shaped the graph."""
        name = _graph_method(self._method, labels)
        final, tested = self._propagate(labels, name)
        scores, unreached = final.scores, final.unreached & tested.unreached
        if self._method == "auto":
            graph = self.fitted.vertices if self._plain is None else self._plain
            scores = self_train(
                graph, labels, scores, tested.held_out, ~tested.unreached, self._workers
            )
        if self._method != "auto" or not labels.give_evidence:
            return Learned(scores, {}, {name: 1.0}, tested.held_out, unreached)
        trends, optimism = self._fit_trends(labels)
        # The metric flatters the graph as much as it does the trend.
        on_graph = Part(scores, final.held_out if tested is final else final.held_out - optimism)
        return Learned(*blended(labels, on_graph, trends, tested.held_out), unreached)

    def _propagate(self, labels: Labels, method: str) -> list[Propagation]:
        """The answer on the final graph, and one whose held-out scores no label shaped."""
        on_final = partial(propagate, self.fitted.vertices, labels, method, self._workers)
        if self._fold_graphs:
            return [on_final()._replace(held_out=self._test_by_folds(labels, method))] * 2
        if not self._is_shaped:
            return [on_final()] * 2
        # Side by side, since a solve for few classes keeps only one thread busy.
        return self._workers.map(call, [on_final, partial(self._propagate_plain, labels)])

    def _fit_trends(self, labels: Labels) -> tuple[dict[str, Part[Trend]], Floats]:
        """The trends, and what a label's held-out scores gain by its shaping the metric."""
        points, metric, workers = self._source.points, self.metric, self._workers
        by_fold = metric.without_fold or [metric.axes] * N_FOLDS
        seen = [labels[labels.folds != fold] for fold in range(N_FOLDS)]
        *tunings, tuning = workers.map(
            partial(tune, points), [*by_fold, metric.axes], [*seen, labels]
        )
        smooth, trees = SmoothFit(points, metric.axes, labels, tuning), self._fit_trees(labels)
        honest = cross_fitted(points, by_fold, labels, tunings, workers)
        parts: dict[str, Part[Trend]] = {
            SMOOTH_TREND: Part(smooth.trend, honest),
            WARPED_TREND: Part(*fit_warped(points, self._learner.sample, by_fold, labels, workers)),
            TREES: Part(trees.trees, trees.held_out),
        }
        optimism = smooth.held_out(np.ones(len(labels), dtype=bool)) - honest
        return {key: part for key, part in parts.items() if key in PARTS}, optimism

    def _fit_trees(self, labels: Labels) -> TreeFit:
        if labels is not self._labels:
            return fit_trees(self._source.points, labels, self._workers)
        self._trees = self._trees or fit_trees(self._source.points, labels, self._workers)
        return self._trees

    def _plain_graph(self) -> DistinctGraph:
        if self._plain is None:
            points = self._source.points
            points = (points - points.mean(axis=0)) @ self._learner.plain.axes
            self._draft = self._source.draft(points)
            self._plain = DistinctGraph.of(self._draft, points)
        return self._plain

    def _propagate_plain(self, labels: Labels) -> Propagation:
        if labels is self._labels and self._on_plain is not None:
            return self._on_plain
        name = _graph_method(self._method, labels)
        found = propagate(self._plain_graph(), labels, name, self._workers)
        self._on_plain = found if labels is self._labels else self._on_plain
        return found

    def _test_by_folds(self, labels: Labels, method: str) -> Floats:
        graphs: Sequence[DistinctGraph] = self._fold_graphs
        found = np.array([propagate(g, labels, method, self._workers).held_out for g in graphs])
        return found[labels.folds, np.arange(len(labels))]


def _graph_method(method: str, labels: Labels) -> str:
    if method != "auto":
        return method
    # Nothing in a handful of values shows that a regression should do more than interpolate.
    return "gp" if labels.has_classes or labels.give_evidence else "harmonic"
