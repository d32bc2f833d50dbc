"""Reading y: which rows have a label, and what it is."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.checks import MAX_MAGNITUDE

_LEAST_WEIGHT = 1e-9


class Pooled(NamedTuple):
    """The labelled rows, gathered by vertex."""

    vertices: Integers  # ascending
    means: Floats  # (n_labelled_vertices, n_outputs)
    counts: Floats
    of_row: Integers  # each labelled row's position in the three above


def pool(vertex_of_row: Integers, targets: Floats, weights: Floats) -> Pooled:
    """Average the targets of rows that share a vertex."""
    vertices, of_row = np.unique(vertex_of_row, return_inverse=True)
    members = sparse.csr_array((weights, (of_row, np.arange(len(of_row)))))
    counts = members.sum(axis=1)
    return Pooled(vertices, members @ targets / counts[:, None], counts, of_row)


def read_labels(y: Any, n_rows: int) -> np.ndarray:
    """One label a row, in an array that keeps a mix of text, None and NaN as it is."""
    cells = _as_array(y, n_rows)
    if cells.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold labels.")
    return column_or_1d(cells, warn=True) if cells.ndim != 1 else cells


def read_weights(sample_weight: Any, n_rows: int) -> Floats:
    """One weight a row, the largest being 1."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have one number for each of the {n_rows} rows, but its shape is "
            f"{weights.shape}."
        )
    if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise ValueError(
            "Each sample weight must be a finite number of 0 or more, and they cannot all be zero."
        )
    return np.where(weights > 0, np.maximum(weights / weights.max(), _LEAST_WEIGHT), 0)


def unlabelled_marks(labels: np.ndarray, unlabeled: Any) -> list[Any]:
    """The values besides None, NaN and NA that mean "no label"."""
    if not (isinstance(unlabeled, str) and unlabeled == "auto"):
        return [] if unlabeled is None else [unlabeled]
    # NumPy turns a -1 among text labels into "-1".
    values = set(pd.unique(labels[~pd.isna(labels)]).tolist())
    return [] if values in ({-1, 1}, {"-1", "1"}, {"-1", "+1"}) else [-1, "-1"]


def has_label(labels: np.ndarray, marks: list[Any]) -> Booleans:
    """Which rows hold neither a missing value nor one of `marks`."""
    cells = pd.Series(labels)
    return ~(cells.isna() | cells.isin(marks)).to_numpy()


def encode_classes(labels: np.ndarray) -> tuple[np.ndarray, Integers]:
    """The sorted classes among the labels of the labelled rows, and each label's position."""
    if not len(labels):
        raise ValueError(
            "y has no labelled row: every entry is missing or marks an unlabelled row. Label at "
            "least one row of each class, or pass unlabeled=None if -1 is a class."
        )
    if labels.dtype == object:
        kinds = {isinstance(label, str) for label in labels}
        if len(kinds) > 1:
            raise ValueError("y mixes text and numbers. Give every label as text, or as a number.")
        if kinds == {False}:
            labels = np.array(labels.tolist())
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError("y contains infinity. Mark a row that has no label with NaN.")
    if labels.dtype.kind == "f" and (labels != np.round(labels)).any():
        raise ValueError(
            f"Unknown label type: {type_of_target(labels)}. y holds fractions, not classes. "
            "Use GraphRegressor, or give the classes as text."
        )
    return np.unique(labels, return_inverse=True)


def read_values(y: Any, n_rows: int) -> Floats:
    """Regression targets of shape (n_rows,) or (n_rows, n_targets), with NaN where unknown."""
    cells = _as_array(y, n_rows)
    if cells.dtype.kind in "cmM":
        raise ValueError("Complex data not supported, nor are dates: y must hold real numbers.")
    if cells.ndim > 2 or not cells.size:
        raise ValueError(f"y must have one row a row of X, but its shape is {cells.shape}.")
    try:
        values = np.where(pd.isna(cells), np.nan, cells.astype(object)).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"y must hold numbers ({error}). For classes use GraphClassifier."
        ) from error
    if (np.abs(values) > MAX_MAGNITUDE).any():
        raise ValueError(
            f"y contains infinity or a value above {MAX_MAGNITUDE:g}. Mark an unknown one with NaN."
        )
    return values


def _as_array(y: Any, n_rows: int) -> np.ndarray:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if np.ma.isMaskedArray(y):
        y = np.where(np.ma.getmaskarray(y), np.array(None), y.data.astype(object))
    elif isinstance(getattr(y, "dtype", None), pd.api.extensions.ExtensionDtype):
        y = y.astype(object)  # whole numbers beside NA stay whole
    cells = np.asarray(y)
    if cells.dtype.kind == "U" and isinstance(y, list | tuple):
        cells = np.asarray(y, dtype=object)  # NaN would otherwise become the text "nan"
    if cells.ndim == 0 or len(cells) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {n_rows} rows and y has shape "
            f"{cells.shape}. Give y an entry for every row, with NaN or None where it is unknown."
        )
    if cells.dtype.kind in "OU":  # empty text is an empty cell, as the csv module reads one
        is_blank = np.vectorize(lambda c: isinstance(c, str) and not c.strip(), [bool])(cells)
        if is_blank.any():
            return np.where(is_blank, np.array(None), cells.astype(object))
    return cells
