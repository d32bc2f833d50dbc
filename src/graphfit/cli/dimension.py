"""``graphfit dimension``: how many dimensions the rows of a table fill."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from graphfit.cli.output import JsonOption, print_summary
from graphfit.cli.table_options import (
    TableArgument,
    TableOptions,
    table_summary,
    with_table_options,
)

commands = typer.Typer()


@commands.command()
@with_table_options
def dimension(
    file: TableArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Save the estimate as .json or .csv."),
    ] = None,
    scale: Annotated[
        Literal["auto", "standard", "none"],
        typer.Option(help="auto gives columns unit variance unless they share a unit."),
    ] = "auto",
    metric: Annotated[
        Literal["euclidean", "cosine"], typer.Option(help="cosine compares directions only.")
    ] = "euclidean",
    jobs: Annotated[int | None, typer.Option(help="Threads; by default one a core.")] = None,
    as_json: JsonOption = False,
    *,
    options: TableOptions,
) -> None:
    """Estimate how many dimensions the rows of a table fill."""
    from graphfit.analysis.dimension import intrinsic_dimension

    if output is not None and output.suffix.lower() not in (".json", ".csv"):
        raise ValueError(f"Cannot write the estimate to {output}. End its name with .json or .csv.")
    options.check_output(output, file)
    table = options.read(file)
    preparation = options.prepare(table)
    features = options.features(table, preparation)
    found = intrinsic_dimension(features, scale=scale, metric=metric, n_jobs=jobs)
    low, high = (round(end, 2) for end in found.interval)
    estimate = {
        "rows": len(features),
        "rows_used": found.n_rows,
        "average_degree": round(found.average_degree, 2),
        "sample_size": found.sample_size,
        "dimension": round(found.dimension, 2),
    }
    summary = table_summary(table, preparation, as_json) | estimate
    summary["interval"] = [low, high] if as_json else f"{low:g} to {high:g}"
    if found.caution:
        summary["caution"] = f"may be {found.caution}"
    if output is not None:
        _save(estimate, low, high, output)
        summary["output"] = str(output)
    print_summary(summary, as_json)


def _save(estimate: dict[str, float], low: float, high: float, path: Path) -> None:
    from graphfit.core.files import atomic_write

    if path.suffix.lower() == ".json":
        text = json.dumps(estimate | {"interval": [low, high]})
    else:
        cells = estimate | {"interval_low": low, "interval_high": high}
        text = f"{','.join(cells)}\n{','.join(map(str, cells.values()))}"
    with atomic_write(path) as file:
        file.write(f"{text}\n".encode())
