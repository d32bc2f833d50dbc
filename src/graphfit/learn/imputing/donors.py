"""Estimating a row's gaps from the rows that are nearest to it in the columns that it has.

Each incomplete row is linked to its nearest donors once, and all of its gaps share those edges. A
gap's weights on them are those of kriging, among the donors that have the cell. They are applied
to the donors' values, and to the donors' departures from the linear trend.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.kernels.jit import kernel
from graphfit.kernels.workers import Workers
from graphfit.learn.imputing.gaussian import Gaps, Gaussian, batches_of_gaps

_NEIGHBOURS = 40
_LEAST_USABLE = 10
_LEAST_RELEVANCE = 0.5
# The kernel is exp(-distance / reach), with the reach in units of the neighbours' distance.
_REACH = 6.0
_NOISES = np.array([0.005, 0.15])
N_ESTIMATES = 1 + 2 * len(_NOISES)
_DONORS_A_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class Donors:
    """Standardised rows with their own gaps filled, which lend only the cells that were known."""

    rows: Floats
    is_known: Booleans
    trend: Gaussian

    def estimate(self, rows: Floats, workers: Workers) -> Floats:
        """Several estimates of each NaN in `rows`, in the order of ``np.isnan(rows).nonzero()``.

        Returns
        -------
        ndarray of shape (n_gaps, N_ESTIMATES)
            The first is the linear trend alone.
        """
        gap_rows, gap_columns = np.isnan(rows).nonzero()
        estimates, n_usable = self._estimate_from(np.arange(len(self.rows)), rows, workers)
        # A column that is mostly empty, overall or in one region, needs edges of its own.
        is_short = n_usable < np.minimum(_LEAST_USABLE, self.is_known.sum(axis=0))[gap_columns]
        sharing: dict[bytes, list[int]] = {}
        for column in np.unique(gap_columns[is_short]):
            sharing.setdefault(self.is_known[:, column].tobytes(), []).append(column)
        for columns in sharing.values():
            is_redone = is_short & np.isin(gap_columns, columns)
            redone, lenders = np.unique(gap_rows[is_redone]), self.is_known[:, columns[0]]
            again = self._estimate_from(np.flatnonzero(lenders), rows[redone], workers)[0]
            estimates[is_redone] = again[is_redone[np.isin(gap_rows, redone)]]
        return estimates

    @cached_property
    def _slopes(self) -> Floats:
        return self.trend.slopes(self.rows)

    @cached_property
    def _relevance(self) -> Floats:
        """Each feature's weight in distances for a gap in another, by partial correlation."""
        spreads = np.sqrt(self.trend.precision.diagonal())
        strengths = np.abs(self.trend.precision) / np.outer(spreads, spreads)
        np.fill_diagonal(strengths, 0)
        return _LEAST_RELEVANCE + strengths / (strengths.mean(axis=1, keepdims=True) + 1e-100)

    def _estimate_from(
        self, lenders: Integers, rows: Floats, workers: Workers
    ) -> tuple[Floats, Integers]:
        counts = np.isnan(rows).sum(axis=1)
        firsts, slopes, relevance = np.cumsum(counts) - counts, self._slopes, self._relevance
        estimates, n_usable = np.empty((counts.sum(), N_ESTIMATES)), np.empty(counts.sum(), int)
        terms = np.hstack([self.rows[lenders], self.rows[lenders] ** 2])

        def estimate_batch(gaps: Gaps) -> None:
            batch = rows[gaps.rows]
            metric = np.where(np.isnan(batch), 0, relevance[gaps.columns].mean(axis=1))
            neighbours = lenders[_nearest(np.nan_to_num(batch), metric, terms)]
            linear, covariances = self.trend.condition(batch, gaps.columns)
            cells = neighbours[:, None, :], gaps.columns[:, :, None]
            values, is_usable = self.rows[cells], self.is_known[cells]
            offsets = self.rows[neighbours] - np.nan_to_num(batch)[:, None]
            kernels = _kernels(offsets * np.sqrt(metric)[:, None])
            weights = _kriging_weights(*kernels, is_usable, _NOISES)
            # With no usable donor the weights are 0, which leaves the trend.
            changes = (values - linear[:, :, None], covariances @ slopes[cells])
            found = [np.zeros((*linear.shape, 1))]
            found += [(weights @ change[..., None])[..., 0] for change in changes]
            places = firsts[gaps.rows, None] + np.arange(gaps.columns.shape[1])
            estimates[places] = linear[:, :, None] + np.concatenate(found, axis=2)
            n_usable[places] = is_usable.sum(axis=2)

        workers.run(estimate_batch, [(gaps,) for gaps in batches_of_gaps(rows)])
        return estimates, n_usable


