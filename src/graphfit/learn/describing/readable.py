"""A table's features beside their columns, so that findings can be put in the user's words."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.checks import column_names
from graphfit.prepare.columns import Column
from graphfit.prepare.preparation import Preparation


class SourceColumn(NamedTuple):
    """A column of the user's table. `write` is None unless it holds one amount a row."""

    name: str
    features: slice
    categories: tuple[str, ...] = ()
    write: Callable[[float], str] | None = None

    def contrast(self, own: Floats, other: Floats) -> tuple[str, str]:
        """This column's amount in two rows of features, with just the digits to tell them apart."""
        assert self.write is not None
        pair = float(own[self.features.start]), float(other[self.features.start])
        scale = min(max(map(abs, pair)) / 10, abs(pair[0] - pair[1])) or 1
        decimals = max(0, 1 - math.floor(math.log10(scale)))
        return self.write(round(pair[0], decimals)), self.write(round(pair[1], decimals))

    def shares(self, values: Floats) -> Floats:
        """The share of each category, from the means of a row of features."""
        own = values[..., self.features]
        if own.shape[-1] == len(self.categories):
            return own
        return np.concatenate([1 - own, own], axis=-1)  # two categories have one indicator


@dataclass(frozen=True, eq=False)
class ReadableTable:
    """Unscaled features, which of them were in the table and not filled, and their columns."""

    features: Floats
    known: Booleans
    columns: tuple[SourceColumn, ...]
    index: pd.Index
    preparation: Preparation | None = None

    @classmethod
    def of(cls, X: Any, features: Floats, preparation: Preparation | None) -> Self:
        """The table `X`, which became `features` under `preparation`."""
        known = np.ones(features.shape, bool)
        index = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(features))
        if preparation is None:
            names = column_names(X) or [f"column {j}" for j in range(features.shape[1])]
            plain = (
                SourceColumn(name, slice(j, j + 1), (), "{:.12g}".format)
                for j, name in enumerate(names)
            )
            return cls(features, known, tuple(plain), index)
        slices = preparation.slices
        simple = tuple(c for c in preparation.used if c.kind not in ("vector", "text"))
        if hasattr(X, "columns"):
            for column, values in replace(preparation, columns=simple).encode(X):
                known[:, slices[column.name]] = ~np.isnan(values)
        columns = (
            SourceColumn(
                column.name,
                slices[column.name],
                column.categories,
                _writer(column),
            )
            for column in preparation.used
        )
        return cls(features, known, tuple(columns), index, preparation)

    def take(self, rows: Integers) -> Self:
        """Some of the rows."""
        return replace(
            self, features=self.features[rows], known=self.known[rows], index=self.index[rows]
        )


def _writer(column: Column) -> Callable[[float], str] | None:
    if column.kind not in ("number", "date", "time"):
        return None
    return lambda value: column.format.write([value])[0]
