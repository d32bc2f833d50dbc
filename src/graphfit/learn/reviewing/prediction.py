"""A model's answers as the cells of a table."""

from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from graphfit.core.arrays import Floats
from graphfit.core.checks import check_rows
from graphfit.core.wording import option
from graphfit.learn.estimators.classifier import GraphClassifier
from graphfit.learn.estimators.regressor import GraphRegressor
from graphfit.learn.reviewing.columns import SIGNIFICANT_DIGITS, useful_decimals
from graphfit.learn.reviewing.own_answers import FileTable, changes_for, read_target
from graphfit.prepare.dates import DateOrder
from graphfit.prepare.formats import ColumnFormat
from graphfit.prepare.own_columns import own_columns
from graphfit.prepare.text import counted, fold

Model = GraphClassifier | GraphRegressor
COVERAGE = 0.9


def check_coverage(coverage: float | None) -> None:
    """Require a share strictly between 0 and 1, or None for `COVERAGE`."""
    if coverage is not None and not 0 < coverage < 1:
        raise ValueError(
            f"{option('coverage')} must be a share between 0 and 1, such as 0.9, not {coverage!r}."
        )


def answer_cells(model: Model, features: Floats | None, coverage: float | None) -> pd.DataFrame:
    """The answers for prepared rows, or for the fitted ones, to the digits that mean something.

    The columns are "suggested" and "nearness", with "confidence" for classes, and with "std",
    "low" and "high" for numbers.
    """
    if isinstance(model, GraphClassifier):
        answers = model.answer(features, prepared=True).round({"confidence": SIGNIFICANT_DIGITS})
        return answers.rename(columns={"label": "suggested"})
    answers = model.answer(features, prepared=True, coverage=coverage or COVERAGE)
    rounded = answers.round(dict.fromkeys(("value", "std", "low", "high"), decimals_of(answers)))
    return rounded.rename(columns={"value": "suggested"})


def decimals_of(answers: pd.DataFrame) -> int:
    """How many decimals a regressor's answers deserve."""
    return useful_decimals(answers["std"][answers["std"] > 0].median())


def cells_beside(given: pd.Series, answers: pd.DataFrame) -> pd.DataFrame:
    """What to write beside a column: the `answers` where it has gaps, and certainty elsewhere."""
    is_gap, answers = given.isna(), answers.set_axis(given.index)
    measure, certainty = ("std", 0.0) if "std" in answers else ("confidence", 1.0)
    cells = pd.DataFrame({measure: answers[measure].where(is_gap, certainty), "filled": is_gap})
    for end in ("low", "high") if "std" in answers else ():
        cells[end] = answers[end].where(is_gap, given.astype(float))
    return cells.assign(suggested=answers["suggested"])


class Prediction(NamedTuple):
    """What a saved model makes of a table."""

    changes: dict[str, Any]  # the arguments of `write_table`
    missing_cells: dict[str, int]
    n_far: int  # the rows that lie far from all fitted ones


def predict_table(
    model: Model, table: FileTable, coverage: float | None, dates: DateOrder | None
) -> Prediction:
    """Fill the gaps of the model's target if the table has some, or else add it as a column."""
    check_coverage(coverage)
    if coverage is not None and isinstance(model, GraphClassifier):
        raise ValueError(f"{option('coverage')} is for numbers, but the model is for classes.")
    wanted, preparation, missing = model.target_name_, model.preparation_, {}
    name = next((name for name in table.frame if fold(name) == fold(wanted)), None)
    formats = {column.name: column.format for column in preparation.columns} if preparation else {}
    format = formats.get(wanted)
    if preparation is None:  # fitted to an array, whose columns go by position
        others = [*own_columns(list(table.frame)), name]
        features = check_rows(table.frame.drop(columns=others, errors="ignore"))
        if features.shape[1] != model.n_features_in_:
            raise ValueError(
                f"The model was fitted to an array of {counted(model.n_features_in_, 'column')}, "
                f"but the table has {features.shape[1]}. Give the same columns in the same order."
            )
    else:
        frame = table.frame_for(preparation)
        features = preparation.apply(frame, dates=dates)
        missing = preparation.count_filled(frame, dates=dates)
    answers = answer_cells(model, features, coverage)
    n_far = int((answers["nearness"] < 1).sum())
    target = None if name is None else read_target(table, name)
    if target is None or target.given.notna().all():
        added = _added(wanted if name is None else f"{name}_predicted", wanted, answers, coverage)
        in_form = [column for column in added if not column.endswith(("_std", "_confidence"))]
        changes = {"add": added, "formats": dict.fromkeys(in_form, format or ColumnFormat())}
        return Prediction(changes, missing, n_far)
    if format is not None and format.unit is not None:
        given = target.given
        if isinstance(model, GraphRegressor):  # in the model's unit, as the answers are
            given = format.parse(table.cells(target.name).where(given.notna()), dates)
        target = replace(target, format=format, given=given)
    return Prediction(changes_for([(target, cells_beside(target.given, answers))]), missing, n_far)


def _added(
    name: str, target: str, answers: pd.DataFrame, coverage: float | None
) -> dict[str, pd.Series]:
    parts = ("confidence", "std", *(() if coverage is None else ("low", "high")))
    return {name: answers["suggested"]} | {
        f"{target}_{p}": answers[p] for p in parts if p in answers
    }
