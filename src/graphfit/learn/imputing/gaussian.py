"""The linear trend of each column in all the others, whichever of them a row lacks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from graphfit.core.arrays import Floats, Integers

_ITERATIONS = 3
_MAX_FITTED_CELLS = 1_000_000
_LEAST_FITTED_ROWS = 3000
# The covariance is shrunk as if this many rows a column showed no correlation at all.
_PRIOR_ROWS = 0.15
_CELLS_A_BATCH = 1 << 20
_MOST_ROWS_A_BATCH = 128


class Gaps(NamedTuple):
    """Rows that have equally many gaps, so that their small systems can be stacked."""

    rows: Integers  # (n_rows,)
    columns: Integers  # (n_rows, n_gaps)


def batches_of_gaps(rows: Floats) -> Iterator[Gaps]:
    """The rows that hold NaN, in batches of bounded size."""
    is_gap = np.isnan(rows)
    counts = is_gap.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        size = min(_MOST_ROWS_A_BATCH, 1 + _CELLS_A_BATCH // count**2)
        for some in np.split(alike, np.arange(size, len(alike), size)):
            yield Gaps(some, is_gap[some].nonzero()[1].reshape(-1, count))


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A normal distribution of standardised rows."""

    mean: Floats
    precision: Floats

    @classmethod
    def fit(cls, rows: Floats, start: Self | None = None) -> Self:
        """Expectation-maximisation, on rows with NaN in their gaps. From `start`, one step does."""
        width = rows.shape[1]
        rows = rows[:: 1 + len(rows) // max(_LEAST_FITTED_ROWS, _MAX_FITTED_CELLS // width)]
        variances = np.nansum(rows**2, axis=0) / np.maximum((~np.isnan(rows)).sum(axis=0), 1)
        prior = np.diag(np.maximum(variances, 0.01 / width))

        def maximise(filled: Floats, unknown: Floats) -> Any:
            centred = filled - (mean := filled.mean(axis=0))
            scatter = centred.T @ centred + unknown + _PRIOR_ROWS * width * prior
            return cls(mean, np.linalg.inv(scatter / (len(rows) + _PRIOR_ROWS * width)))

        fitted = start or maximise(np.nan_to_num(rows), prior * np.isnan(rows).sum(axis=0))
        for _ in range(1 if start else _ITERATIONS):
            fitted = maximise(*fitted.expect(rows))
        return fitted

    def expect(self, rows: Floats) -> tuple[Floats, Floats]:
        """`rows` with each gap at its conditional mean, and the sum of the gaps' covariances."""
        filled, width = rows.copy(), rows.shape[1]
        unknown = np.zeros(width * width)
        for gaps in batches_of_gaps(rows):
            means, covariances = self.condition(rows[gaps.rows], gaps.columns)
            filled[gaps.rows[:, None], gaps.columns] = means
            places = width * gaps.columns[:, :, None] + gaps.columns[:, None]
            np.add.at(unknown, places.ravel(), covariances.ravel())
        return filled, unknown.reshape(width, width)

    def condition(self, rows: Floats, columns: Integers) -> tuple[Floats, Floats]:
        """The means and covariances of each row's gaps, which lie in `columns`, given the rest."""
        covariances: Any = np.linalg.inv(self.precision[columns[:, :, None], columns[:, None]])
        slopes = np.take_along_axis(self.slopes(rows), columns, axis=1)
        return self.mean[columns] - np.einsum("ijk,ik->ij", covariances, slopes), covariances

    def slopes(self, rows: Floats) -> Floats:
        """The gradient of minus the log density, with any gaps at the mean."""
        return np.nan_to_num(rows - self.mean) @ self.precision
