"""Boosted trees, which find the thresholds and categories that distances blur.

Each tree asks one question on each level, and serves all classes at once: its splits are chosen for
a random mix of their gradients. One booster is grown for each fold. Their hidden folds give the
held-out scores, and their mean is the answer.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.workers import Workers
from graphfit.learn.labels import N_FOLDS, Labels

_DEPTH = 4
_RATE = 0.15
_RIDGE = 3.0
_MOST_BINS, _LEAST_BINS, _ROWS_A_BIN = 64, 16, 8
_ROW_SHARE, _COLUMN_SHARE, _MOST_COLUMNS = 0.8, 0.5, 24
# Noise on the merit of a split, in units of what chance would give, keeps the trees diverse.
_JITTER = 2.0
# Growing ends after two rounds that each lower the held-out loss by less than this share.
_TREES_A_ROUND, _MOST_ROUNDS, _LEAST_GAIN = 10, 40, 2e-3


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    """The mean of several boosters.

    Attributes
    ----------
    columns, thresholds : ndarray of shape (n_boosters, n_trees, depth)
        A point above a threshold has a 1 in that binary digit of its leaf, the first digit highest.
    leaves : ndarray of shape (n_boosters, n_trees, 2**depth, n_outputs)
    has_classes : bool
        Whether a booster's sums are log odds.
    """

    columns: Integers
    thresholds: Floats
    leaves: Floats
    has_classes: bool

    def __call__(self, points: Floats) -> Floats:
        points = np.require(points, np.float64, ["C", "W"])
        total = np.zeros((len(points), self.leaves.shape[-1]))
        for booster in zip(self.columns, self.thresholds, self.leaves, strict=True):
            sums = np.zeros_like(total)
            _add_leaves(points, *booster, sums)
            total += softmax(sums, axis=1) if self.has_classes else sums
        return total / len(self.leaves)


class TreeFit(NamedTuple):
    """The trees, and for each fold what the booster that never saw it found."""

    trees: BoostedTrees
    held_out: Floats
    importances: Floats  # (n_folds, n_features): how much the splits on each column gained


def fit_trees(points: Floats, labels: Labels, workers: Workers) -> TreeFit:
    """Grow trees for as long as the held-out loss falls."""
    cuts, n_cuts, bins = _bin(points[labels.rows])
    boosters = [_Booster(bins, n_cuts, labels, fold) for fold in range(N_FOLDS)]
    importances: list[list[Floats]] = []
    losses: list[np.ndarray] = []
    n_idle = 0
    while len(losses) < _MOST_ROUNDS and n_idle < 2:
        workers.run(_Booster.grow, [(booster,) for booster in boosters])
        scores = np.empty_like(labels.targets)
        for booster in boosters:
            scores[booster.is_hidden] = booster.fitted[booster.is_hidden]
        by_fold = np.bincount(labels.folds, labels.losses(scores), N_FOLDS)
        is_better = by_fold.sum() < (1 - _LEAST_GAIN) * min(map(sum, losses), default=np.inf)
        n_idle = 0 if is_better else n_idle + 1
        importances.append([booster.importance.copy() for booster in boosters])
        losses.append(by_fold)
    # Each booster ends at the round that is best for the other folds, so its own has no say.
    lasts = (np.sum(losses, axis=1, keepdims=True) - losses).argmin(axis=0)
    columns, places, leaves = (
        np.array(
            [
                np.concatenate([grown[part] for grown in b.rounds[: lasts.max() + 1]])
                for b in boosters
            ]
        )
        for part in range(3)
    )
    for values, booster, last in zip(leaves, boosters, lasts, strict=True):
        values[_TREES_A_ROUND * (last + 1) :] = 0
        values[0] += booster.start
    thresholds = cuts[columns, places]
    for fold, booster in enumerate(boosters):
        alone = BoostedTrees(
            columns[[fold]], thresholds[[fold]], leaves[[fold]], labels.has_classes
        )
        scores[booster.is_hidden] = alone(points[labels.rows[booster.is_hidden]])
    importance = np.array(importances)[lasts, np.arange(N_FOLDS)]
    return TreeFit(
        BoostedTrees(columns, thresholds, leaves, labels.has_classes), scores, importance
    )


def _bin(rows: Floats) -> tuple[Floats, Integers, np.ndarray]:
    """Each column's thresholds at its quantiles, their number, and each row's bin."""
    n_bins = int(np.clip(len(rows) // _ROWS_A_BIN, _LEAST_BINS, _MOST_BINS))
    cuts, n_cuts = np.zeros((rows.shape[1], n_bins)), np.zeros(rows.shape[1], np.int64)
    bins = np.empty(rows.shape[::-1], np.uint8)
    for column, ordered in enumerate(np.sort(rows.T)):
        # The first and the last step are always cuts, so that a rare category has one.
        steps = np.flatnonzero(np.diff(ordered))
        if len(steps) >= n_bins:
            wanted = np.searchsorted(steps, np.linspace(0, len(rows), n_bins - 1))
            steps = steps[np.unique(np.minimum(wanted, len(steps) - 1))]
        n_cuts[column] = len(steps)
        cuts[column, : len(steps)] = (ordered[steps] + ordered[steps + 1]) / 2
        bins[column] = np.searchsorted(cuts[column, : len(steps)], rows[:, column])
    return cuts, n_cuts, bins


class _Booster:
    def __init__(self, bins: np.ndarray, n_cuts: Integers, labels: Labels, fold: int) -> None:
        self._bins, self._n_cuts, self._labels = bins, n_cuts, labels
        self._generator = np.random.default_rng(fold)
        self.is_hidden = labels.folds == fold
        self._weights = labels.weights * ~self.is_hidden
        sums = self._weights @ labels.targets + 0.5 * labels.has_classes
        mean = sums / (sums.sum() if labels.has_classes else self._weights.sum() + 1e-300)
        self.start = np.log(mean) if labels.has_classes else mean
        self.fitted = np.tile(mean, (len(labels), 1))
        self.importance = np.zeros(len(bins))
        self.rounds: list[tuple[Integers, Integers, Floats]] = []

    def grow(self) -> None:
        """Add a round of trees."""
        generator, labels, count = self._generator, self._labels, _TREES_A_ROUND
        n_rows, n_outputs = labels.targets.shape
        width = int(np.clip(_COLUMN_SHARE * len(self._bins), 2, _MOST_COLUMNS))
        offered = generator.integers(len(self._bins), size=(count, _DEPTH, width))
        draws = (
            generator.standard_normal((count, n_outputs)),
            self._weights * (generator.random((count, n_rows)) < _ROW_SHARE),
            offered,
            _JITTER * generator.standard_normal(offered.shape),
        )
        columns, places = np.zeros((2, count, _DEPTH), np.int64)
        leaves = np.zeros((count, 2**_DEPTH, n_outputs))
        scratch = (
            np.zeros(n_rows, np.uint32),
            np.zeros(n_rows),
            np.zeros((2**_DEPTH, _MOST_BINS, 2)),
            np.zeros(leaves.shape[1:]),
        )
        data = self._bins, self._n_cuts, np.ascontiguousarray(labels.targets), self._weights
        found = columns, places, leaves, self.importance
        _grow(*data, labels.has_classes, *draws, *scratch, self.fitted, *found)
        self.rounds.append((columns, places, leaves))


@bare_kernel
def _grow(
    bins: np.ndarray,
    n_cuts: Integers,
    targets: Floats,
    weights: Floats,
    has_classes: bool,
    mixes: Floats,
    sampled: Floats,
    offered: Integers,
    jitter: Floats,
    leaf: np.ndarray,
    gradient: Floats,
    histogram: Floats,
    curvature: Floats,
    fitted: Floats,
    columns: Integers,
    places: Integers,
    leaves: Floats,
    importance: Floats,
) -> None:
    """Grow one tree for each of the draws, and keep `fitted` up to date."""
    n_rows, n_outputs = targets.shape
    for tree in range(len(mixes)):
        squares, total = 0.0, 1e-300
        for row in range(n_rows):
            mixed = 0.0
            for output in range(n_outputs):
                mixed += mixes[tree, output] * (targets[row, output] - fitted[row, output])
            gradient[row], leaf[row] = sampled[tree, row] * mixed, 0
            squares, total = squares + gradient[row] * mixed, total + sampled[tree, row]
        for level in range(columns.shape[1]):
            best, best_gain = -np.inf, 0.0
            for offer in range(offered.shape[2]):
                column = offered[tree, level, offer]
                place, gain = _best_cut(
                    bins[column],
                    n_cuts[column],
                    leaf,
                    1 << level,
                    gradient,
                    sampled[tree],
                    histogram,
                )
                merit = gain + jitter[tree, level, offer] * squares / total
                if merit > best:
                    best, best_gain = merit, gain
                    columns[tree, level], places[tree, level] = column, place
            column, place = columns[tree, level], places[tree, level]
            importance[column] += max(best_gain, 0.0)
            for row in range(n_rows):
                leaf[row] = 2 * leaf[row] + (bins[column, row] > place)
        _take_step(targets, weights, has_classes, leaf, curvature, leaves[tree], fitted)


@inlined
def _best_cut(
    bins: np.ndarray,
    n_cuts: int,
    leaf: np.ndarray,
    n_leaves: int,
    gradient: Floats,
    weights: Floats,
    histogram: Floats,
) -> tuple[int, float]:
    """The cut of one column that gains most over all the leaves, and that gain."""
    for node in range(n_leaves):
        for place in range(n_cuts + 1):
            histogram[node, place, 0] = histogram[node, place, 1] = 0.0
    for row in range(len(leaf)):
        histogram[leaf[row], bins[row], 0] += gradient[row]
        histogram[leaf[row], bins[row], 1] += weights[row]
    unsplit = 0.0
    for node in range(n_leaves):
        for place in range(n_cuts):
            histogram[node, place + 1, 0] += histogram[node, place, 0]
            histogram[node, place + 1, 1] += histogram[node, place, 1]
        unsplit += histogram[node, n_cuts, 0] ** 2 / (histogram[node, n_cuts, 1] + _RIDGE)
    best, best_place = -np.inf, 0
    for place in range(n_cuts):
        split = 0.0
        for node in range(n_leaves):
            below, mass = histogram[node, place, 0], histogram[node, place, 1]
            above, rest = histogram[node, n_cuts, 0] - below, histogram[node, n_cuts, 1] - mass
            split += below**2 / (mass + _RIDGE) + above**2 / (rest + _RIDGE)
        if split > best:
            best, best_place = split, place
    return best_place, best - unsplit


@inlined
def _take_step(
    targets: Floats,
    weights: Floats,
    has_classes: bool,
    leaf: np.ndarray,
    curvature: Floats,
    values: Floats,
    fitted: Floats,
) -> None:
    """Give each leaf a damped Newton step, and move the rows' values or probabilities by it."""
    n_rows, n_outputs = targets.shape
    for node in range(len(values)):
        for output in range(n_outputs):
            curvature[node, output] = _RIDGE
    for row in range(n_rows):
        for output in range(n_outputs):
            now = fitted[row, output]
            values[leaf[row], output] += weights[row] * (targets[row, output] - now)
            curvature[leaf[row], output] += weights[row] * (
                2 * now * (1 - now) if has_classes else 1
            )
    steps = curvature
    for node in range(len(values)):
        for output in range(n_outputs):
            step = _RATE * values[node, output] / curvature[node, output]
            values[node, output] = step = min(max(step, -1.0), 1.0) if has_classes else step
            steps[node, output] = np.exp(step) if has_classes else step
    for row in range(n_rows):
        total = 0.0
        for output in range(n_outputs):
            now, step = fitted[row, output], steps[leaf[row], output]
            fitted[row, output] = now * step if has_classes else now + step
            total += fitted[row, output]
        for output in range(n_outputs if has_classes else 0):
            fitted[row, output] /= total


@bare_kernel
def _add_leaves(
    points: Floats, columns: Integers, thresholds: Floats, leaves: Floats, sums: Floats
) -> None:
    for row in range(len(points)):
        for tree in range(len(columns)):
            leaf = 0
            for level in range(columns.shape[1]):
                leaf = 2 * leaf + (points[row, columns[tree, level]] > thresholds[tree, level])
            for output in range(sums.shape[1]):
                sums[row, output] += leaves[tree, leaf, output]
