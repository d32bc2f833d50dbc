"""Learning, from cells that are hidden on purpose, how far each column trusts each estimate."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.kernels.workers import Workers
from graphfit.learn.imputing.donors import N_ESTIMATES, Donors
from graphfit.learn.imputing.gaussian import Gaussian

MAX_DONORS = 50_000
_FOLDS = 10
_MOST_TRIALS = 5
# How many cells to hide in all, and in each column, as far as a budget of cells allows.
_WANTED_CELLS, _WANTED_IN_A_COLUMN, _MAX_TRIED_CELLS = 3000, 30, 500_000
_MAX_TESTED_ROWS = 5000
# A column's blend leans on that of all columns as much as on this many of its own hidden cells.
_SHARED_CELLS = 100


@dataclass(frozen=True, eq=False)
class Blend:
    """Fills standardised features, of which those of one column are known or missing together.

    Attributes
    ----------
    shares : ndarray of shape (n_features, N_ESTIMATES)
    """

    donors: Donors
    shares: Floats

    @classmethod
    def fit(
        cls, rows: Floats, column_of: Integers, workers: Workers
    ) -> tuple[Self, Floats, Floats]:
        """The blend, then some of `rows`, and its answers for their hidden cells (NaN elsewhere).

        `rows` has NaN in its gaps, and `column_of` gives the column of each feature.
        """
        generator = np.random.default_rng(0)
        # Sorted first, so that the order of the rows does not matter.
        keys = np.einsum("ij,j->i", np.nan_to_num(rows, nan=np.pi), generator.random(rows.shape[1]))
        rows = rows[np.argsort(keys)[generator.permutation(len(rows))[:MAX_DONORS]]]
        is_known, tested = ~np.isnan(rows), rows[:_MAX_TESTED_ROWS]
        # Dealt evenly, so that a row under test lacks little more than the rows to be filled do.
        deals = generator.random((len(tested), max(_FOLDS, column_of.max() + 1))).argsort(axis=1)
        folds = deals[:, column_of] % _FOLDS
        folds[np.isnan(tested)] = _FOLDS
        n_trials = _count_trials(folds < _FOLDS, rows.size)
        is_hidden, filled = folds < n_trials, np.zeros(rows.shape)
        estimates = np.empty((is_hidden.sum(), N_ESTIMATES))
        for fold in range(n_trials):
            trial = rows.copy()
            trial[: len(tested)][folds == fold] = np.nan
            donors, trial = _fit_donors(trial, workers), trial[: len(tested)]
            found = donors.estimate(trial, workers)
            estimates[folds[is_hidden] == fold] = found[folds[np.isnan(trial)] == fold]
            filled += donors.rows / n_trials
        features = is_hidden.nonzero()[1]
        shares = _fit_shares(estimates - tested[is_hidden, None], features, column_of)
        answers = np.full(tested.shape, np.nan)
        answers[is_hidden] = (estimates * shares[features]).sum(axis=1)
        trend = Gaussian.fit(rows, donors.trend)
        donors = Donors(np.where(is_known, rows, filled), is_known, trend)
        return cls(donors, shares), tested, answers

    def fill(self, rows: Floats, workers: Workers) -> Floats:
        """`rows`, with an estimate in place of each NaN."""
        filled, gaps = rows.copy(), np.isnan(rows).nonzero()
        filled[gaps] = (self.donors.estimate(rows, workers) * self.shares[gaps[1]]).sum(axis=1)
        return filled


def _count_trials(can_hide: Booleans, n_cells: int) -> int:
    shortfall = max(
        _WANTED_CELLS / can_hide.size, _WANTED_IN_A_COLUMN / (can_hide.sum(0).min() or 1)
    )
    return min(math.ceil(_FOLDS * shortfall), _MOST_TRIALS, 1 + _MAX_TRIED_CELLS // n_cells)


def _fit_donors(rows: Floats, workers: Workers) -> Donors:
    """Rows are nearer to their true neighbours once their own gaps are filled well."""
    trend, is_known = Gaussian.fit(rows), ~np.isnan(rows)
    rough = Donors(trend.expect(rows)[0], is_known, trend)
    filled = rows.copy()
    filled[~is_known] = rough.estimate(rows, workers)[:, 1:].mean(axis=1)
    return Donors(filled, is_known, trend)


def _fit_shares(misses: Floats, features: Integers, column_of: Integers) -> Floats:
    n_columns = column_of.max() + 1
    moments = np.zeros((n_columns, N_ESTIMATES, N_ESTIMATES))
    np.add.at(moments, column_of[features], misses[:, :, None] * misses[:, None])
    moments /= np.einsum("ijj->i", moments)[:, None, None] + 1e-100
    counts = np.bincount(column_of[features], minlength=n_columns) / np.bincount(column_of)
    moments = counts[:, None, None] * moments + _SHARED_CELLS * moments.mean(axis=0)
    return np.array([_least_variance_mix(moment) for moment in moments])[column_of]


def _least_variance_mix(moments: Floats) -> Floats:
    """Minimise ``w @ moments @ w`` over ``w >= 0`` that sum to 1."""
    lower = np.linalg.cholesky(moments + (1e-4 * np.trace(moments) + 1e-12) * np.eye(len(moments)))
    shares = nnls(lower.T, np.linalg.solve(lower, np.ones(len(moments))))[0]
    return shares / shares.sum()
