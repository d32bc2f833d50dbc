"""A table that was read from a file, and the options for reading one."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from graphfit.io.tables.layout import Layout
from graphfit.prepare.numerals import Mark, parse_quantity
from graphfit.prepare.preparation import Preparation, fit_preparation
from graphfit.prepare.text import find_name, fold

Format = Literal["text", "xlsx", "parquet", "npy", "libsvm"]
LIBSVM_LABEL = "label"


@dataclass(frozen=True)
class ReadOptions:
    """Settings for a file that is ambiguous. Each is worked out from the file by default.

    Attributes
    ----------
    separator, decimal, encoding, sheet : str or None
    header : int or None
        The row that has the column names, counting from 1, or 0 if none has.
    missing : collection of str or None
        What marks a missing cell besides being empty, in place of NA, ? and the like.
    all_rows : bool
        Whether rows that look like units, totals or footnotes are data.
    match_case : bool
        Whether "Red" and "red" are two values.
    """

    separator: str | None = None
    decimal: Mark | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: int | None = None
    missing: Collection[str] | None = None
    all_rows: bool = False
    match_case: bool = False

    @property
    def missing_numbers(self) -> list[float]:
        """The numbers among `missing`, so that -999 covers -999.0 too."""
        quantities = (parse_quantity(text, ".") for text in self.missing or ())
        return [quantity.value for quantity in quantities if quantity]


@dataclass(frozen=True)
class Dialect:
    """How a text file was written."""

    separator: str = ","
    encoding: str = "utf-8"
    bom: bool = False
    newline: str = "\n"


@dataclass(frozen=True, eq=False)
class Table:
    """A table's values, with what is needed to write its file again.

    Attributes
    ----------
    frame : DataFrame
        The data rows under distinct names. The index is each row's number in the file, from 1.
        A column of numbers has a numeric dtype. Other columns hold tidy text, in one spelling a
        value. Missing cells, and only those, are NA.
    cells : DataFrame
        Every cell as the file had it, with its titles, header and empty rows.
    layout : Layout
        Where `frame` lies in `cells`.
    notes : tuple of str
        What was assumed or passed over, for a summary.
    """

    path: Path
    format: Format
    frame: pd.DataFrame
    cells: pd.DataFrame
    layout: Layout
    notes: tuple[str, ...] = ()
    decimal: Mark = "."
    dialect: Dialect = field(default_factory=Dialect)
    sheet: str | None = None

    def find(self, name: str) -> str:
        """The column that a user means: a name in any letter case, or a position from 1."""
        names = list(self.frame.columns)
        if self.format == "libsvm" and fold(name) == "target":
            return LIBSVM_LABEL
        if name not in names and name.isdecimal() and 1 <= int(name) <= len(names):
            return str(names[int(name) - 1])
        return find_name(name, names)

    def fit_preparation(
        self,
        *,
        ignore: Collection[str] = (),
        numeric: Collection[str] = (),
        categorical: Collection[str] = (),
        **options: Any,
    ) -> Preparation:
        """`graphfit.prepare.preparation.fit_preparation`, with columns named as `find` takes them.

        A LIBSVM file's label is not a feature unless it is named in `numeric` or `categorical`.
        """
        ignore, numeric, categorical = (
            [self.find(name) for name in names] for names in (ignore, numeric, categorical)
        )
        if self.format == "libsvm" and LIBSVM_LABEL not in numeric + categorical:
            ignore.append(LIBSVM_LABEL)
        options["missing"] = ()  # reading has settled which cells are
        return fit_preparation(
            self.frame, ignore=ignore, numeric=numeric, categorical=categorical, **options
        )

    def frame_for(self, preparation: Preparation) -> pd.DataFrame:
        """`frame`, lined up for a preparation that was fitted to another file.

        A LIBSVM file gets the zero columns that it does not mention. Unnamed columns are matched
        by position, to all of the fitted columns or to those that are used.
        """
        if self.format == "libsvm":
            needed = [column.name for column in preparation.used]
            if all(name.startswith("feature_") for name in needed):
                return self.frame.reindex(columns=needed, fill_value=0.0)
        elif self.layout.header is None and self.format != "parquet":
            for columns in (preparation.columns, preparation.used):
                if len(columns) == self.frame.shape[1]:
                    return self.frame.set_axis([column.name for column in columns], axis=1)
        return self.frame
