"""The command fill."""

import math
import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphfit.cli.output import JsonOption, print_summary
from graphfit.cli.table_options import (
    TableArgument,
    TableOptions,
    table_summary,
    with_table_options,
)
from graphfit.cli.table_output import OutputOption, write

if TYPE_CHECKING:
    from graphfit.prepare.columns import Column

commands = typer.Typer()
# How the other commands stand in for a gap, which this one does not do.
_STAND_IN = re.compile(r"; [\d,]+ missing cells? filled with [^;]*")


@commands.command()
@with_table_options
def fill(
    file: TableArgument,
    output: OutputOption = None,
    jobs: Annotated[int | None, typer.Option(help="Threads; by default one a core.")] = None,
    as_json: JsonOption = False,
    *,
    options: TableOptions,
) -> None:
    """Fill the empty cells of every column, numbers and categories."""
    from rich.console import Console

    from graphfit.learn.imputing.tables import fill_table

    table = options.read(file, output)
    preparation = options.prepare(table)
    with Console(stderr=True).status("Filling"):
        found = fill_table(table, preparation, jobs)
    errors: dict[str, Any] = {n: None if math.isnan(e) else e for n, e in found.errors.items()}
    summary: dict[str, Any]
    if as_json:
        summary = {"filled": found.n_filled, "estimated_error": errors, "not_filled": found.n_left}
    else:
        lines = {n: _line(preparation.column(n), k, errors[n]) for n, k in found.n_filled.items()}
        left = {name: f"{count:,} empty" for name, count in found.n_left.items()}
        summary = {"filled": lines or ["nothing: no column has gaps to fill"], "not_filled": left}
    reading = table_summary(table, preparation, as_json)
    reading["columns"] = {n: _STAND_IN.sub("", text) for n, text in reading["columns"].items()}
    print_summary(summary | write(table, output, **found.changes) | reading, as_json)


def _line(column: "Column", count: int, error: float | None) -> str:
    from graphfit.cli.label_summary import describe_miss
    from graphfit.prepare.text import counted

    cells = counted(count, "cell")
    if error is None:
        return f"{cells}, with too few known ones to estimate the error"
    if column.kind == "category":
        return f"{cells}, of which about {error:.0%} are wrong"
    return f"{cells}, off by about {describe_miss(error, column.kind, column.format.unit)}"
