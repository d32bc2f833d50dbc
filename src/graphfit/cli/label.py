"""The commands label and predict."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from graphfit.cli.fit_options import FitOptions
from graphfit.cli.output import JsonOption, print_summary
from graphfit.cli.plot_option import PlotOption, check_plot
from graphfit.cli.table_options import FileOptions, TableArgument, with_table_options
from graphfit.cli.table_output import OutputOption, check_output, draw, write

commands = typer.Typer()

CoverageOption = Annotated[
    float | None,
    typer.Option(metavar="SHARE", help="For numbers: how often TARGET_low to TARGET_high holds."),
]


@commands.command()
@with_table_options
def label(
    file: TableArgument,
    target: Annotated[
        list[str], typer.Option(metavar="COLUMN", help="The column to fill in. Repeatable.")
    ],
    output: OutputOption = None,
    precision: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Mark the classes that are right this often, as 0.95."),
    ] = None,
    ask: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Number the N rows to label next.")
    ] = None,
    coverage: CoverageOption = None,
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
    """Fill the empty cells of a column, and say which answers to trust and what to label next."""
    from graphfit.cli.label_summary import label_summary
    from graphfit.learn.estimators.base import estimator_parameters
    from graphfit.learn.reviewing.own_answers import (
        changes_for,
        number_vector_rows,
        read_target,
        without_guesses,
    )
    from graphfit.learn.reviewing.review import Request, review_targets

    request = Request(task, balanced, precision, ask, coverage)
    check_plot(plot)
    if len(target) > 1 and (save_model or plot):
        raise ValueError("--save-model and --plot are for one column. Give --target once.")
    if save_model is not None:
        if save_model.resolve() in (file.resolve(), output and output.resolve()):
            raise ValueError(f"{save_model} is also a table. Give the model a file of its own.")
        options.check_output(save_model, file)
    table = options.read(file, output)
    numbering = {} if options.vectors is None else number_vector_rows(table)
    names = list(dict.fromkeys(map(table.find, target)))
    targets = [read_target(table, name) for name in names]
    for column in targets:
        request.check(column)  # before any text is encoded
    evidence = replace(table, frame=without_guesses(table))
    preparation = options.prepare(evidence, leave_out=names)
    features = options.features(evidence, preparation)
    with options.running() as spec:
        settings = estimator_parameters(spec)
        settings["method"] = method
        settings["feature_weights"] = None if feature_weights == "none" else feature_weights
        reviews = review_targets(targets, features, preparation, request, **settings)
    changes = changes_for([(review.target, review.cells) for review in reviews])
    changes["replace"] |= numbering
    written = write(table, output, **changes)
    first = reviews[0]
    if save_model is not None:
        first.model.save(save_model, target=names[0])
        written["saved_model"] = str(save_model)
    if plot is not None:
        given = first.target.given.notna().to_numpy()
        written |= draw(plot, first.model.graph_, table, first.labels, given=given)
    parts = label_summary(reviews, request, table, preparation, written, as_json)
    for number, summary in enumerate(parts):
        print(end="\n" * (number > 0))
        print_summary(summary, as_json)


@commands.command()
@with_table_options
def predict(
    file: TableArgument,
    model: Annotated[
        Path, typer.Option("--model", metavar="FILE", help="From graphfit label --save-model.")
    ],
    output: OutputOption = None,
    coverage: CoverageOption = None,
    as_json: JsonOption = False,
    *,
    options: FileOptions,
) -> None:
    """Apply a saved model to the rows of another table."""
    from graphfit.learn import GraphClassifier, load_model
    from graphfit.learn.reviewing.own_answers import number_vector_rows
    from graphfit.learn.reviewing.prediction import predict_table

    check_output(options, output, file, model)
    saved, table = load_model(model), options.read(file, output)
    if options.vectors is not None:
        number_vector_rows(table)
    found = predict_table(saved, table, coverage, options.date_order)
    written = write(table, output, **found.changes)
    summary = {
        "reading": list(table.notes),
        "rows": len(table.frame),
        "target": saved.target_name_,
        "task": "classification" if isinstance(saved, GraphClassifier) else "regression",
        "missing_cells": found.missing_cells,
        "far_from_fitted_rows": found.n_far,
    }
    print_summary(summary | written, as_json)
