"""Filling a table from a file, without learning from what graphfit filled before."""

from typing import Any, NamedTuple

import pandas as pd

from graphfit.learn.imputing.frames import FrameFiller
from graphfit.learn.reviewing.columns import round_as_given
from graphfit.learn.reviewing.own_answers import (
    FileTable,
    are_guesses,
    list_filled,
    listed_as_filled,
)
from graphfit.prepare.own_columns import FILLED_CELLS, own_columns
from graphfit.prepare.preparation import Preparation


class FilledTable(NamedTuple):
    """The answers for a table's gaps. The last three go by column."""

    changes: dict[str, Any]  # the arguments of `write_table`
    n_filled: dict[str, int]
    errors: dict[str, float]
    n_left: dict[str, int]  # the gaps of names, codes and text


def fill_table(table: FileTable, preparation: Preparation, n_jobs: int | None) -> FilledTable:
    """Answer for every gap that can be filled. No other cell changes, earlier answers included."""
    frame = table.frame_for(preparation)
    names = list(table.frame.columns.drop(own_columns(list(table.frame))))
    given = frame.copy()
    for name in frame.columns.intersection(names):
        is_guess = are_guesses(table, name)
        if is_guess.any() and frame[name][~is_guess].notna().any():
            given[name] = frame[name].mask(is_guess)
    filler = FrameFiller.fit(preparation, given, n_jobs)
    answers = filler.answer(frame, n_jobs)
    for name, values in answers.items():
        known = table.column(name)  # which asks about a word that may be a value or a gap
        if values.dtype.kind == "f":
            answers[name] = round_as_given(values, known)
    is_filled = pd.DataFrame({name: listed_as_filled(table, name) for name in names})
    for name, values in answers.items():
        is_filled[name] |= values.notna()
    n_gaps = {name: int(table.frame[name].isna().sum()) for name in names if name not in answers}
    return FilledTable(
        {"fill": answers, "replace": {FILLED_CELLS: list_filled(is_filled)}},
        {name: int(values.count()) for name, values in answers.items()},
        {name: filler.errors[name] for name in answers},
        {name: count for name, count in n_gaps.items() if count},
    )
