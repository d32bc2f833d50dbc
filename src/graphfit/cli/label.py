"""The commands label and predict."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from graphfit.cli.fit_options import FitOptions
from graphfit.cli.output import JsonOption, graph_summary, print_summary
from graphfit.cli.plot_option import PlotOption, check_plot
from graphfit.cli.table_options import (
    FileOptions,
    TableArgument,
    table_summary,
    with_table_options,
)
from graphfit.cli.table_output import OutputOption, check_output, draw, write

if TYPE_CHECKING:
    from graphfit.core.arrays import Floats
    from graphfit.io.tables import Table
    from graphfit.learn import GraphClassifier, GraphRegressor
    from graphfit.learn.columns import Answers

commands = typer.Typer()
_ROWS_TO_SUGGEST = 5
_WEIGHTS_SHOWN = 20


@commands.command()
@with_table_options
def label(
    file: TableArgument,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to fill in.")],
    output: OutputOption = None,
    task: Annotated[
        Literal["auto", "classification", "regression"],
        typer.Option(help="By default as the column calls for."),
    ] = "auto",
    method: Annotated[
        Literal["auto", "harmonic", "poisson", "gp", "label-dimension"],
        typer.Option(help="How labels spread."),
    ] = "auto",
    feature_weights: Annotated[
        Literal["auto", "none", "covariance", "residual"],
        typer.Option(help="How to weigh the columns by their relevance to the target."),
    ] = "auto",
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give rare classes as much say as common ones.")
    ] = False,
    save_model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the model, for graphfit predict.")
    ] = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
    *,
    options: FitOptions,
) -> None:
    """Fill the empty cells of one column, by classification or regression."""
    from graphfit.learn.columns import answer_rows
    from graphfit.learn.estimators.base import estimator_parameters
    from graphfit.learn.saved_model import SavedModel
    from graphfit.prepare.text import as_text

    check_plot(plot)
    check_output(options, output, file)
    if save_model is not None:
        if save_model.resolve() in (file.resolve(), output and output.resolve()):
            raise ValueError(f"{save_model} is also a table. Give the model a file of its own.")
        options.check_output(save_model, file)
    table = options.read(file)
    target = table.find(target)
    preparation = options.prepare(table, leave_out=[target])
    features = options.features(table, preparation)
    with options.running() as spec:
        settings = estimator_parameters(spec)
        settings["method"] = method
        settings["feature_weights"] = None if feature_weights == "none" else feature_weights
        estimator, reason = _fit_column(table, target, features, task, balanced, settings)
    model = SavedModel.of(estimator, target, preparation)
    answers = answer_rows(model, estimator._fitted.own_rows)
    written = _write_answers(table, output, target, answers)
    if save_model is not None:
        model.save(save_model)
        written["saved_model"] = str(save_model)
    is_empty = table.frame[target].isna()
    labels = table.frame[target].astype(object).where(~is_empty, answers.values).infer_objects()
    written |= draw(plot, estimator.graph_, table, labels.map(as_text) if model.classes else labels)
    summary = {
        "target": target,
        "task": "classification" if model.classes else "regression",
        "reason": reason,
        **({"classes": len(model.classes)} if model.classes else {}),
        "labelled": int((~is_empty).sum()),
        "filled": int(is_empty.sum()),
        "unreached": int(estimator.unreached_.sum()),
        **_learning_summary(estimator, bool(model.classes), as_json),
    }
    weights = estimator.feature_weights_
    if weights is not None and (as_json or weights.min() < 1):
        named = dict(zip(preparation.feature_names, weights.round(2).tolist(), strict=True))
        heaviest = sorted(named, key=lambda name: -named[name])[
            : None if as_json else _WEIGHTS_SHOWN
        ]
        summary["feature_weights"] = {name: named[name] for name in heaviest}
    if rows := table.frame.index[estimator.rows_to_label(_ROWS_TO_SUGGEST)].tolist():
        summary["label_next"] = rows if as_json else f"rows {', '.join(map(str, rows))}"
    opening = table_summary(table, preparation, as_json) | graph_summary(estimator.graph_)
    print_summary(opening | summary | written, as_json)


def _fit_column(
    table: "Table",
    target: str,
    features: "Floats",
    task: str,
    balanced: bool,
    settings: dict[str, Any],
) -> tuple["GraphClassifier | GraphRegressor", str]:
    """The fitted estimator, and why it is of that kind."""
    import numpy as np

    from graphfit.learn import GraphClassifier, GraphRegressor
    from graphfit.learn.columns import holds_classes
    from graphfit.prepare.columns import as_numbers

    cells = table.frame[target]
    if cells.nunique() < 2:
        raise ValueError(
            f"Column {target!r} has {'only one value' if cells.nunique() else 'no labelled row'}, "
            "so there is nothing to learn. Fill in a few rows of each kind first."
        )
    has_classes, reason = task == "classification", "as asked"
    if task == "auto":
        has_classes, reason = holds_classes(cells, features)
        reason = f"the column holds {reason}; --task overrides this"
    if not has_classes:
        if balanced:
            raise ValueError("--balanced is for classes. Drop it, or pass --task classification.")
        return GraphRegressor(**settings).fit(features, as_numbers(cells)), reason
    # Codes, since a class may be any cell, such as -1 or 0.5.
    codes, classes = cells.factorize(sort=cells.dtype != object)
    classifier = GraphClassifier(class_weight="balanced" if balanced else None, **settings)
    classifier.fit(features, np.where(codes < 0, np.nan, codes))
    classifier.classes_ = np.array([_plain(value) for value in classes.tolist()], dtype=object)
    return classifier, reason


def _plain(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return cell if isinstance(cell, int | float) else str(cell)


def _learning_summary(
    estimator: "GraphClassifier | GraphRegressor", has_classes: bool, as_json: bool
) -> dict[str, Any]:
    from scipy.stats import binomtest

    error = estimator.estimated_error_
    is_known = not math.isnan(error)
    if is_known and has_classes:
        n_labels = estimator._n_tested
        low, high = binomtest(round(error * n_labels), n_labels).proportion_ci(method="wilson")
        words = f"{error:.1%} of rows (95% interval: {low:.1%} to {high:.1%})"
    else:
        words = f"{error:.4g} (root mean square)"
    if as_json:
        return {
            "method": estimator.method_,
            "selection": estimator.selection_,
            "estimated_error": error if is_known else None,
        }
    return {
        "method": estimator.method_,
        "estimated_error": words if is_known else "unknown: it takes two labels of a class",
    }


def _write_answers(
    table: "Table", output: Path | None, target: str, answers: "Answers"
) -> dict[str, Any]:
    """Fill the empty cells of `target`, and add columns that say which and how surely."""
    import numpy as np

    is_empty = table.frame[target].isna().to_numpy()
    sureness = np.where(is_empty, answers.sureness, answers.sureness_when_given)
    added = {f"{target}_{answers.measure}": sureness, f"{target}_filled": is_empty}
    return write(table, output, added, {target: answers.values})


@commands.command()
@with_table_options
def predict(
    file: TableArgument,
    model: Annotated[
        Path, typer.Option("--model", metavar="FILE", help="From graphfit label --save-model.")
    ],
    output: OutputOption = None,
    as_json: JsonOption = False,
    *,
    options: FileOptions,
) -> None:
    """Apply a saved model to the rows of another table."""
    from graphfit.learn.columns import answer_rows
    from graphfit.learn.saved_model import load_model
    from graphfit.prepare.text import fold

    check_output(options, output, file, model)
    saved, table = load_model(model), options.read(file)
    preparation = saved.preparation
    placement = saved.space.place(options.features(table, preparation))
    answers = answer_rows(saved, placement)
    target = next((name for name in table.frame if fold(name) == fold(saved.target)), None)
    if target is not None and table.frame[target].isna().any():
        written = _write_answers(table, output, target, answers)
    else:
        name = saved.target if target is None else f"{target}_predicted"
        added = {name: answers.values, f"{saved.target}_{answers.measure}": answers.sureness}
        written = write(table, output, added)
    summary = {
        "reading": list(table.notes),
        "rows": len(table.frame),
        "target": saved.target,
        "task": "classification" if saved.classes else "regression",
        "missing_cells": preparation.count_filled(
            table.frame_for(preparation), dates=options.date_order
        ),
        "far_from_fitted_rows": int((placement.nearness < 1).sum()),
    }
    print_summary(summary | written, as_json)
