"""``graphfit fit``: from a table to a graph."""

import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from graphfit.cli.output import JsonOption, graph_summary, print_summary, progress_display
from graphfit.cli.plot_option import PlotOption, check_plot, save_plot
from graphfit.cli.table_options import (
    TableArgument,
    TableOptions,
    table_summary,
    with_table_options,
)

if TYPE_CHECKING:
    from graphfit.core.graph import Graph
    from graphfit.fitting.progress import Progress
    from graphfit.io.tables import Table
    from graphfit.prepare.preparation import Preparation

commands = typer.Typer()

_CONNECT_SECONDS = 10
# The options that only some models take.
_SOLVER_OPTIONS = (
    "lift",
    "radius",
    "sigma",
    "tol",
    "time_limit",
    "certify",
    "checkpoint",
    "start",
    "scheduler",
)
_MODEL_OPTIONS = {
    "soft": ("alpha", *_SOLVER_OPTIONS),
    "hard": _SOLVER_OPTIONS,
    "nondegree": _SOLVER_OPTIONS,
    "knn": ("neighbors", "weights", "sigma"),
    "epsilon": ("radius", "weights", "sigma"),
}


@dataclass(frozen=True)
class FitOptions(TableOptions):
    """How to read a table and which graph to build on it."""

    model: Annotated[
        Literal["soft", "hard", "nondegree", "knn", "epsilon"],
        typer.Option(help="An optimal graph (soft, hard, nondegree) or a baseline."),
    ] = "soft"
    scale: Annotated[
        Literal["auto", "standard", "none"],
        typer.Option(
            help="auto gives columns unit variance unless they share a unit, like pixels."
        ),
    ] = "auto"
    metric: Annotated[
        Literal["euclidean", "cosine"], typer.Option(help="cosine compares directions only.")
    ] = "euclidean"
    merge: Annotated[
        float,
        typer.Option(help="Tie rows closer than this share of the distance to a 10th neighbour."),
    ] = 0.1
    alpha: Annotated[
        float | None, typer.Option(help="soft: how far degrees may fall below 1; 0.1 by default.")
    ] = None
    lift: Annotated[
        Literal["plane", "sphere", "centered-sphere", "gaussian"] | None,
        typer.Option(help="Transform the points first. nondegree needs one to be of use."),
    ] = None
    tol: Annotated[float | None, typer.Option(help="The gap to prove; 1e-4 by default.")] = None
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Then return the best graph so far."),
    ] = None
    certify: Annotated[
        bool | None,
        typer.Option("--proof/--no-proof", help="--no-proof is faster on large tables."),
    ] = None
    checkpoint: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save progress here, and resume from it if it exists."),
    ] = None
    start: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Start from a saved graph of these rows, or the first of them."
        ),
    ] = None
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Scan on this Dask scheduler's cluster.")
    ] = None
    neighbors: Annotated[
        int | None, typer.Option("--neighbors", "-k", help="knn: how many; 10 by default.")
    ] = None
    radius: Annotated[
        float | None,
        typer.Option(help="epsilon: the longest edge, after scaling. Or the size of a lift."),
    ] = None
    weights: Annotated[
        Literal["unweighted", "gaussian"] | None,
        typer.Option(help="knn, epsilon: unweighted by default."),
    ] = None
    sigma: Annotated[
        float | None, typer.Option(help="The width of gaussian weights, or of the gaussian lift.")
    ] = None
    jobs: Annotated[int | None, typer.Option(help="Threads; by default one a core.")] = None

    def __post_init__(self) -> None:
        for names in _MODEL_OPTIONS.values():
            for name in names:
                if getattr(self, name) is not None and name not in _MODEL_OPTIONS[self.model]:
                    flag = "no-proof" if name == "certify" else name.replace("_", "-")
                    raise ValueError(
                        f"--{flag} does not apply to --model {self.model}. "
                        "Leave it out, or choose another model."
                    )
        if self.model == "epsilon" and self.radius is None:
            raise ValueError("--model epsilon needs --radius, the longest edge after scaling.")
        if self.sigma is not None and "gaussian" not in (self.weights, self.lift):
            raise ValueError("--sigma needs --weights gaussian or --lift gaussian.")

    def fit(self, table: "Table", preparation: "Preparation") -> tuple["Graph", list["Progress"]]:
        """The graph of a table, and the solver's reports on the way to it."""
        from graphfit.core.graph import load_graph
        from graphfit.fitting.baselines import epsilon_graph, knn_graph
        from graphfit.fitting.models import fit_graph

        X = self.features(table, preparation)
        given = {name: getattr(self, name) for name in _MODEL_OPTIONS[self.model]}
        settings: dict[str, Any] = {name: v for name, v in given.items() if v is not None}
        settings.update(metric=self.metric, scale=self.scale, merge=self.merge, n_jobs=self.jobs)
        history: list[Progress] = []
        if self.start is not None:
            settings["start"] = load_graph(self.start)
        with _connect(settings.pop("scheduler", None)) as client, progress_display() as show:

            def report(progress: "Progress") -> None:
                history.append(progress)
                show(progress)

            if self.model == "knn":
                graph = knn_graph(X, settings.pop("neighbors", 10), **settings)
            elif self.model == "epsilon":
                graph = epsilon_graph(X, **settings)
            else:
                graph = fit_graph(X, self.model, client=client, progress=report, **settings)
        return replace(graph, columns=preparation.feature_names), history


def _connect(scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("--scheduler needs Dask. Install it: pip install distributed") from error
    return Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)


@commands.command()
@with_table_options
def fit(
    file: TableArgument,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Save the graph: .npz keeps everything; also .mtx, .gml, .csv, .tsv or .edges.",
        ),
    ] = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
    *,
    options: FitOptions,
) -> None:
    """Fit a graph to the rows of a table, and prove how close to optimal it is."""
    from graphfit.io.graph_files import check_graph_output, write_graph

    if output is not None:
        check_graph_output(output)
    options.check_output(output, file)
    check_plot(plot)
    table = options.read(file)
    preparation = options.prepare(table)
    start = time.perf_counter()
    graph, _ = options.fit(table, preparation)
    seconds = round(time.perf_counter() - start, 2)
    if output is not None:
        write_graph(graph, output)
    save_plot(plot, graph, rows=table.frame, title=f"{file.name}: {graph.model} graph")
    summary = table_summary(table, preparation, as_json)
    summary["scale"] = "none" if graph.scaling is None else "standard"
    summary |= graph_summary(graph) | {"seconds": seconds}
    summary |= {key: str(path) for key, path in (("output", output), ("plot", plot)) if path}
    print_summary(summary, as_json)
