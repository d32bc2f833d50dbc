"""From a mixed or incomplete table to numbers, the same way for every later table."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from graphfit.core.arrays import Floats
from graphfit.core.checks import check_choice
from graphfit.prepare.columns import Column, fit_column, unused
from graphfit.prepare.dates import DateOrder
from graphfit.prepare.identifiers import counts_rows, is_running_number
from graphfit.prepare.text import MISSING_WORDS, counted, find_name, listing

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
    def feature_names(self) -> tuple[str, ...]:
        """The names of the columns that `apply` returns, such as "height" and "colour=red"."""
        return tuple(name for column in self.used for name in column.feature_names)

    def apply(self, X: Any, *, dates: DateOrder | None = None) -> Floats:
        """The finite, unscaled features of a table.

        Columns are found by name, in any order and letter case, and others are passed over. An
        array's are taken by position. A category not seen in fitting counts as missing.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
        dates : {"day-first", "month-first"}, optional
            How to read 01/02/2024. By default as the column shows, or else as in fitting.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
        """
        frame = self._as_frame(X)
        width = sum(len(column.fill) for column in self.columns)
        if len(frame) * width > MAX_FEATURE_CELLS:
            raise ValueError(
                f"{len(frame):,} rows of {width:,} features are above the limit of "
                f"{MAX_FEATURE_CELLS:,} values. Use fewer rows, or leave out columns that have "
                "many categories."
            )
        features = np.empty((len(frame), width))
        start = 0
        for column, values in self._encode(frame, dates):
            stop = start + len(column.fill)
            features[:, start:stop] = np.where(np.isnan(values), column.fill, values)
            start = stop
        return features

    def count_filled(self, X: Any, *, dates: DateOrder | None = None) -> dict[str, int]:
        """By column, how many cells `apply` fills: missing ones and unknown categories."""
        counts = {
            column.name: int(np.isnan(values).any(axis=1).sum())
            for column, values in self._encode(self._as_frame(X), dates)
        }
        return {name: count for name, count in counts.items() if count}

    def _as_frame(self, X: Any) -> pd.DataFrame:
        frame = _as_frame(X)
        if hasattr(X, "columns"):
            return frame
        if frame.shape[1] != len(self.columns):
            raise ValueError(
                f"X has {counted(frame.shape[1], 'column')}, but the fitted table had "
                f"{len(self.columns)}. Pass the same columns in the same order."
            )
        return frame.set_axis([column.name for column in self.columns], axis=1)

    def _encode(
        self, frame: pd.DataFrame, dates: DateOrder | None
    ) -> Iterator[tuple[Column, Floats]]:
        names = list(frame.columns)
        for column in self.used:
            name = column.name if column.name in frame else find_name(column.name, names)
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
        return {"columns": [asdict(column) for column in self.columns]}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Preparation:
        """Rebuild what `to_dict` gave."""
        columns = [Column(**fields) for fields in saved["columns"]]
        return cls(
            tuple(replace(c, fill=tuple(c.fill), categories=tuple(c.categories)) for c in columns)
        )


def fit_preparation(
    X: Any,
    *,
    ignore: Collection[str] = (),
    numeric: Collection[str] = (),
    categorical: Collection[str] = (),
    dates: DateOrder | None = None,
    match_case: bool = False,
    missing: Collection[str] = MISSING_WORDS,
) -> Preparation:
    """Decide how each column of a table becomes features.

    Numbers stay, dates become days, and text and booleans become 0/1 indicators. Identifiers and
    empty columns are left out. Missing cells get the median, or the categories' shares.

    Parameters
    ----------
    X : pandas or Polars data frame, or array of shape (n_rows, n_columns)
        Messages name a row by its label in the frame's index.
    ignore, numeric, categorical : collection of str
        Columns to leave out, to read as numbers (other cells count as missing), and to read as
        categories. The last two also keep a column that looks like an identifier.
    dates : {"day-first", "month-first"}, optional
        How to read 01/02/2024, where no date in the column shows it.
    match_case : bool
        Whether "Red" and "red" are two categories.
    missing : collection of str
        What marks a missing category besides an empty cell. By default NA, ? and the like.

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
    names = list(frame.columns)
    ignored = {find_name(name, names) for name in ignore}
    choices: dict[str, Literal["numeric", "categorical"]] = {
        find_name(name, names): "numeric" for name in numeric
    }
    for name in categorical:
        if choices.setdefault(find_name(name, names), "categorical") == "numeric":
            raise ValueError(f"Column {name!r} cannot be both numeric and categorical. Choose one.")
    columns = [
        unused(name, "as asked")
        if name in ignored
        else fit_column(cells, choices.get(name), dates, match_case, missing)
        for name, cells in frame.items()
    ]
    if any(isinstance(label, str) for label in getattr(X, "columns", ())):
        _leave_out_running_numbers(frame, columns, choices)
    preparation = Preparation(tuple(columns))
    if not preparation.used:
        reasons = [f"{names} ({why})" for names, why in preparation.describe(brief=True).items()]
        raise ValueError(
            f"No column is left to use: {'; '.join(reasons)}. Give a column of measurements, or "
            "keep one with --numeric or --categorical."
        )
    return preparation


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
            columns[position] = unused(name, "an identifier, a running number")
            n_used -= 1
        elif counts_rows(values):
            columns[position] = replace(column, description="number, though it counts the rows")


def _as_frame(X: Any) -> pd.DataFrame:
    frame = pd.DataFrame(X.to_pandas() if hasattr(X, "to_pandas") else X)
    names = pd.Index([str(label) for label in frame.columns], dtype=object)
    if not names.is_unique:
        raise ValueError(f"Two columns are named {names[names.duplicated()][0]!r}. Rename one.")
    return frame.set_axis(names, axis=1)
