"""Checks on what users pass in. Each failure is a ValueError with the cause and the remedy."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from graphfit.core import wording
from graphfit.core.arrays import Floats

MAX_DENSIFIED_BYTES = 2 << 30
# Objectives are sums of squares, which must stay within float64.
MAX_MAGNITUDE = 1e140


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Require one of a few words."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_fraction(name: str, value: Any) -> float:
    """Require a number in [0, 1)."""
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise ValueError(f"{name} must be a number in [0, 1), not {value!r}.")
    return float(value)


def check_positive(name: str, value: Any) -> float:
    """Require a finite number above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)


def check_count(name: str, value: Any) -> int:
    """Require a whole number of at least 1."""
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)


def column_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names, or None for anything else."""
    return tuple(map(str, X.columns)) if hasattr(X, "columns") else None


def check_rows(X: Any, *, keep_singles: bool = False) -> Floats:
    """Return a finite float64 copy, in C order, of an array, data frame or sparse matrix.

    With `keep_singles`, float32 stays as it is, and may not be a copy.
    """
    names = column_names(X)
    cells = _as_array(X)
    if cells.ndim != 2:
        raise ValueError(
            f"X must be a table with one row a point, but its shape is {cells.shape}. "
            "For a single column, pass X.reshape(-1, 1)."
        )
    if 0 in cells.shape:
        missing = "columns" if len(cells) else "rows"
        raise ValueError(f"X has no {missing}. Pass at least 2 rows and 1 column.")
    if cells.dtype.kind in "cmMV":
        raise ValueError(f"X holds {cells.dtype} values. Convert them to real numbers first.")

    def place(row: int, column: int) -> str:
        return f"{wording.row(row)}, column {repr(names[column]) if names else column}"

    try:
        is_kept = keep_singles and cells.dtype == np.float32
        rows = np.ascontiguousarray(cells) if is_kept else np.array(cells, np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        (row, column), cell = next(c for c in np.ndenumerate(cells) if not _is_number(c[1]))
        raise ValueError(
            f"X has {str(cell)!r} at {place(row, column)}, which is not a number. "
            "Mend the cell, or drop or encode the column."
        ) from error
    if not -MAX_MAGNITUDE <= float(rows.min()) <= float(rows.max()) <= MAX_MAGNITUDE:
        row, column = np.argwhere(~(np.abs(rows, dtype=float) <= MAX_MAGNITUDE))[0]
        value = rows[row, column]
        if np.isfinite(value):
            raise ValueError(
                f"X has {value:g} at {place(row, column)}, above the limit of {MAX_MAGNITUDE:g}. "
                "Mend the cell or rescale the data."
            )
        raise ValueError(
            f"X has {'NaN' if np.isnan(value) else 'infinity'} at {place(row, column)}. "
            "Fill the cell or drop the row."
        )
    return rows


def _as_array(X: Any) -> np.ndarray:
    if sparse.issparse(X):
        size = 8 * math.prod(map(int, X.shape))
        if size > MAX_DENSIFIED_BYTES:
            raise ValueError(
                f"The sparse X of shape {X.shape} would take {size / 2**30:,.1f} GiB as a dense "
                f"array, above the limit of {MAX_DENSIFIED_BYTES >> 30} GiB. Reduce its columns "
                "first, for example with sklearn.decomposition.TruncatedSVD."
            )
        return X.toarray()
    if np.ma.isMaskedArray(X):
        return np.ma.filled(X.astype(np.float64), np.nan)
    try:
        return np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of X differ in length. Give each the same columns.") from error


def _is_number(cell: Any) -> bool:
    try:
        return np.ndim(np.float64(cell)) == 0
    except (TypeError, ValueError, OverflowError):
        return False
