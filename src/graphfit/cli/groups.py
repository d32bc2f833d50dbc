"""The commands cluster and embed."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from graphfit.cli.fit_options import FitOptions
from graphfit.cli.output import JsonOption, graph_summary, print_summary
from graphfit.cli.plot_option import PlotOption, check_plot
from graphfit.cli.table_options import (
    TableArgument,
    table_summary,
    with_table_options,
)
from graphfit.cli.table_output import OutputOption, check_output, draw, write

if TYPE_CHECKING:
    from graphfit.io.tables import Table

commands = typer.Typer()


@commands.command()
@with_table_options
def cluster(
    file: TableArgument,
    output: OutputOption = None,
    clusters: Annotated[
        int | None, typer.Option("--clusters", "-n", help="How many; by default it is suggested.")
    ] = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
    *,
    options: FitOptions,
) -> None:
    """Add a column that groups similar rows."""
    import numpy as np

    from graphfit.learn import GraphClustering

    estimator = GraphClustering(clusters)
    table, summary = _fit_table(estimator, file, output, plot, options, as_json)
    sizes = np.bincount(estimator.labels_).tolist()
    summary["clusters"] = len(sizes)
    summary["sizes"] = sizes if as_json else ", ".join(map(str, sizes))
    summary |= write(table, output, {"cluster": estimator.labels_})
    print_summary(summary | draw(plot, estimator.graph_, table, estimator.labels_), as_json)


@commands.command()
@with_table_options
def embed(
    file: TableArgument,
    output: OutputOption = None,
    dimensions: Annotated[int, typer.Option("--dimensions", "-d", help="How many.")] = 2,
    method: Annotated[
        Literal["eigenmap", "diffusion", "lle"], typer.Option(help="The kind of embedding.")
    ] = "eigenmap",
    plot: PlotOption = None,
    as_json: JsonOption = False,
    *,
    options: FitOptions,
) -> None:
    """Add a few coordinates that keep similar rows close."""
    from graphfit.learn import GraphEmbedding

    estimator = GraphEmbedding(dimensions, method=method)
    table, summary = _fit_table(estimator, file, output, plot, options, as_json)
    summary |= {"method": method, "eigenvalues": estimator.eigenvalues_.tolist()}
    columns = estimator.embedding_.round(8).T
    added = {f"embedding_{number}": values for number, values in enumerate(columns, 1)}
    summary |= write(table, output, added)
    positions = estimator.embedding_[:, :2] if dimensions > 1 else "auto"
    print_summary(summary | draw(plot, estimator.graph_, table, None, positions=positions), as_json)


def _fit_table(
    estimator: Any,
    file: Path,
    output: Path | None,
    plot: Path | None,
    options: FitOptions,
    as_json: bool,
) -> tuple["Table", dict[str, Any]]:
    from graphfit.learn.estimators.base import estimator_parameters

    check_plot(plot)
    check_output(options, output, file)
    table = options.read(file)
    preparation = options.prepare(table)
    with options.running() as spec:
        estimator.set_params(**estimator_parameters(spec)).fit(options.features(table, preparation))
    return table, table_summary(table, preparation, as_json) | graph_summary(estimator.graph_)
