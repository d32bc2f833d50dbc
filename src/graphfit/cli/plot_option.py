"""The ``--plot`` option that the commands share.

A command declares ``plot: PlotOption = None``, calls `check_plot` before its work, and ends with
`save_plot`. Both do nothing without the option.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

    from graphfit.io.tables import Table

PlotOption = Annotated[
    Path | None,
    typer.Option("--plot", metavar="FILE", help="Draw the graph: .png, .svg, .pdf or .html."),
]
ColorOption = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Colour by a column, and do not fit to it.")
]


def color_column(table: "Table", name: str) -> "pd.Series":
    """The column that --color names, as floats for a colour scale if it holds numbers."""
    name = table.find(name)
    cells, format = table.frame[name], table.formats[name]
    return (
        format.parse(cells).astype(float) if format.kind == "number" else cells.astype("category")
    )


def check_plot(path: Path | None, *, page: bool = True) -> None:
    """Refuse a picture that cannot be written, or for which the extra is not installed."""
    if path is None:
        return
    try:
        from graphfit.plotting.files import check_picture_output
    except ImportError as error:
        raise ValueError(str(error)) from error
    check_picture_output(path, page=page)


def save_plot(path: Path | None, A: Any, labels: Any = None, **options: Any) -> None:
    """Call `graphfit.plotting.save_picture`, with any of its options."""
    if path is not None:
        from graphfit.plotting import save_picture

        save_picture(A, path, labels, **options)
