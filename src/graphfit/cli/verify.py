"""``graphfit verify``: checking a saved graph's proof."""

from pathlib import Path
from typing import Annotated, Any

import typer

from graphfit.cli.output import JsonOption, print_summary

commands = typer.Typer()


@commands.command()
def verify(
    file: Annotated[Path, typer.Argument(metavar="GRAPH", help="A fitted graph, saved as .npz.")],
    as_json: JsonOption = False,
) -> None:
    """Check a saved graph's proof, without the solver. The exit status is 1 if it fails."""
    from graphfit.core.graph import load_graph
    from graphfit.fitting import verification

    result = verification.verify(load_graph(file))
    verdict = "no"
    if result:
        verdict = "yes, the graph is feasible and " + (
            f"its objective is within {100 * max(result.gap, 0):.2g}% of the optimum"
            if result.lower_bound
            else "has the stated objective; it states no bound above 0"
        )
    summary: dict[str, Any] = {
        "verified": bool(result) if as_json else verdict,
        "faults": list(result.faults),
        "objective": result.objective,
        "lower_bound": result.lower_bound,
        "gap": result.gap,
    }
    print_summary(summary, as_json)
    raise typer.Exit(0 if result else 1)
