"""Filling the columns of a prepared table, each with values of its own kind."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from graphfit.core.arrays import Floats
from graphfit.learn.imputing.filler import Filler, Role
from graphfit.prepare.cells import tidy_cells
from graphfit.prepare.columns import Column
from graphfit.prepare.preparation import Preparation


@dataclass(frozen=True, eq=False)
class FrameFiller:
    """A `Filler` of the columns that a preparation uses."""

    preparation: Preparation
    filler: Filler

    @classmethod
    def fit(cls, preparation: Preparation, frame: pd.DataFrame, n_jobs: int | None) -> Self:
        """Learn from the known cells of `frame`."""
        roles = [_role(column) for column in preparation.used]
        return cls(preparation, Filler.fit(_blocks(preparation, frame), roles, n_jobs))

    @property
    def errors(self) -> dict[str, float]:
        """`Filler.errors`, for each column that can be filled."""
        pairs = zip(self.preparation.used, self.filler.errors, strict=True)
        return {column.name: error for column, error in pairs if _role(column) != "evidence"}

    def answer(self, frame: pd.DataFrame, n_jobs: int | None) -> dict[str, pd.Series]:
        """For each column that has gaps, values as its format parses them, and NA elsewhere."""
        found = {}
        answers = self.filler.answer(_blocks(self.preparation, frame), n_jobs)
        for column, numbers in zip(self.preparation.used, answers, strict=True):
            values = pd.Series(numbers, frame.index)
            if _role(column) == "category":
                # A category that is too rare for an indicator is no gap.
                is_gap = tidy_cells(frame[column.name], column.format.missing).isna().to_numpy()
                values = values.where(is_gap).map(dict(enumerate(column.categories)))
            if values.notna().any():
                found[column.name] = values
        return found


def _role(column: Column) -> Role:
    if column.kind in ("text", "vector") or _is_ticked(column):
        return "evidence"
    return "category" if column.kind == "category" else "measure"


def _is_ticked(column: Column) -> bool:
    """Whether a column has one value only, so that an empty cell means "no"."""
    return len(column.categories) == 1


def _blocks(preparation: Preparation, frame: pd.DataFrame) -> list[Floats]:
    encoded = preparation.encode(frame)
    return [np.nan_to_num(block) if _is_ticked(column) else block for column, block in encoded]
