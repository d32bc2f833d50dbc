"""The options that every command that reads a table shares.

A command gets them all by declaring one parameter::

    @commands.command()
    @with_table_options
    def cluster(file: TableArgument, *, options: TableOptions, as_json: JsonOption = False):
        table = options.read(file, output)
        preparation = options.prepare(table)
        features = options.features(table, preparation)
        print_summary(table_summary(table, preparation, as_json) | ..., as_json)
"""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from graphfit.core.wording import number_rows

if TYPE_CHECKING:
    from graphfit.core.arrays import Floats
    from graphfit.io.tables import ReadOptions, Table
    from graphfit.prepare.dates import DateOrder
    from graphfit.prepare.preparation import Preparation

TableArgument = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, ARFF or LIBSVM text (gzipped too), xlsx, xls, ods, Parquet or .npy.",
    ),
]
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMAL_NAMES = {"point": ".", "comma": ",", ".": ".", ",": ","}


class Dates(StrEnum):
    """The order of day and month."""

    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


def _column_option(flag: str, help: str) -> Any:
    return typer.Option(flag, metavar="COLUMN", help=f"{help} Repeatable.")


@dataclass(frozen=True)
class FileOptions:
    """How to read the file. Enough for a command whose columns a saved model has settled."""

    vectors: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A vector for each row: .npy, a sparse .npz, or a table."
        ),
    ] = None
    header: Annotated[
        int | None,
        typer.Option(metavar="ROW", min=0, help="The row of column names, from 1; 0 for none."),
    ] = None
    separator: Annotated[
        str | None, typer.Option(metavar="CHARACTER", help="Between cells; also 'tab' or 'space'.")
    ] = None
    decimal: Annotated[
        str | None, typer.Option(metavar="point|comma", help="The decimal mark.")
    ] = None
    dates: Annotated[Dates | None, typer.Option(help="How to read 01/02/2024.")] = None
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")
    ] = None
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")] = None
    missing: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT",
            help="Marks a missing cell, in place of NA and ?; '' for no word. Repeatable.",
        ),
    ] = None
    all_rows: Annotated[
        bool, typer.Option("--all-rows", help="Keep rows that look like units, totals or notes.")
    ] = False
    match_case: Annotated[
        bool, typer.Option("--match-case", help="Treat 'Red' and 'red' as two values.")
    ] = False
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let the output replace the input file.")
    ] = False

    @property
    def date_order(self) -> "DateOrder | None":
        """The value of --dates, as the library takes it."""
        return cast("DateOrder | None", self.dates and self.dates.value)

    def check_output(self, output: Path | None, *inputs: Path) -> None:
        """Refuse an output that cannot be written or, without --overwrite, that is an input."""
        from graphfit.core.files import check_output

        if output is not None:
            check_output(output, *inputs, overwrite=self.overwrite)
            check_output(output, self.vectors)

    def read(self, path: Path, output: Path | None = None) -> "Table":
        """Read a table as these options say, and refuse an `output` that could not take it."""
        from graphfit.io.tables import check_table_output, read_table, with_vectors

        if output is not None:
            self.check_output(output, path)
            check_table_output(output)
        table = read_table(path, self._read_options())
        if self.vectors is not None:
            table = with_vectors(table, self.vectors)
        if output is not None:
            table = replace(table, notes=(*table.notes, *check_table_output(output, table)))
        return table

    def _read_options(self) -> "ReadOptions":
        from graphfit.io.tables import ReadOptions

        separator = self.separator and _SEPARATOR_NAMES.get(self.separator, self.separator)
        if separator and (len(separator.encode()) > 1 or separator in '"\r\n'):
            raise ValueError(f"--separator must be one character such as ';', not {separator!r}.")
        if self.decimal is not None and self.decimal not in _DECIMAL_NAMES:
            raise ValueError(f"--decimal must be point or comma, not {self.decimal!r}.")
        return ReadOptions(
            separator=separator,
            decimal=cast(Any, _DECIMAL_NAMES.get(self.decimal or "")),
            dates=self.date_order,
            encoding=self.encoding,
            sheet=self.sheet,
            header=self.header,
            missing=self.missing or None,
            all_rows=self.all_rows,
            match_case=self.match_case,
        )

    def features(self, table: "Table", preparation: "Preparation") -> "Floats":
        """The unscaled features of a table, under a preparation fitted to it or to another."""
        number_rows(table.frame.index)
        return preparation.apply(table.frame_for(preparation), dates=self.date_order)


@dataclass(frozen=True)
class TableOptions(FileOptions):
    """How to read the file and what to do with its columns."""

    ignore: Annotated[list[str] | None, _column_option("--ignore", "Leave a column out.")] = None
    numeric: Annotated[
        list[str] | None,
        _column_option("--numeric", "Use a column as numbers; words in it count as missing."),
    ] = None
    categorical: Annotated[
        list[str] | None, _column_option("--categorical", "Use a column as categories.")
    ] = None
    text: Annotated[list[str] | None, _column_option("--text", "Use a column as free text.")] = None
    text_model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Encodes text: a Hugging Face name, a folder, or tfidf."),
    ] = None

    def _read_options(self) -> "ReadOptions":
        choices = {"numeric": self.numeric, "categorical": self.categorical, "text": self.text}
        given: dict[str, Any] = {choice: names or () for choice, names in choices.items()}
        return replace(super()._read_options(), **given)

    def prepare(self, table: "Table", leave_out: Collection[str] = ()) -> "Preparation":
        """Decide how each column becomes features. `leave_out` adds to --ignore, for a target."""
        ignore = [*(self.ignore or ()), *leave_out]
        return table.fit_preparation(ignore=ignore, text_model=self.text_model)


def with_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `options` parameter, a TableOptions or a FileOptions, as its flags."""
    own = dict(inspect.signature(command, eval_str=True).parameters)
    group = own.pop("options").annotation
    flags = inspect.signature(group).parameters
    # The flags for columns come first, since they are the ones that most runs need.
    shared = sorted(flags.values(), key=lambda flag: hasattr(FileOptions, flag.name))
    parameters = [*own.values(), *(flag.replace(kind=flag.KEYWORD_ONLY) for flag in shared)]

    @wraps(command)
    def run(**arguments: Any) -> None:
        options = group(**{name: arguments.pop(name) for name in flags})
        command(**arguments, options=options)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def table_summary(table: "Table", preparation: "Preparation", as_json: bool) -> dict[str, Any]:
    """What was assumed in reading a table and done to each column, for `print_summary`."""
    return {
        "reading": list(table.notes),
        "columns": preparation.describe(brief=not as_json),
        "features": len(preparation.feature_names),
    }
