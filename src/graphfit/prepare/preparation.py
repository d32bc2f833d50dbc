"""From a mixed or incomplete table to numbers, the same way for every later table."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from graphfit.core.arrays import Floats
from graphfit.core.checks import check_choice
from graphfit.core.wording import option
from graphfit.prepare import columns as encoding
from graphfit.prepare.cells import Cells
from graphfit.prepare.columns import Column, Kind, unused
from graphfit.prepare.dates import DateOrder
from graphfit.prepare.formats import ColumnFormat
from graphfit.prepare.identifiers import counts_rows, is_named_as_id, is_running_number
from graphfit.prepare.inference import Hints, infer_formats
from graphfit.prepare.own_columns import own_columns
from graphfit.prepare.reduction import is_wide
from graphfit.prepare.text import counted, find_name, listing
from graphfit.prepare.vectors import VECTORS, as_column

MAX_FEATURE_CELLS = 250_000_000


@dataclass(frozen=True)
class Preparation:
    """What `fit_preparation` decided for each column, ready to apply to any like table.

    Attributes
    ----------
    columns : tuple of Column
        One for each column of the fitted table, in order, the unused ones included.
    """

    columns: tuple[Column, ...]

    @property
    def used(self) -> tuple[Column, ...]:
        """The columns that give features."""
        return tuple(column for column in self.columns if column.kind != "unused")

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that were taken for identifiers, each with the reason."""
        reasons = {c.name: c.description.removeprefix("left out: ") for c in self.columns}
        return {name: why for name, why in reasons.items() if why.startswith("an identifier")}

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The names of the columns that `apply` returns, such as "height" and "colour=red"."""
        return tuple(name for column in self.used for name in column.feature_names)

    @property
    def feature_kinds(self) -> tuple[Kind, ...]:
        """The kind of column that each feature comes from."""
        return tuple(column.kind for column in self.used for _ in column.fill)

    @property
    def slices(self) -> dict[str, slice]:
        """Where each used column's features lie."""
        stops = accumulate(len(column.fill) for column in self.used)
        return {c.name: slice(s - len(c.fill), s) for c, s in zip(self.used, stops, strict=True)}

    @property
    def vectors(self) -> list[slice]:
        """The runs of features that each hold one vector, and so share a unit."""
        return [self.slices[c.name] for c in self.used if c.kind in ("text", "vector")]

    def column(self, name: str) -> Column:
        """The column with this name, in any letter case, whether it is used or not."""
        names = [column.name for column in self.columns]
        return self.columns[names.index(find_name(name, names))]

    def apply(self, X: Any, *, dates: DateOrder | None = None) -> Floats:
        """The finite, unscaled features of a table.

        Columns are found by name, in any order and letter case, and others are passed over. An
        array's are taken by position. A category not seen in fitting counts as missing.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (n_rows, n_columns)
        dates : {"day-first", "month-first"}, optional
            How to read 01/02/2024. By default as the column shows, or else as in fitting.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
        """
        n_rows = X.shape[0] if sparse.issparse(X) else len(X)
        width, slices = sum(len(column.fill) for column in self.columns), self.slices
        if n_rows * width > MAX_FEATURE_CELLS:
            raise ValueError(
                f"{n_rows:,} rows of {width:,} features are above the limit of "
                f"{MAX_FEATURE_CELLS:,} values. Use fewer rows, or leave out columns that have "
                "many categories."
            )
        features = np.empty((n_rows, width))
        for column, values in self.encode(X, dates=dates):
            features[:, slices[column.name]] = np.where(np.isnan(values), column.fill, values)
        return features

    def count_filled(self, X: Any, *, dates: DateOrder | None = None) -> dict[str, int]:
        """By column, how many cells `apply` fills: missing ones and unknown categories."""
        counts = {
            column.name: int(np.isnan(values).any(axis=1).sum())
            for column, values in self.encode(X, dates=dates)
        }
        return {name: count for name, count in counts.items() if count}

    def encode(self, X: Any, *, dates: DateOrder | None = None) -> Iterator[tuple[Column, Floats]]:
        """Each used column with its features, which are NaN where `apply` fills them."""
        frame = _as_frame(X)
        if not hasattr(X, "columns"):
            if frame.shape[1] != len(self.columns):
                raise ValueError(
                    f"X has {counted(frame.shape[1], 'column')}, but the fitted table had "
                    f"{len(self.columns)}. Pass the same columns in the same order."
                )
            frame = frame.set_axis([column.name for column in self.columns], axis=1)
        for column in self.used:
            name = column.name if column.name in frame else find_name(column.name, list(frame))
            yield column, column.encode(frame[name], dates)

    def describe(self, *, brief: bool = False) -> dict[str, str]:
        """What was done to each column. With `brief`, columns treated alike share one entry."""
        if not brief:
            return {column.name: column.description for column in self.columns}
        alike: dict[str, list[str]] = {}
        for column in self.columns:
            alike.setdefault(column.description, []).append(column.name)
        return {listing(names): description for description, names in alike.items()}

    def to_dict(self) -> dict[str, Any]:
        """Everything in plain values that `json.dumps` takes. `from_dict` is the inverse."""
        return {"columns": [column.to_dict() for column in self.columns]}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Preparation:
        """Rebuild what `to_dict` gave, in this release or an earlier one."""
        return cls(tuple(map(Column.from_dict, saved["columns"])))


