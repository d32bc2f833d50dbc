"""From answers to the cells that say them, in the form that their column already has."""

import dataclasses
import datetime
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphfit.core.arrays import Integers
from graphfit.io.tables.grid import scatter
from graphfit.io.tables.reader import free_name
from graphfit.io.tables.table import Table
from graphfit.prepare.cells import TEXT
from graphfit.prepare.formats import EPOCH, ColumnFormat
from graphfit.prepare.numerals import Mark
from graphfit.prepare.text import as_text


class Edit(NamedTuple):
    """New `cells` for some `rows` of a column's data: text, or values of the column's own type."""

    rows: Integers
    cells: list[Any]


class Edits(NamedTuple):
    """The changed columns and the added ones by name, and the column that each one imitates."""

    changed: dict[str, Edit]
    added: dict[str, pa.Array]
    like: Mapping[str, str]


def plan_edits(
    table: Table,
    fill: Mapping[str, Any],
    replace: Mapping[str, Any],
    add: Mapping[str, Any],
    formats: Mapping[str, ColumnFormat],
    like: Mapping[str, str],
) -> Edits:
    """The cells that `write_table` has to write."""
    edits = Edits({}, {}, like)
    for name, given in (*fill.items(), *replace.items(), *add.items()):
        if len(given) != len(table.frame):
            raise ValueError(f"Column {name!r} needs {len(table.frame)} values, not {len(given)}.")
    for name, given in {**fill, **replace}.items():
        values, model = _as_series(given), like.get(name, name)
        format = _format(table, model, formats.get(model))
        if model not in table.frame:
            edits.added[name] = _new_column(values, format)
            continue
        old = table.frame[model].reset_index(drop=True)
        if name in like:
            is_changed = np.full(len(old), True)
        elif name in replace:
            if format.kind in ("date", "time"):
                old = table.formats[name].parse(old, table.options.dates)
            is_changed = np.not_equal(*(np.array(format.write(v), object) for v in (old, values)))
        else:
            table.check_gaps(name)
            is_changed = (old.isna() & values.notna()).to_numpy()
        rows = np.flatnonzero(is_changed)
        edit = Edit(rows, _cells(table, model, values[rows], format))
        if name in table.frame:
            edits.changed[name] = edit
        elif table.grid.schema is None:
            edits.added[name] = typed_array(edit.cells)
        else:
            edits.added[name] = edited_array(table.grid.columns[table.position(model)], edit)
    for name, given in add.items():
        column = _new_column(_as_series(given), _format(table, "", formats.get(name)))
        edits.added[free_name(name, {*table.frame, *edits.added})] = column
    return edits


def decimal_mark(table: Table) -> Mark:
    """The mark for new numbers in text."""
    if table.grid.dialect is None:
        return "."
    return table.decimal or ("," if table.grid.dialect.separator == ";" else ".")


def _as_series(values: Any) -> pd.Series:
    return pd.Series(values.to_numpy() if isinstance(values, pd.Series) else values).infer_objects()


def _format(table: Table, name: str, given: ColumnFormat | None) -> ColumnFormat:
    """The column's own format, unless the values come in another."""
    own = table.formats[name] if name in table.frame and table.frame[name].notna().any() else None
    if own and (given is None or (given.kind == own.kind and given.unit in (own.unit, None))):
        return own
    format, mark = given or ColumnFormat(), decimal_mark(table)
    return dataclasses.replace(format, decimal=mark, thousands=format.thousands.replace(mark, ""))


def _new_column(values: pd.Series, format: ColumnFormat) -> pa.Array:
    if format.is_amount or format.kind in ("date", "time"):
        values = pd.Series(format.write(values)).where(values.notna(), None)
    return typed_array(values)


def typed_array(values: Any) -> pa.Array:
    """Values in their common type, or else as text."""
    values = pd.Series(values, dtype=getattr(values, "dtype", object))
    if pd.api.types.infer_dtype(values) not in ("mixed", "mixed-integer"):
        return pa.array(values, from_pandas=True)
    return pa.array(values.map(as_text, na_action="ignore"), TEXT, from_pandas=True)


def _cells(table: Table, name: str, values: pd.Series, format: ColumnFormat) -> list[Any]:
    """A value that the column has is spelled as it most often is, and others as `format` says."""
    cells, known = table.cells(name), table.frame[name]
    alike = known.isin(values.dropna()) & (
        format is table.formats[name] and cells.dtype.kind != "f"
    )
    pairs = Counter(zip(known[alike].tolist(), cells[alike].tolist(), strict=True))
    spellings = {value: cell for (value, cell), _ in reversed(pairs.most_common())}
    examples = cells[known.notna()][:1].tolist()
    is_text = table.grid.dialect is not None or format.is_amount
    is_text = isinstance(examples[0], str) if examples else is_text
    codes, distinct = pd.factorize(values)
    new = [value for value in distinct.tolist() if value not in spellings]
    written = format.write(new) if is_text else [_stored(value, format, examples) for value in new]
    spellings |= zip(new, written, strict=True)
    by_code = [*map(spellings.get, distinct.tolist()), None]
    return [by_code[code] for code in codes.tolist()]


def _stored(value: Any, format: ColumnFormat, examples: list[Any]) -> Any:
    if format.kind not in ("date", "time") or not isinstance(value, float | int):
        return value
    if format.kind == "date":
        return format.moment(value)
    duration = datetime.timedelta(seconds=round(value * 3600))
    is_clock = examples and isinstance(examples[0], datetime.time)
    return (EPOCH + duration).time() if is_clock else duration


def edited_array(column: pa.Array, edit: Edit) -> pa.Array:
    """A column of a typed file with new cells, in its own type."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        values = dict.fromkeys([*column.dictionary.to_pylist(), *edit.cells])
        known = pa.array([value for value in values if value is not None], kind.value_type)
        new = pc.index_in(pa.array(edit.cells, kind.value_type), known)
        indices = scatter(column.indices.cast(new.type), edit.rows, new)
        if len(known) == len(column.dictionary):
            indices = indices.cast(kind.index_type)
        return pa.DictionaryArray.from_arrays(indices, known, ordered=kind.ordered)
    cells = edit.cells
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        digits = getattr(kind, "scale", 0)
        cells = [None if cell is None else round(Decimal(str(cell)), digits) for cell in cells]
    new = typed_array(cells)
    if column.null_count == len(column):
        column = pa.nulls(len(column), new.type)
    try:
        return scatter(column, edit.rows, new.cast(column.type))
    except pa.ArrowException as error:
        raise ValueError(
            f"An answer does not fit a column of {kind} ({error}). Write CSV."
        ) from error
