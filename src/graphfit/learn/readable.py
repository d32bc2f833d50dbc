"""A table's features beside their columns, so that findings can be put in the user's words."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.checks import column_names
from graphfit.prepare.preparation import Preparation


class SourceColumn(NamedTuple):
    """A column of the user's table. `show` is None unless it holds one amount a row."""

    name: str
    features: slice
    categories: tuple[str, ...] = ()
    show: Callable[[float], str] | None = None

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
            plain = (SourceColumn(name, slice(j, j + 1), (), _show) for j, name in enumerate(names))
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
                column.show if column.kind in ("number", "date", "time") else None,
            )
            for column in preparation.used
        )
        return cls(features, known, tuple(columns), index, preparation)

    def take(self, rows: Integers) -> Self:
        """Some of the rows."""
        return replace(
            self, features=self.features[rows], known=self.known[rows], index=self.index[rows]
        )


def _show(value: float) -> str:
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.3g}"
