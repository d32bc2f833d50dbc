"""Telling graphfit's earlier answers from the user's labels, in a table that it wrote before.

A cell is graphfit's while TARGET_filled is true and the cell still equals TARGET_suggested. The
user corrects it by changing it, and confirms it by clearing TARGET_filled. All of this lies in the
cell's own row, so it survives sorting, new rows and a change of file format.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import pandas as pd

from graphfit.prepare.cells import tidy_cells
from graphfit.prepare.formats import ColumnFormat
from graphfit.prepare.own_columns import (
    FILLED_CELLS,
    PARTS,
    VECTOR_ROW,
    filled_targets,
    lost_targets,
    names_beside,
)
from graphfit.prepare.preparation import Preparation

_TRUE, _FALSE = ("true", "1", "yes", "y"), ("false", "0", "no", "n")
_NONE_FILLED, _SEPARATOR = "none", "; "
_LEAST_RENAMED = 5


class FileTable(Protocol):
    """What is needed here of a table that was read from a file."""

    @property
    def frame(self) -> pd.DataFrame: ...
    @property
    def formats(self) -> Mapping[str, ColumnFormat]: ...
    def cells(self, name: str) -> pd.Series: ...
    def column(self, name: str) -> pd.Series: ...
    def frame_for(self, preparation: Preparation) -> pd.DataFrame: ...


@dataclass(frozen=True, eq=False)
class Target:
    """A column to fill, without the answers of an earlier run.

    Attributes
    ----------
    given : Series
        The user's labels as `format` parses them, and NA elsewhere.
    shown : Series
        The column as the table's frame has it.
    beside : dict
        The name of each column that goes beside it, whether the table has that yet or not.
    stale : tuple of str
        The keys of `beside` whose columns an earlier run left.
    n_corrected : int
        The answers that the user has changed since the last run.
    n_unanswered : int
        The answers that were asked about, and neither corrected nor confirmed.
    """

    name: str
    format: ColumnFormat
    given: pd.Series
    shown: pd.Series
    beside: dict[str, str]
    stale: tuple[str, ...] = ()
    n_corrected: int = 0
    n_unanswered: int = 0


def read_target(table: FileTable, name: str) -> Target:
    """A column of `table`, in which only what the user wrote or confirmed is a label."""
    if (is_filled := listed_as_filled(table, name)).any():
        raise ValueError(
            f"The command fill answered column {name!r} in row {is_filled.idxmax()}, and its "
            "answers must not be taken for labels. Use the table from before that command or, if "
            f"you have checked those cells, delete the column {FILLED_CELLS!r}."
        )
    beside = names_beside(name, list(table.frame))
    if beside["filled"] not in table.frame and (lost := lost_targets(list(table.frame))):
        raise ValueError(
            f"The table has graphfit's columns for {lost[0]!r}, but not that column. If it is now "
            f"{name!r}, give it its old name, or its answers would be taken for labels. If you "
            "deleted it, delete those columns too."
        )
    is_marked, is_guess = _find_marks(table, name)
    return Target(
        name,
        table.formats[name],
        table.column(name).mask(is_guess),
        table.frame[name],
        beside,
        tuple(part for part in PARTS if beside[part] in table.frame),
        int((is_marked & ~is_guess).sum()),
        int((is_guess & _texts(table, beside["ask"]).notna()).sum()),
    )


def changes_for(answered: Iterable[tuple[Target, pd.DataFrame]]) -> dict[str, dict[str, Any]]:
    """The arguments with which `write_table` fills targets, and writes their `cells` beside them.

    The columns of an earlier run are replaced where they stand, and emptied if there is nothing
    new for them.
    """
    changes: dict[str, dict[str, Any]] = {"replace": {}, "formats": {}, "like": {}}
    for target, cells in answered:
        name, beside = target.name, target.beside
        filled = target.shown.astype(object).where(target.given.notna(), cells["suggested"])
        cells = cells.reindex(columns=[*cells, *(p for p in target.stale if p not in cells)])
        changes["replace"] |= {name: filled} | {beside[part]: cells[part] for part in cells}
        values = (name, beside["suggested"], beside["low"], beside["high"])
        changes["formats"] |= dict.fromkeys(values, target.format)
        changes["like"][beside["suggested"]] = name
    return changes


def without_guesses(table: FileTable) -> pd.DataFrame:
    """The table's frame, less the answers that `read_target` would pass over in any column.

    They are no features either: each was drawn from the other columns, this run's target included.
    """
    frame, names = table.frame.copy(), list(table.frame)
    for name in filled_targets(names):
        frame[name] = frame[name].mask(_find_marks(table, name)[1])
    return frame


def number_vector_rows(table: FileTable) -> dict[str, range]:
    """The column `VECTOR_ROW`, after checking that the rows are still in the order that it gave."""
    if VECTOR_ROW in table.frame:
        numbers = pd.to_numeric(table.frame[VECTOR_ROW], errors="coerce").dropna()
        if not numbers.is_monotonic_increasing:
            raise ValueError(
                "The rows have been sorted since the last run, and no longer match the vectors. "
                f"Sort them by {VECTOR_ROW!r} or, if the vectors are in the new order, delete that "
                "column."
            )
    return {VECTOR_ROW: range(1, len(table.frame) + 1)}


def are_guesses(table: FileTable, name: str) -> pd.Series:
    """Which cells of a column hold an answer of either command that nobody has vouched for."""
    return _find_marks(table, name)[1] | listed_as_filled(table, name)


def _find_marks(table: FileTable, name: str) -> tuple[pd.Series, pd.Series]:
    """The cells that are marked as answers, and those of them that are unchanged."""
    beside = names_beside(name, list(table.frame))
    is_marked = _are_true(_texts(table, beside["filled"])) & table.frame[name].notna()
    if not is_marked.any():
        return is_marked, is_marked
    given, suggested = _texts(table, name), _texts(table, beside["suggested"])
    if (is_unknown := is_marked & suggested.isna()).any():
        raise ValueError(
            f"Row {is_unknown.idxmax()} is marked in {beside['filled']!r}, but with nothing in "
            f"{beside['suggested']!r} an answer cannot be told from a correction. Empty the cells "
            f"of {name!r} that you have not checked, and clear {beside['filled']!r} in the others."
        )
    # A program may spell one value in two ways in two columns, such as 2 and 2.0.
    format = table.formats[name]
    lenient = replace(ColumnFormat() if format.kind == "category" else format, lenient=True)
    is_respelled = lenient.parse(given) == lenient.parse(suggested)
    if format.kind == "category":  # among which 07 and 7 are two
        is_respelled &= _is_decimal(given) | _is_decimal(suggested)
    is_same = (given == suggested) | is_respelled
    return is_marked, is_marked & (
        is_same | _follow_a_renaming(given, suggested, is_marked & ~is_same)
    )


def _follow_a_renaming(given: pd.Series, suggested: pd.Series, is_changed: pd.Series) -> pd.Series:
    """The answers that changed only because their class was renamed or merged, by find and replace.

    Such a class is left nowhere in the column, and many of its answers became one other value.
    """
    is_gone = is_changed & ~suggested.isin(given)
    alike = given[is_gone].groupby([suggested[is_gone], given[is_gone]]).transform("size")
    return (alike >= _LEAST_RENAMED).reindex(given.index, fill_value=False)


def _texts(table: FileTable, name: str) -> pd.Series:
    """A column's cells as tidy text. One that the table lacks is empty."""
    if name not in table.frame:
        return pd.Series(None, table.frame.index, object)
    return tidy_cells(table.cells(name))


