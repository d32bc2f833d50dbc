"""What the commands that write a table share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphfit.cli.plot_option import save_plot
from graphfit.cli.table_options import FileOptions

if TYPE_CHECKING:
    from graphfit.io.tables import Table

OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write the table here, with the answers."),
]


def check_output(options: FileOptions, output: Path | None, *inputs: Path) -> None:
    """Refuse a table that cannot be written, or that would replace one of the `inputs`."""
    from graphfit.io.tables import check_table_output

    options.check_output(output, *inputs)
    if output is not None:
        check_table_output(output)


def draw(
    plot: Path | None, graph: Any, table: "Table", labels: Any, **options: Any
) -> dict[str, Any]:
    """Draw the graph if a picture is wanted, and return the summary's line about it."""
    save_plot(plot, graph, labels, rows=table.frame, title=table.path.name, **options)
    return {} if plot is None else {"plot": str(plot)}


def write(
    table: "Table", output: Path | None, add: dict[str, Any] | None = None, **changes: Any
) -> dict[str, Any]:
    """Call `write_table` if an output is wanted, and return the summary's lines about it."""
    from graphfit.io.tables import write_table

    if output is None:
        return {"note": "no table was written: pass -o FILE"}
    return {"added": write_table(table, output, add=add, **changes), "output": str(output)}
