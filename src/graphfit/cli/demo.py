"""The demo command, which needs no file and no download."""

from pathlib import Path
from typing import Annotated, Any

import typer

from graphfit.cli.output import JsonOption, graph_summary, print_summary

commands = typer.Typer()
# The best of these, chosen with the hidden labels, is the figure shown for LabelSpreading.
_SPREADING_ALPHAS = (0.2, 0.8, 0.99)


@commands.command()
def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save the graph (.npz).")
    ] = None,
    labels: Annotated[int, typer.Option(min=1, max=100, help="Labels to keep of each digit.")] = 3,
    as_json: JsonOption = False,
) -> None:
    """Fit a graph to 1,797 handwritten digits, hide most labels, and recover them."""
    import numpy as np
    from sklearn.datasets import load_digits
    from sklearn.semi_supervised import LabelSpreading

    from graphfit.core.files import check_writable
    from graphfit.learn import GraphClassifier

    if output is not None:
        check_writable(output)
    pixels, digits = load_digits(return_X_y=True)
    generator = np.random.default_rng(0)
    kept = [generator.choice(np.flatnonzero(digits == d), labels, replace=False) for d in range(10)]
    is_hidden = ~np.isin(np.arange(len(digits)), kept)

    def accuracy(learner: Any) -> float:
        learner.fit(pixels, np.where(is_hidden, -1, digits))
        return float(np.mean(learner.transduction_[is_hidden] == digits[is_hidden]))

    classifier = GraphClassifier()
    spreaders = [
        LabelSpreading(kernel="knn", n_neighbors=10, alpha=alpha, max_iter=2000)
        for alpha in _SPREADING_ALPHAS
    ]
    scores = {"graphfit": accuracy(classifier), "LabelSpreading": max(map(accuracy, spreaders))}
    summary = {
        "data": "scikit-learn's handwritten digits, 8 x 8 pixels",
        **graph_summary(classifier.graph_),
        "labels_kept": int((~is_hidden).sum()),
        "labels_hidden": int(is_hidden.sum()),
        "accuracy": scores if as_json else {name: f"{score:.1%}" for name, score in scores.items()},
    }
    if output is not None:
        classifier.graph_.save(output)
        summary["output"] = str(output)
    if not as_json:
        summary["next"] = "graphfit label your.csv --target COLUMN -o labelled.csv"
    print_summary(summary, as_json)
