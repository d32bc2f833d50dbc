"""The commands that learn without labels: cluster, embed and outliers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from graphfit.cli.fit_options import FitOptions
from graphfit.cli.output import JsonOption, graph_summary, print_summary
from graphfit.cli.plot_option import ColorOption, PlotOption, check_plot, color_column
from graphfit.cli.table_options import TableArgument, table_summary, with_table_options
from graphfit.cli.table_output import OutputOption, draw, write

if TYPE_CHECKING:
    import pandas as pd

    from graphfit.io.tables import Table
    from graphfit.learn.describing.readable import ReadableTable

commands = typer.Typer()

_LISTED_CLUSTERS = 30
_LISTED_OUTLIERS = 10
_PREVIEW_CELLS = 6
_PREVIEW_LENGTH = 110


@commands.command()
@with_table_options
def cluster(
    file: TableArgument,
    output: OutputOption = None,
    clusters: Annotated[
        int | None, typer.Option("--clusters", "-n", help="How many; by default it is chosen.")
    ] = None,
    resolution: Annotated[
        float | None, typer.Option(help="Instead of a count: higher for finer clusters.")
    ] = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
    *,
    options: FitOptions,
) -> None:
    """Add a column that groups similar rows, and describe each group."""
    from graphfit.learn import GraphClustering
    from graphfit.learn.describing.profiles import named_labels

    model = GraphClustering(clusters, resolution=resolution)
    table, readable, summary = _fit_table(model, file, output, plot, options, as_json)
    groups = model.describe(readable)
    summary |= {
        "clusters": model.n_clusters_,
        "resolution": float(f"{model.resolution_:.2g}"),
        "stability": round(model.stability_, 2),
    }
    if as_json:
        summary["next_counts"], summary["sizes"] = model.next_counts_, groups["size"].tolist()
        summary["groups"] = groups.reset_index().to_dict("records")
    else:
        summary["next_counts"] = ", ".join(map(str, model.next_counts_)) or "none"
        summary |= _cluster_lines(groups, table)
    summary |= write(table, output, {"cluster": model.labels_})
    summary |= draw(plot, model.graph_, table, named_labels(groups, model.labels_))
    print_summary(summary, as_json)


def _cluster_lines(groups: "pd.DataFrame", table: "Table") -> dict[str, Any]:
    lines: dict[str, Any] = {}
    for number, size, row, _, traits in groups[:_LISTED_CLUSTERS].itertuples():
        cells = table.frame.loc[[row]].iloc[:, :_PREVIEW_CELLS].astype(object).iloc[0].dropna()
        typical = f"{size:,} of the rows, such as row {row}: {', '.join(map(str, cells))}"
        if len(typical) > _PREVIEW_LENGTH:
            typical = f"{typical[: _PREVIEW_LENGTH - 3]}..."
        lines[f"cluster {number}"] = [typical, *traits]
    if len(groups) > _LISTED_CLUSTERS:
        lines["more"] = f"--json describes the other {len(groups) - _LISTED_CLUSTERS} clusters too"
    return lines


@commands.command()
@with_table_options
def embed(
    file: TableArgument,
    output: OutputOption = None,
    dimensions: Annotated[int, typer.Option("--dimensions", "-d", help="How many.")] = 2,
    method: Annotated[
        Literal["map", "eigenmap", "diffusion", "lle"],
        typer.Option(help="A map, in up to 3 dimensions, or a spectral embedding."),
    ] = "map",
    color: ColorOption = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
    *,
    options: FitOptions,
) -> None:
    """Add a few coordinates that keep similar rows close."""
    from graphfit.learn import GraphEmbedding

    if color and not plot:
        raise ValueError("--color colours a picture. Add --plot FILE, or use --ignore.")
    model = GraphEmbedding(dimensions, method=method)
    table, _, summary = _fit_table(model, file, output, plot, options, as_json, color)
    summary["method"] = model.method_
    if model.eigenvalues_ is not None:
        summary["eigenvalues"] = model.eigenvalues_.tolist()
    columns = model.embedding_.round(8).T
    added = {f"embedding_{number}": values for number, values in enumerate(columns, 1)}
    summary |= write(table, output, added)
    positions = model.embedding_[:, :2] if dimensions > 1 else "auto"
    labels = color_column(table, color) if color else None
    print_summary(summary | draw(plot, model.graph_, table, labels, positions=positions), as_json)


@commands.command()
@with_table_options
def outliers(
    file: TableArgument,
    output: OutputOption = None,
    contamination: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Of the rows to flag; by default the scores decide."),
    ] = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
    *,
    options: FitOptions,
) -> None:
    """Find the rows that do not fit, and the columns in which they differ."""
    import pandas as pd

    from graphfit.learn import GraphOutliers

    model = GraphOutliers("auto" if contamination is None else contamination)
    table, _, summary = _fit_table(model, file, output, plot, options, as_json)
    scores, is_outlier, found = model.outlier_scores_.round(3), model.labels_ < 0, model.outliers_
    summary["outliers"] = len(found)
    worst = found[:_LISTED_OUTLIERS].round({"score": 1})
    if as_json:
        summary["worst"] = worst.reset_index(names="row").to_dict("records")
    else:
        for row, score, differences in worst.itertuples():
            summary[f"row {row}"] = f"score {score:g}: {differences}"
    added = {
        "outlier_score": scores,
        "outlier": is_outlier * 1,
        "outlier_differences": found["differences"].reindex(table.frame.index).to_numpy(),
    }
    summary |= write(table, output, added)
    labels = pd.Series(scores, name="outlier score")
    print_summary(summary | draw(plot, model.graph_, table, labels), as_json)


def _fit_table(
    model: Any,
    file: Path,
    output: Path | None,
    plot: Path | None,
    options: FitOptions,
    as_json: bool,
    left_out: str | None = None,
) -> tuple["Table", "ReadableTable", dict[str, Any]]:
    from graphfit.learn.describing.readable import ReadableTable
    from graphfit.learn.estimators.base import estimator_parameters

    check_plot(plot)
    table = options.read(file, output)
    preparation = options.prepare(table, [left_out] if left_out else [])
    features = options.features(table, preparation)
    readable = ReadableTable.of(table.frame, features, preparation)
    with options.running() as spec:
        model.set_params(**estimator_parameters(spec)).fit(readable)
    summary = table_summary(table, preparation, as_json) | graph_summary(model.graph_)
    return table, readable, summary