def _nearest(rows: Floats, metric: Floats, terms: Floats) -> Integers:
    """Each row's nearest donors under its own weights. `terms` is donors, then their squares."""
    factors = np.hstack([-2 * rows * metric, metric])
    shape = len(rows), min(_NEIGHBOURS, len(terms))
    lowest, nearest = np.full(shape, np.inf), np.zeros(shape, dtype=np.intp)
    for first in range(0, len(terms), _DONORS_A_BLOCK):
        _keep_lowest(factors @ terms[first : first + _DONORS_A_BLOCK].T, first, lowest, nearest)
    return nearest


@kernel
def _keep_lowest(scores: Floats, first: int, lowest: Floats, nearest: Integers) -> None:
    for i in range(len(scores)):
        limit = lowest[i, -1]
        for j in range(scores.shape[1]):
            if scores[i, j] < limit:
                place = lowest.shape[1] - 1
                while place and lowest[i, place - 1] > scores[i, j]:
                    lowest[i, place], nearest[i, place] = (
                        lowest[i, place - 1],
                        nearest[i, place - 1],
                    )
                    place -= 1
                lowest[i, place], nearest[i, place] = scores[i, j], first + j
                limit = lowest[i, -1]


def _kernels(offsets: Floats) -> tuple[Floats, Floats]:
    """The correlations among each row's neighbours, and between them and the row."""
    products = offsets @ offsets.mT
    squares = np.einsum("ijj->ij", products)
    reach = _REACH * np.sqrt(squares.mean(axis=1, keepdims=True)) + 1e-100
    among = np.sqrt(np.maximum(squares[:, :, None] + squares[:, None] - 2 * products, 0))
    return np.exp(among / -reach[:, :, None]), np.exp(np.sqrt(squares) / -reach)


@kernel
def _kriging_weights(among: Floats, towards: Floats, is_usable: Booleans, noises: Floats) -> Floats:
    """Weights that sum to 1, of shape (n_rows, n_gaps, n_noises, n_neighbours)."""
    n_rows, n_gaps, n_neighbours = is_usable.shape
    weights = np.zeros((n_rows, n_gaps, len(noises), n_neighbours))
    system = np.empty((n_neighbours, n_neighbours + 2))
    for i in range(n_rows):
        for gap in range(n_gaps):
            if gap and (is_usable[i, gap] == is_usable[i, gap - 1]).all():
                weights[i, gap] = weights[i, gap - 1]  # such as the indicators of one column
                continue
            usable = np.flatnonzero(is_usable[i, gap])
            size = len(usable)
            for level in range(len(noises)):
                for a in range(size):
                    for b in range(a, size):
                        system[a, b] = among[i, usable[a], usable[b]]
                    system[a, a] += noises[level]
                    system[a, size], system[a, size + 1] = towards[i, usable[a]], 1.0
                _solve_in_place(system, size)
                lack, total = 1.0, 0.0
                for a in range(size):
                    lack, total = lack - system[a, size], total + system[a, size + 1]
                for a in range(size):
                    extra = lack / total * system[a, size + 1]
                    weights[i, gap, level, usable[a]] = system[a, size] + extra
    return weights


@kernel
def _solve_in_place(system: Floats, size: int) -> None:
    """Eliminate in the upper triangle of a positive definite matrix, with two columns beside it."""
    for a in range(size):
        for b in range(a + 1, size):
            factor, pivot_row, row = system[a, b] / system[a, a], system[a, b:], system[b, b:]
            for c in range(size + 2 - b):
                row[c] -= factor * pivot_row[c]
    for side in range(size, size + 2):
        for a in range(size - 1, -1, -1):
            system[a, side] /= system[a, a]
            for b in range(a):
                system[b, side] -= system[b, a] * system[a, side]