def fit_preparation(
    X: Any,
    *,
    ignore: Collection[str] = (),
    numeric: Collection[str] = (),
    categorical: Collection[str] = (),
    text: Collection[str] = (),
    text_model: str | None = None,
    dates: DateOrder | None = None,
    match_case: bool = False,
    formats: Mapping[str, ColumnFormat] | None = None,
) -> Preparation:
    """Decide how each column of a table becomes features.

    Numbers stay, dates become days, categories become 0/1 indicators, and free text becomes
    vectors. Identifiers and empty columns are left out. Missing cells get the median, or the
    categories' shares.

    Parameters
    ----------
    X : pandas or Polars data frame, array or sparse matrix, of shape (n_rows, n_columns)
        Messages name a row by its label in the frame's index. A wide sparse matrix is reduced.
    ignore, numeric, categorical, text : collection of str
        Columns to leave out, and to read as numbers (other cells count as missing), as categories
        and as free text. The last three also keep a column that looks like an identifier.
    text_model : str, optional
        The encoder of free text.
    dates : {"day-first", "month-first"}, optional
        How to read 01/02/2024, where no date in the column shows it.
    match_case : bool
        Whether "Red" and "red" are two categories.
    formats : mapping of str to ColumnFormat, optional
        The formats that reading a file has inferred already.

    Examples
    --------
    >>> frame = pd.DataFrame({"id": [1, 2, 3], "size": [1.0, None, 4.0], "hue": list("aab")})
    >>> preparation = fit_preparation(frame)
    >>> preparation.feature_names
    ('size', 'hue=b')
    >>> preparation.apply(frame).tolist()
    [[1.0, 0.0], [2.5, 0.0], [4.0, 1.0]]
    """
    if dates is not None:
        check_choice("dates", dates, get_args(DateOrder))
    frame = _as_frame(X)
    if 0 in frame.shape:
        raise ValueError(
            f"The table has no {'columns' if len(frame) else 'rows'}. "
            "Give at least 2 rows and 1 column."
        )
    ignored = _find(frame, ignore)
    hints = Hints(None, dates, None, *(_find(frame, n) for n in (numeric, categorical, text)))
    choices, formats = hints.choices(), dict(formats or {})
    unknown = {name: Cells(cells) for name, cells in frame.items() if name not in formats}
    formats |= infer_formats(unknown, hints)[0]
    own = set(own_columns(list(frame))) - set(choices)

    def fit(name: str, cells: pd.Series, format: ColumnFormat, choice: str | None) -> Column:
        if name in ignored or name in own:
            return unused(name, format, "as asked" if name in ignored else "written by graphfit")
        if cells.isna().all():
            return unused(name, format, "empty")
        if format.kind == "vector":
            return encoding.fit_vectors(cells, format)
        declared = choice is not None or isinstance(cells.dtype, pd.CategoricalDtype)
        may_be_text = format.kind == "category" and choice is None
        if choice == "text" or (may_be_text and encoding.is_free_text(cells, format)):
            if choice is None and VECTORS in frame:
                return unused(name, format, "free text, for which the vectors stand")
            return encoding.fit_text(cells, format, text_model)
        if choice == "categorical" or format.kind == "category":
            return encoding.fit_categories(cells, format, declared, match_case)
        if choice is None and is_named_as_id(name) and _are_whole(cells, format):
            return encoding.fit_categories(cells, format, False, match_case)
        return encoding.fit_measures(cells, format, dates)

    columns = [fit(name, cells, formats[name], choices.get(name)) for name, cells in frame.items()]
    if any(isinstance(label, str) for label in getattr(X, "columns", ())):
        _leave_out_running_numbers(frame, columns, choices)
    preparation = Preparation(tuple(columns))
    if not preparation.used:
        reasons = [f"{names} ({why})" for names, why in preparation.describe(brief=True).items()]
        raise ValueError(
            f"No column is left to use: {'; '.join(reasons)}. Give a column of measurements, or "
            f"keep one with {option('numeric')} or {option('categorical')}."
        )
    return preparation


def _find(frame: pd.DataFrame, names: Collection[str] | None) -> list[str]:
    given = [names] if isinstance(names, str) else () if names is None else names
    return [find_name(str(name), list(frame)) for name in given]


def _are_whole(cells: pd.Series, format: ColumnFormat) -> bool:
    return format.kind == "number" and not (format.read(Cells(cells))[0] % 1 > 0).any()


def _leave_out_running_numbers(
    frame: pd.DataFrame, columns: list[Column], chosen: Collection[str]
) -> None:
    n_used = sum(column.kind != "unused" for column in columns)
    for position, column in enumerate(columns):
        cells = frame[column.name]
        if column.kind != "number" or column.name in chosen or cells.dtype.kind not in "iu":
            continue
        values = cells.to_numpy(np.float64, na_value=np.nan)
        name, leads = column.name, position == 0
        if n_used > 1 and is_running_number(name, values, leads=leads, n_others=n_used - 1):
            columns[position] = unused(name, column.format, "an identifier, a running number")
            n_used -= 1
        elif counts_rows(values):
            columns[position] = replace(column, description="number, though it counts the rows")


def _as_frame(X: Any) -> pd.DataFrame:
    if is_wide(X):
        return as_column(X, pd.RangeIndex(X.shape[0])).to_frame(VECTORS)
    X = X.toarray() if sparse.issparse(X) else X
    frame = pd.DataFrame(X.to_pandas() if hasattr(X, "to_pandas") else X)
    names = pd.Index([str(label) for label in frame.columns], dtype=object)
    if not names.is_unique:
        raise ValueError(f"Two columns are named {names[names.duplicated()][0]!r}. Rename one.")
    return frame.set_axis(names, axis=1)