def _is_decimal(texts: pd.Series) -> pd.Series:
    return texts.where(texts.notna(), "").str.contains(".", regex=False)


def _are_true(marks: pd.Series) -> pd.Series:
    words = marks.where(marks.notna(), "false").str.lower().str.removesuffix(".0")
    if (is_other := ~words.isin(_TRUE + _FALSE)).any():
        row = is_other.idxmax()
        raise ValueError(
            f"Column {marks.name!r} has {marks[row]!r} in row {row}. It must be TRUE for an answer "
            "of graphfit's, and empty or FALSE for a label of yours."
        )
    return words.isin(_TRUE)


def listed_as_filled(table: FileTable, name: str) -> pd.Series:
    """The rows in which the column `FILLED_CELLS` names a cell that is still filled."""
    if FILLED_CELLS not in table.frame:
        return pd.Series(False, table.frame.index)
    lists = _SEPARATOR + _texts(table, FILLED_CELLS).astype(str) + _SEPARATOR
    is_listed = lists.str.contains(_SEPARATOR + name + _SEPARATOR, regex=False)
    return is_listed & table.frame[name].notna()


def list_filled(is_filled: pd.DataFrame) -> list[str]:
    """The column `FILLED_CELLS`, from a table of which cells are answers."""
    names = is_filled.columns.to_numpy()
    return [_SEPARATOR.join(names[row]) or _NONE_FILLED for row in is_filled.to_numpy(bool)]
