"""Filling the gaps of every column."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from graphfit.core.arrays import Floats
from graphfit.core.checks import MAX_MAGNITUDE
from graphfit.learn.imputing.filler import Filler
from graphfit.learn.imputing.frames import FrameFiller
from graphfit.learn.reviewing.columns import round_as_given
from graphfit.prepare.cells import tidy_cells
from graphfit.prepare.columns import Column
from graphfit.prepare.preparation import fit_preparation
from graphfit.prepare.text import listing


@dataclass(kw_only=True, repr=False, eq=False)
class GraphImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fill the gaps of every column, numbers and categories, from similar rows.

    Each incomplete row is linked to the rows that are nearest in the columns that it has, and all
    of its gaps share those edges. Known cells are hidden to learn how far each column should trust
    the neighbours, and how far a linear trend.

    Parameters
    ----------
    ignore, numeric, categorical, text : collection of str
        A data frame's columns to leave as they are, and to read as numbers, as categories and as
        free text. Free text helps to fill other columns, and is not filled itself.
    text_model : str, optional
        The encoder of free text: a name on Hugging Face, a folder, or "tfidf".
    n_jobs : int, optional
        The number of threads. By default every core is used.

    Attributes
    ----------
    estimated_error_ : dict
        By a column's name, or its position in an array: the root mean squared error of hidden
        numbers, or the share of hidden categories that were wrong.
    preparation_ : Preparation or None
        How a data frame's columns were read.

    Examples
    --------
    >>> table = pd.DataFrame({"size": [1, 2, 3, 21, 22, 23], "kind": [*"aaabb", None]})
    >>> GraphImputer().fit_transform(table)["kind"].tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    """

    ignore: Collection[str] = ()
    numeric: Collection[str] = ()
    categorical: Collection[str] = ()
    text: Collection[str] = ()
    text_model: str | None = None
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the known cells of an array of numbers, or of a data frame."""
        self._filler: Filler | FrameFiller
        choices = {n: getattr(self, n) for n in ("ignore", "numeric", "categorical", "text")}
        if not hasattr(X, "columns"):
            if any(map(len, choices.values())):
                raise ValueError("Columns can be named only in a data frame. Pass X as one.")
            self.preparation_, rows = None, self._read_array(X, reset=True)
            if (is_empty := np.isnan(rows).all(axis=0)).any():
                raise ValueError(
                    f"Column {is_empty.argmax()} (counting from 0) has no value to fill the others "
                    "from. Drop it."
                )
            self._filler = Filler.fit(_columns(rows), ["measure"] * rows.shape[1], self.n_jobs)
            self.estimated_error_: dict[Any, float] = dict(enumerate(self._filler.errors))
            return self
        frame = self._read_frame(X, reset=True)
        self.preparation_ = fit_preparation(frame, **choices, text_model=self.text_model)
        self._filler = FrameFiller.fit(self.preparation_, frame, self.n_jobs)
        self.estimated_error_ = self._filler.errors
        self._cells = {
            column.name: _cell_of_category(frame[column.name])
            for column in self.preparation_.used
            if column.kind == "category"
        }
        return self

    def transform(self, X: Any) -> Any:
        """A copy of X with its gaps filled. A data frame stays one, with the same types."""
        check_is_fitted(self, "estimated_error_")
        if isinstance(self._filler, Filler):
            rows = self._read_array(X, reset=False)
            answers = np.column_stack(self._filler.answer(_columns(rows), self.n_jobs))
            return np.where(np.isnan(rows), answers, rows)
        frame, preparation = self._read_frame(X, reset=False), self._filler.preparation
        for name, values in self._filler.answer(frame, self.n_jobs).items():
            cells, is_gap = frame[name], values.notna().to_numpy()
            if name in self._cells:
                new = values[is_gap].map(self._cells[name])
            else:
                new = _as_cells(values[is_gap], cells, preparation.column(name))
            frame[name] = _with_cells(cells, is_gap, new)
        unfilled = [c.name for c in preparation.columns if c.description != "left out: as asked"]
        if unfilled := [name for name in unfilled if frame[name].isna().any()]:
            warnings.warn(
                f"Gaps remain in {listing(unfilled)}: names, codes, text and empty columns are "
                "not filled. Name them in categorical or in ignore.",
                stacklevel=3,
            )
        if not hasattr(X, "columns"):
            return frame.to_numpy()
        return frame.set_axis(X.columns, axis=1)

    def _read_array(self, X: Any, *, reset: bool) -> Floats:
        if np.ma.isMaskedArray(X):
            X = np.ma.filled(X.astype(np.float64), np.nan)
        rows = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
        if (np.abs(rows) > MAX_MAGNITUDE).any():
            raise ValueError(
                f"X has a value above {MAX_MAGNITUDE:g}. Mend it, or rescale the data."
            )
        return rows

    def _read_frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        validate_data(self, X, reset=reset, skip_check_array=True)
        frame = pd.DataFrame(X.to_pandas() if hasattr(X, "to_pandas") else X, copy=True)
        fitted = () if reset or self.preparation_ is None else self.preparation_.columns
        return frame.set_axis([c.name for c in fitted] or list(map(str, frame.columns)), axis=1)


def _columns(rows: Floats) -> list[Floats]:
    return np.hsplit(rows, rows.shape[1])


def _cell_of_category(cells: pd.Series) -> dict[str, Any]:
    """For each category a cell that holds it, such as True for "True"."""
    distinct = cells.dropna().drop_duplicates()
    return dict(zip(tidy_cells(distinct), distinct, strict=True))


def _as_cells(values: pd.Series, cells: pd.Series, column: Column) -> Any:
    """Numbers, days or hours, in the type that `cells` have."""
    if cells.dtype.kind == "f":
        return values.to_numpy().astype(getattr(cells.dtype, "numpy_dtype", cells.dtype))
    values = round_as_given(values, column.format.parse(cells))
    if cells.dtype.kind == "M":
        moments = pd.to_datetime(values, unit="D").dt.round("s")
        return (
            moments
            if cells.dt.tz is None
            else moments.dt.tz_localize("UTC").dt.tz_convert(cells.dt.tz)
        )
    if cells.dtype.kind == "m":
        return pd.to_timedelta(values, unit="h").dt.round("s")
    if cells.dtype.kind in "iu":
        return values.round()
    is_text = column.kind != "number" or any(isinstance(cell, str) for cell in cells)
    return column.format.write(values) if is_text else values


def _with_cells(cells: pd.Series, is_gap: np.ndarray, new: Any) -> pd.Series:
    merged = cells.to_numpy(object, copy=True)
    merged[is_gap] = list(new)
    filled = pd.Series(merged, cells.index)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        extra = pd.Index(pd.unique(merged[is_gap])).difference(cells.cat.categories)
        return filled.astype(cells.cat.add_categories(extra).dtype)
    return filled.infer_objects() if is_gap.all() else filled.astype(cells.dtype)
