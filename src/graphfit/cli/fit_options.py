"""The flags that say which graph to build on a table."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from graphfit.cli.output import progress_display
from graphfit.cli.table_options import (
    TableOptions,
)

if TYPE_CHECKING:
    from graphfit.core.graph import Graph
    from graphfit.fitting.progress import Progress
    from graphfit.fitting.spec import GraphSpec
    from graphfit.io.tables import Table
    from graphfit.prepare.preparation import Preparation


_CONNECT_SECONDS = 10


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
        typer.Option(help="Tie two rows closer than this share of their distance to any other."),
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
        self._spec()  # refuses flags that clash before any file is read

    def _spec(self) -> "GraphSpec":
        from graphfit.core.graph import load_graph
        from graphfit.fitting.spec import GraphSpec

        return GraphSpec(
            self.model,
            self.metric,
            self.scale,
            self.merge,
            alpha=self.alpha,
            lift=self.lift,
            radius=self.radius,
            sigma=self.sigma,
            n_neighbors=self.neighbors,
            weights=self.weights,
            tol=self.tol,
            certify=self.certify is not False,
            start=None if self.start is None else load_graph(self.start),
            checkpoint=self.checkpoint,
            time_limit=self.time_limit,
            n_jobs=self.jobs,
            client=self.scheduler,
        )

    @contextmanager
    def running(self, history: "list[Progress] | None" = None) -> Iterator["GraphSpec"]:
        """The graph that the flags ask for, with its cluster connected and a line of progress."""
        with _connect(self.scheduler) as client, progress_display() as show:

            def report(progress: "Progress") -> None:
                show(progress)
                if history is not None:
                    history.append(progress)

            yield replace(self._spec(), client=client, progress=report)

    def fit(self, table: "Table", preparation: "Preparation") -> tuple["Graph", list["Progress"]]:
        """The graph of a table, and the solver's reports on the way to it."""
        from graphfit.core.checks import check_rows
        from graphfit.core.space import to_points
        from graphfit.prepare.scaling import fit_scaling

        history: list[Progress] = []
        rows, centre = check_rows(self.features(table, preparation)), self.metric == "euclidean"
        scaling = fit_scaling(rows, self.scale, centre=centre, vectors=preparation.vectors)
        with self.running(history) as spec:
            graph = replace(spec, scale="none").build(to_points(rows, scaling, "euclidean"))
        return replace(graph, scaling=scaling, columns=preparation.feature_names), history


def _connect(scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("--scheduler needs Dask. Install it: pip install distributed") from error
    return Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
