"""Trends: the part of an answer that is a formula in the coordinates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils.extmath import randomized_svd

from graphfit.core.arrays import Floats, Integers

# Of a Gaussian bump, in units of the points' spread.
_SHARPNESSES = (0.03, 0.1, 0.3, 1.0, 3.0)
_NOISES = (1e-4, 1e-3, 0.01, 0.05, 0.2, 1.0, 4.0)
_MAX_LANDMARKS = 600
_MAX_SEARCH_ROWS = 400
_MAX_FITTED_ROWS = 6000
_ROWS_PER_CHUNK = 2048


@dataclass(frozen=True, eq=False)
class Trend:
    """A linear function of the points plus Gaussian bumps on landmarks.

    Attributes
    ----------
    centre : ndarray of shape (n_features,)
    slopes : ndarray of shape (n_features, n_outputs)
    landmarks : ndarray of shape (n_landmarks, n_features)
        Relative to `centre`.
    heights : ndarray of shape (n_landmarks, n_outputs)
    sharpness : float
        A bump is ``exp(-sharpness * distance**2)``.
    """

    centre: Floats
    slopes: Floats
    landmarks: Floats
    heights: Floats
    sharpness: float = 0.0

    @classmethod
    def linear(cls, centre: Floats, slopes: Floats) -> Self:
        """A trend with no bumps."""
        return cls(centre, slopes, np.empty((0, len(centre))), np.empty((0, slopes.shape[1])))

    def __call__(self, points: Floats) -> Floats:
        values = np.empty((len(points), self.slopes.shape[1]))
        for start in range(0, len(points), _ROWS_PER_CHUNK):
            chunk = slice(start, start + _ROWS_PER_CHUNK)
            centred = points[chunk] - self.centre
            values[chunk] = centred @ self.slopes
            if len(self.landmarks):
                values[chunk] += _bumps(centred, self.landmarks, self.sharpness) @ self.heights
        return values


def mix_trends(trends: list[tuple[float, Trend]]) -> Trend | None:
    """The weighted sum of trends about one centre, of which at most one has bumps."""
    if not trends:
        return None
    share, bumpy = max(trends, key=lambda pair: len(pair[1].landmarks))
    slopes = np.sum([share * trend.slopes for share, trend in trends], axis=0)
    return replace(bumpy, slopes=slopes, heights=share * bumpy.heights)


def principal_axes(points: Floats, most: int) -> Floats:
    """Up to `most` axes, as columns, that take centred points to a mean squared length of 1."""
    centred = points - points.mean(axis=0)
    if centred.shape[1] <= most:
        return np.eye(centred.shape[1]) / _spread(points)
    sample = centred[:: max(1, len(centred) // _MAX_FITTED_ROWS)]
    axes = randomized_svd(sample, min(most, len(sample)), n_iter=3, random_state=0)[2].T
    return axes / _spread(points)


class SmoothFit(NamedTuple):
    """``mean + trend(points)``, and each fitted row's prediction from the other rows."""

    mean: Floats
    trend: Trend
    held_out: Floats


def fit_smooth_trend(points: Floats, labelled: Integers, targets: Floats) -> SmoothFit:
    """Kernel ridge regression, with the width and the noise chosen by leave-one-out."""
    centre, unit = points.mean(axis=0), _spread(points) ** -2
    shuffled = np.random.default_rng(0).permutation(len(labelled))
    fitted, spare = np.split(shuffled, [_MAX_FITTED_ROWS])
    rows, known = points[labelled[fitted]] - centre, targets[fitted]

    def loss_at(sharpness: float) -> float:
        sample, values = rows[:_MAX_SEARCH_ROWS], known[:_MAX_SEARCH_ROWS]
        sizes, basis = linalg.eigh(_bumps(sample, sample, sharpness), driver="evd")
        return min(fit.loss for fit in _ridge_fits(basis * np.sqrt(np.abs(sizes)), values))

    sharpness = min((unit * value for value in _SHARPNESSES), key=loss_at)
    landmarks = rows[:_MAX_LANDMARKS]
    sizes, basis = linalg.eigh(_bumps(landmarks, landmarks, sharpness), driver="evd")
    sound = sizes > 1e-10 * sizes[-1]
    to_features = basis[:, sound] / np.sqrt(sizes[sound])
    features = _bumps(rows, landmarks, sharpness) @ to_features
    if len(rows) > len(landmarks):
        rotation = linalg.eigh(features.T @ features, driver="evd")[1]
        features, to_features = features @ rotation, to_features @ rotation
    best = min(_ridge_fits(features, known), key=lambda fit: fit.loss)
    flat = np.zeros((points.shape[1], targets.shape[1]))
    trend = Trend(centre, flat, landmarks, to_features @ best.coefficients, sharpness)
    held_out = np.empty_like(targets)
    held_out[fitted], held_out[spare] = best.held_out, best.mean + trend(points[labelled[spare]])
    return SmoothFit(best.mean, trend, held_out)


class _RidgeFit(NamedTuple):
    loss: float
    mean: Floats
    coefficients: Floats
    held_out: Floats


def _ridge_fits(features: Floats, targets: Floats) -> Iterator[_RidgeFit]:
    """Ridge regression on orthogonal `features` with a free mean, at each level of noise."""
    squares = features**2
    sizes = squares.sum(axis=0)
    block = np.column_stack([targets, np.ones(len(targets))])
    projected = features.T @ block
    for noise in _NOISES:
        coefficients = projected / (sizes + noise)[:, None]
        left = block - features @ coefficients
        ones = left[:, -1]
        mean = left[:, :-1].sum(axis=0) / ones.sum()
        unexplained = 1 - squares @ (1 / (sizes + noise)) - ones**2 / ones.sum()
        misses = (left[:, :-1] - ones[:, None] * mean) / np.maximum(unexplained, 1e-12)[:, None]
        coefficients = coefficients[:, :-1] - coefficients[:, -1:] * mean
        yield _RidgeFit(float((misses**2).sum()), mean, coefficients, targets - misses)


def _spread(points: Floats) -> float:
    return float(np.sqrt(points.var(axis=0).sum())) or 1.0


def _bumps(points: Floats, landmarks: Floats, sharpness: float) -> Floats:
    squared = euclidean_distances(points, landmarks, squared=True)
    # The cap keeps subnormal numbers, which are slow, out of the products that follow.
    return np.exp(np.maximum(-sharpness * squared, -50))
