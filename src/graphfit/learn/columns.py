"""A table's target column: which task it calls for, and the cells that answer it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from graphfit.core.arrays import Floats
from graphfit.learn.answers import ClassAnswers
from graphfit.learn.placement import Placement
from graphfit.learn.saved_model import SavedModel
from graphfit.prepare.columns import as_numbers, column_kind

_FEW_CLASSES = 10
_MOST_CLASSES = 200
_MAX_COMPARED_ROWS = 3000
_SIGNIFICANT_DIGITS = 4


def holds_classes(cells: pd.Series, features: Floats) -> tuple[bool, str]:
    """Whether a column holds classes and not a quantity, and the reason for thinking so."""
    kind = column_kind(cells)
    if kind == "category":
        return True, "text"
    if kind != "number":
        raise ValueError(
            f"Column {cells.name!r} holds {kind}s, which are neither classes nor numbers. Convert "
            "them to numbers, or pass --task classification."
        )
    values = as_numbers(cells)
    known = np.flatnonzero(~np.isnan(values))
    distinct = np.unique(values[known])
    if (distinct != np.round(distinct)).any():
        return False, "numbers with fractions"
    reason = f"{len(distinct):,} different whole numbers"
    are_codes = np.ptp(distinct) < 2 * len(distinct) + 1 or len(known) >= 2 * len(distinct)
    if not are_codes or len(distinct) > _MOST_CLASSES:
        return False, reason
    if len(distinct) <= _FEW_CLASSES:
        return True, reason
    known = known[:: -(-len(known) // _MAX_COMPARED_ROWS)]
    if _order_matters(values[known], features[known]):
        return False, f"{reason}, which are close on similar rows"
    return True, f"{reason}, in no meaningful order"


def _order_matters(values: Floats, features: Floats) -> bool:
    """Whether neighbours that differ are still closer in value than other rows are."""
    search = NearestNeighbors(n_neighbors=3).fit(scale(features))
    steps = np.abs(values[search.kneighbors(return_distance=False)] - values[:, None])
    anywhere = np.abs(values[:, None] - values)
    return bool(steps.any() and steps[steps > 0].mean() < 0.8 * anywhere[anywhere > 0].mean())


class Answers(NamedTuple):
    """Cells for a table: each row's answer, and a column that says how sure it is."""

    values: np.ndarray
    measure: str  # "confidence", the answer's probability, or "std", its standard deviation
    sureness: Floats
    sureness_when_given: float


def answer_rows(model: SavedModel, placement: Placement) -> Answers:
    """A model's answers, rounded to the digits that mean something."""
    answers = model.answers
    if isinstance(answers, ClassAnswers):
        chances = answers.probabilities(placement)
        classes: Any = pd.Series(model.classes).to_numpy()
        confidence = chances.max(axis=1).round(_SIGNIFICANT_DIGITS)
        return Answers(classes[chances.argmax(axis=1)], "confidence", confidence, 1.0)
    decimals = max(0, _SIGNIFICANT_DIGITS - int(np.floor(np.log10(answers.unit))))
    values, deviations = answers.values(placement), answers.deviations(placement)
    return Answers(values.round(decimals), "std", deviations.round(decimals), 0.0)
