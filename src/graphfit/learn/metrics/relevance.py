"""Automatic relevance determination: how much each column matters to the targets."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, stats
from scipy.optimize import minimize

from graphfit.core.arrays import Booleans, Floats

# The prior on the log of a column's weight: its spread, and how much lower a lone column starts.
_PRIOR_SPREAD = 0.8
_LONE_HANDICAP = 1.5
_MAX_STEPS = 20
_MAX_CORRELATED_ROWS = 2000
_MAX_CORRELATED_COLUMNS = 2000
# Bounds on the logs of the kernel's inverse width and of the noise's share.
_WIDTHS, _NOISES = (-3.0, 2.0), (-7.0, 4.0)


class Relevance(NamedTuple):
    """Each column's weight, and by how many nats the weights explain the targets better."""

    weights: Floats
    gain: float


def lone_columns(points: Floats) -> Booleans:
    """The columns that show no rank correlation with any other, as pure noise would not."""
    sample = points[:: -(-len(points) // _MAX_CORRELATED_ROWS)]
    n_rows, n_columns = sample.shape
    if n_columns > _MAX_CORRELATED_COLUMNS:
        return np.zeros(n_columns, dtype=bool)
    ranks = stats.rankdata(sample, axis=0) - (n_rows + 1) / 2
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-300)
    correlations = np.abs(ranks.T @ ranks)
    np.fill_diagonal(correlations, 0)
    return correlations.max(axis=1) < stats.norm.isf(0.01 / n_columns) / np.sqrt(n_rows)


def fit_relevance(points: Floats, targets: Floats, is_lone: Booleans) -> Relevance:
    """Maximise a Gaussian process's marginal likelihood over one length scale a column.

    A column that is unrelated to all the others starts lower, so the targets must speak for it.
    """
    points = points - points.mean(axis=0)
    points = points / (np.sqrt(points.var(axis=0).sum()) or 1.0)
    targets = targets - targets.mean(axis=0)
    n_columns = points.shape[1]
    prior = -_LONE_HANDICAP * (is_lone - is_lone.mean())

    def plain_loss(logs: Floats) -> tuple[float, Floats]:
        loss, by_column, by_noise = _surprise(points * np.exp(logs[0]), targets, logs[1])
        return loss, np.array([by_column.sum(), by_noise])

    def loss(logs: Floats) -> tuple[float, Floats]:
        own = logs[2:]
        value, by_column, by_noise = _surprise(points * np.exp(logs[0] + own), targets, logs[1])
        pull = (own - prior) / _PRIOR_SPREAD**2
        return value + pull @ (own - prior) / 2, np.r_[by_column.sum(), by_noise, by_column + pull]

    settings = {"jac": True, "method": "L-BFGS-B", "options": {"maxfun": _MAX_STEPS, "ftol": 1e-4}}
    plain = minimize(plain_loss, [-0.5, -1.0], bounds=[_WIDTHS, _NOISES], **settings)
    start = np.r_[np.clip(plain.x, [-1, -3], [0.5, 0]), prior]
    best = minimize(loss, start, bounds=[_WIDTHS, _NOISES] + [(-6, 4)] * n_columns, **settings)
    return Relevance(np.exp(best.x[2:] - best.x[2:].max()), float(plain.fun - best.fun))


def _surprise(points: Floats, targets: Floats, log_noise: float) -> tuple[float, Floats, float]:
    """The negative log likelihood, and its derivatives by the logs of the scales and the noise.

    The kernel's height is profiled out. Several outputs count as their number's square root, since
    the indicators of classes are far from independent.
    """
    n_rows, noise = len(points), np.exp(log_noise)
    halves = (points**2).sum(axis=1) / 2
    kernel = np.exp(np.maximum(points @ points.T - halves - halves[:, None], -50))
    factor = linalg.cholesky(kernel + noise * np.eye(n_rows), lower=True, check_finite=False)
    inverse = linalg.lapack.dpotri(factor, lower=True)[0]
    inverse += np.tril(inverse, -1).T
    pulls = inverse @ targets
    misfit, count = (pulls * targets).sum(), np.sqrt(max(targets.shape[1] - 1, 1))
    loss = n_rows / 2 * np.log(misfit / n_rows) + np.log(factor.diagonal()).sum()
    slope = (inverse - n_rows / misfit * pulls @ pulls.T) / 2
    by_noise = noise * slope.trace()
    slope *= kernel
    by_column = 2 * ((points * (slope @ points)).sum(axis=0) - slope.sum(axis=1) @ points**2)
    return count * loss, count * by_column, count * by_noise
