"""A table's target column: which task it calls for, and the estimator that is fitted to it."""

import math
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from graphfit.core.arrays import Floats
from graphfit.core.wording import option
from graphfit.learn.estimators.classifier import GraphClassifier
from graphfit.learn.estimators.regressor import GraphRegressor
from graphfit.prepare.formats import ColumnFormat
from graphfit.prepare.preparation import Preparation

Task = Literal["auto", "classification", "regression"]
SIGNIFICANT_DIGITS = 4
_FEW_CLASSES = 10
_MOST_CLASSES = 200
_MAX_COMPARED_ROWS = 3000
_LEAST_ROUND_SHARE = 0.5
# Both compare similar rows with any two rows: how far their values differ, and how often.
_MOST_NEAR_STEP = 0.8
_MOST_DISAGREEMENT = 0.95


def check_target(values: pd.Series, format: ColumnFormat, task: Task = "auto") -> None:
    """Refuse a column's parsed `values` if nothing can be learned from them."""
    name = values.name
    if format.kind == "vector":
        raise ValueError(f"Column {name!r} holds vectors. Choose a column of classes or numbers.")
    if values.nunique() < 2:
        raise ValueError(
            f"Column {name!r} has {'only one value' if values.nunique() else 'no labelled row'}, "
            "so there is nothing to learn. Fill in a few rows of each kind first."
        )
    if task == "regression" and format.kind == "category":
        raise ValueError(
            f"Column {name!r} holds text, which cannot be regressed. Pass "
            f"{option('numeric', name)} to read its numbers, and count its words as missing."
        )


def choose_task(
    values: pd.Series, format: ColumnFormat, features: Floats, task: Task = "auto"
) -> tuple[Task, str]:
    """The task for a column's parsed `values`, and the reason for it."""
    check_target(values, format, task)
    if task != "auto":
        return task, "as asked"
    has_classes, reason = holds_classes(values, features, format)
    reason = f"the column holds {reason}; {option('task')} overrides this"
    return "classification" if has_classes else "regression", reason


def holds_classes(
    values: pd.Series, features: Floats, format: ColumnFormat | None = None
) -> tuple[bool, str]:
    """Whether a column holds classes and not a quantity, and the reason for thinking so."""
    format = format or ColumnFormat()
    if format.kind != "number":
        return (True, "text") if format.kind == "category" else (False, f"{format.kind}s")
    known = np.flatnonzero(values.notna())
    numbers = values.iloc[known].to_numpy(np.float64)
    distinct = np.unique(numbers)
    if (distinct != np.round(distinct)).any():
        return False, "numbers with fractions"
    reason = f"{len(distinct):,} different whole numbers"
    is_dense = np.ptp(distinct) < 2 * len(distinct) + 1
    if not (is_dense or len(known) >= 2 * len(distinct)) or len(distinct) > _MOST_CLASSES:
        return False, reason
    if len(distinct) <= _FEW_CLASSES:
        return True, reason
    if format.is_amount or (not is_dense and _are_amounts(distinct)):
        return False, f"{reason}, which look like amounts"
    step = -(-len(known) // _MAX_COMPARED_ROWS)
    numbers, points = numbers[::step], scale(features[known[::step]])
    neighbours = NearestNeighbors(n_neighbors=3).fit(points).kneighbors(return_distance=False)
    near, anywhere = np.abs(numbers[neighbours] - numbers[:, None]), pdist(numbers[:, None])
    if near.any() and near[near > 0].mean() < _MOST_NEAR_STEP * anywhere[anywhere > 0].mean():
        return False, f"{reason}, which are close on similar rows"
    if is_dense and np.mean(near > 0) > _MOST_DISAGREEMENT * np.mean(anywhere > 0):
        return False, f"{reason}, which similar rows do not share"
    return True, f"{reason}, in no meaningful order"


def _are_amounts(distinct: Floats) -> bool:
    """Codes have about equally many digits. Amounts range widely, or are round numbers."""
    sizes = np.abs(distinct[distinct != 0])
    is_round = np.mean(sizes % 5 == 0) > _LEAST_ROUND_SHARE
    return bool(sizes.max() >= (10 if is_round else 100) * sizes.min())


def fit_column(
    values: pd.Series,
    features: Floats,
    preparation: Preparation,
    task: Task,
    balanced: bool,
    **settings: Any,
) -> GraphClassifier | GraphRegressor:
    """The estimator for a task that `choose_task` gave. Only NA marks a row with no label."""
    if task == "regression":
        numbers = values.to_numpy(float, na_value=np.nan)
        return GraphRegressor(**settings).fit(features, numbers, preparation=preparation)
    # Codes, since a class may be any cell, such as -1 or 0.5.
    classes = sorted(values.dropna().unique().tolist(), key=lambda c: (isinstance(c, str), c))
    codes = pd.Index(classes, dtype=object).get_indexer(values.astype(object))
    classifier = GraphClassifier(class_weight="balanced" if balanced else None, **settings)
    classifier.fit(features, np.where(codes < 0, np.nan, codes), preparation=preparation)
    classifier.classes_ = np.array([_plain(value) for value in classes], dtype=object)
    return classifier


def _plain(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return cell if isinstance(cell, int | float) else str(cell)


def useful_decimals(spread: float) -> int:
    """The decimals that mean something, for answers that differ from each other by `spread`."""
    return max(0, SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(spread))) if spread > 0 else 12


def round_as_given(answers: pd.Series, given: pd.Series) -> pd.Series:
    """Numbers with no more decimals than the `given` ones have, or than mean something."""
    known = given.dropna().to_numpy(np.float64)
    if not len(known):
        return answers
    most = useful_decimals(float(known.std()))
    fits = (d for d in range(most) if np.allclose(known.round(d), known, rtol=1e-7, atol=0))
    return answers.round(next(fits, most))
