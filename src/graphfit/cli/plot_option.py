"""The ``--plot`` option that the commands share.

A command declares ``plot: PlotOption = None``, calls `check_plot` before its work, and ends with
`save_plot`. Both do nothing without the option.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

PlotOption = Annotated[
    Path | None,
    typer.Option("--plot", metavar="FILE", help="Draw the graph: .png, .svg, .pdf or .html."),
]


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
    """Call `graphfit.plotting.save_picture`, with its `positions`, `rows` and `title`."""
    if path is not None:
        from graphfit.plotting import save_picture

        save_picture(A, path, labels, **options)
