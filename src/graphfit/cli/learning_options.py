"""The options of the commands that learn on a table's graph."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from graphfit.cli.table_options import FileOptions, TableOptions

OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write the table here, with the answers."),
]


_Graph = Literal["soft", "hard", "knn", "epsilon"]
_Scale = Literal["auto", "standard", "none"]
_Metric = Literal["euclidean", "cosine"]


@dataclass(frozen=True)
class LearningOptions(TableOptions):
    """How to read a table, and which graph to fit to it."""

    graph: Annotated[_Graph, typer.Option(help="The graph to learn on.")] = "soft"
    scale: Annotated[_Scale, typer.Option(help="How to scale the columns.")] = "auto"
    metric: Annotated[_Metric, typer.Option(help="How to compare rows.")] = "euclidean"
    alpha: Annotated[float, typer.Option(help="The softness of the soft graph.")] = 0.1
    neighbors: Annotated[int, typer.Option(help="The k of the knn graph.")] = 10
    radius: Annotated[float | None, typer.Option(help="The epsilon graph's longest edge.")] = None
    sigma: Annotated[float | None, typer.Option(help="The width of Gaussian weights.")] = None
    merge: Annotated[
        float, typer.Option(help="Merge rows this close, relative to their 10th neighbours.")
    ] = 0.1
    jobs: Annotated[int | None, typer.Option(help="Threads to use; by default all.")] = None

    def estimator_settings(self) -> dict[str, Any]:
        """The arguments that every estimator takes."""
        names = ("graph", "scale", "metric", "alpha", "radius", "sigma", "merge")
        renamed = {"n_neighbors": self.neighbors, "n_jobs": self.jobs}
        return {name: getattr(self, name) for name in names} | renamed


def check_table_target(options: FileOptions, output: Path | None, *inputs: Path) -> None:
    """Refuse an output table that cannot be written, before the work is done."""
    from graphfit.io.tables import check_table_output

    options.check_output(output, *inputs)
    if output is not None:
        check_table_output(output)
