"""A filled column, with what a person needs to review it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from graphfit.core.arrays import Floats, Integers
from graphfit.core.wording import option
from graphfit.learn.answering.calibration import unseen_share
from graphfit.learn.answering.uncertainty import Neglected, find_neglected
from graphfit.learn.estimators.classifier import GraphClassifier
from graphfit.learn.reviewing.acceptance import check_precision
from graphfit.learn.reviewing.columns import (
    SIGNIFICANT_DIGITS,
    Task,
    check_target,
    choose_task,
    fit_column,
)
from graphfit.learn.reviewing.own_answers import Target
from graphfit.learn.reviewing.prediction import (
    Model,
    answer_cells,
    cells_beside,
    check_coverage,
    decimals_of,
)
from graphfit.prepare.preparation import Preparation
from graphfit.prepare.text import as_text

_ROWS_TO_SUGGEST = 5
_LEAST_DOUBT = 0.25


@dataclass(frozen=True)
class Request:
    """What is wanted for each target. It is checked when made.

    Attributes
    ----------
    balanced : bool
        Whether rare classes have as much say as common ones.
    precision : float or None
        Marks the classes that can be accepted at this precision.
    ask : int or None
        Numbers this many rows to label next.
    coverage : float or None
        Of the intervals about numbers.
    """

    task: Task = "auto"
    balanced: bool = False
    precision: float | None = None
    ask: int | None = None
    coverage: float | None = None

    def __post_init__(self) -> None:
        if self.precision is not None:
            check_precision(self.precision)
        check_coverage(self.coverage)

    def check(self, target: Target) -> None:
        """Refuse a column from which nothing can be learned."""
        check_target(target.given, target.format, self.task)

    def check_tasks(self, tasks: Sequence[Task]) -> None:
        """Refuse an option that none of the targets has a use for."""
        for name, task, kind in (
            ("balanced", "classification", "classes"),
            ("precision", "classification", "classes"),
            ("coverage", "regression", "numbers"),
        ):
            if getattr(self, name) and task not in tasks:
                raise ValueError(
                    f"{option(name)} is for {kind}. Drop it, or pass {option('task', task)}."
                )


@dataclass(frozen=True, eq=False)
class Review:
    """A target's fitted model, and what it has to say about the rows, which are positions.

    Attributes
    ----------
    reason : str
        Why the model is a classifier or a regressor.
    cells : DataFrame
        As `cells_beside` gives, with "doubt", and with "accepted" and "ask" if they were wanted.
    to_label : ndarray
        The rows most worth labelling next, best first.
    doubtful : ndarray
        The labelled rows whose labels are worth a second look, worst first.
    unseen : float
        The share of rows whose class is expected to have no label.
    neglected : Neglected
    """

    target: Target
    model: Model
    reason: str
    cells: pd.DataFrame
    to_label: Integers
    doubtful: Integers
    unseen: float
    neglected: Neglected

    @property
    def has_classes(self) -> bool:
        """Whether the task is classification."""
        return isinstance(self.model, GraphClassifier)

    @property
    def labels(self) -> pd.Series:
        """Every row's label or answer: text for classes, and otherwise numbers."""
        given = self.target.given
        labels = given.astype(object).where(given.notna(), self.cells["suggested"])
        return labels.map(as_text) if self.has_classes else labels.astype(float)

    @property
    def error_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval about a classifier's estimated error."""
        error, slack = self.model.estimated_error_, 1.96**2 / self.model.n_tested_
        reach = math.sqrt(slack * error * (1 - error) + slack**2 / 4)
        return (error + slack / 2 - reach) / (1 + slack), (error + slack / 2 + reach) / (1 + slack)


def review_targets(
    targets: Sequence[Target],
    features: Floats,
    preparation: Preparation,
    request: Request,
    **settings: Any,
) -> list[Review]:
    """Fit a model with `settings` to each target, answer for its gaps and doubt its labels."""
    choices = [choose_task(t.given, t.format, features, request.task) for t in targets]
    request.check_tasks([task for task, _ in choices])
    reviews = []
    for target, (task, reason) in zip(targets, choices, strict=True):
        model = fit_column(target.given, features, preparation, task, request.balanced, **settings)
        reviews.append(_review(target, model, reason, request))
    return reviews


def _review(target: Target, model: Model, reason: str, request: Request) -> Review:
    answers, held_out, unseen = answer_cells(model, None, request.coverage), model.held_out_, 0.0
    if isinstance(model, GraphClassifier):
        second_opinions = model.classes_[held_out.answers.argmax(axis=1)]
        unseen = unseen_share(held_out.truth)
    else:
        second_opinions = held_out.answers.round(decimals_of(answers))
    answers.loc[held_out.rows, "suggested"] = second_opinions
    cells = cells_beside(target.given, answers)
    cells["doubt"] = doubts = model.label_doubts_.round(SIGNIFICANT_DIGITS)
    if request.precision is not None and isinstance(model, GraphClassifier):
        accepted = model.rows_to_accept(request.precision)
        cells["accepted"] = np.isin(np.arange(len(cells)), accepted)
    to_label = model.rows_to_label(request.ask or _ROWS_TO_SUGGEST)
    if request.ask is not None:
        ranks = pd.Series(range(1, len(to_label) + 1), cells.index[to_label], "Int64")
        cells["ask"] = ranks.reindex(cells.index)
    doubtful = np.argsort(-model.label_doubts_, kind="stable")[: (doubts >= _LEAST_DOUBT).sum()]
    neglected = find_neglected(model.graph_.affinity, held_out.rows)
    return Review(target, model, reason, cells, to_label, doubtful, unseen, neglected)
