"""What the commands print: a summary on standard output, and progress on a terminal."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from graphfit.core.graph import Graph
    from graphfit.fitting.progress import Progress

JsonOption = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]


def print_summary(summary: Mapping[str, Any], as_json: bool) -> None:
    """Print one line a fact, or one JSON object. A list or a mapping gets one line an item."""
    if as_json:
        print(json.dumps(summary, allow_nan=False))
        return
    width = max(map(len, summary))
    for key, value in summary.items():
        if isinstance(value, Mapping):
            lines = [f"{_as_text(name)}: {_as_text(item)}" for name, item in value.items()]
        else:
            lines = [_as_text(item) for item in (value if isinstance(value, list) else [value])]
        for number, line in enumerate(lines):
            print(f"{'' if number else _as_text(key).replace('_', ' '):{width}}  {line}")


def _as_text(value: object) -> str:
    text = f"{value:.7g}" if isinstance(value, float) else str(value)
    # Names from a user's file must not be able to steer the terminal.
    text = text if text.isprintable() else repr(text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def graph_summary(graph: Graph) -> dict[str, Any]:
    """The facts that the commands report about a graph built on a table."""
    summary: dict[str, Any] = {
        "model": graph.model,
        "rows": graph.n_vertices,
        "duplicates": graph.n_copies - graph.n_near_twins,
        "near_twins": graph.n_near_twins,
        "edges": graph.n_edges,
        "average_degree": round(graph.average_degree, 2),
        "components": graph.n_components,
    }
    if graph.certificate is not None:
        summary |= {
            "objective": graph.certificate.objective,
            "lower_bound": graph.certificate.lower_bound,
            "gap": graph.certificate.gap,
            "status": graph.certificate.status,
        }
    return summary


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    """A `progress` callback that keeps one live line on standard error, if that is a terminal."""
    from rich.console import Console

    with Console(stderr=True).status("Finding neighbours") as status:
        yield lambda progress: status.update(
            f"Fitting: {progress.sweeps} sweeps, {progress.scans} scans, "
            f"gap {progress.gap:.1e}, {progress.seconds:.0f} s"
        )
