"""Describing groups of rows: their sizes, typical rows, and the columns that set them apart."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from graphfit.core.arrays import Floats, Integers
from graphfit.learn.describing.readable import ReadableTable, SourceColumn

_MOST_TRAITS = 3
_LEAST_EFFECT = 0.3  # in standard deviations


class Trait(NamedTuple):
    """One way in which a group differs from the other rows."""

    brief: str
    full: str


def describe_groups(table: ReadableTable, labels: Integers) -> pd.DataFrame:
    """A row for each group, which are numbered from 0: size, typical_row, name and traits."""
    n = len(labels)
    members = sparse.csr_array((np.ones(n), (labels, np.arange(n))))
    values = np.where(table.known, table.features, 0)
    sums, counts = members @ values, members @ table.known.astype(np.float64)
    with np.errstate(invalid="ignore", divide="ignore"):
        inside = sums / counts
        outside = (sums.sum(axis=0) - sums) / (counts.sum(axis=0) - counts)
    spreads = table.features.std(axis=0)
    spreads[np.ptp(table.features, axis=0) == 0] = np.inf
    for column in table.columns:
        if column.categories:
            spreads[column.features] = 0.5  # so that a rare category counts no more than others
    offsets = np.nan_to_num((table.features - inside[labels]) / spreads)
    distances = np.einsum("ij,ij->i", offsets, offsets) + (~table.known).sum(axis=1)
    typical = pd.Series(distances).groupby(labels).idxmin().to_numpy()
    traits = [
        list(_traits(table.columns, own, others, spreads))
        for own, others in zip(inside, outside, strict=True)
    ]
    return pd.DataFrame(
        {
            "size": np.bincount(labels),
            "typical_row": table.index[typical],
            "name": [", ".join(trait.brief for trait in found[:2]) for found in traits],
            "traits": [[trait.full for trait in found] for found in traits],
        }
    ).rename_axis("cluster")


def named_labels(groups: pd.DataFrame, labels: Integers) -> pd.Series:
    """Each row's group by number and name, such as "2: high price", for a picture."""
    names = [f"{number}: {name}".removesuffix(": ") for number, name in groups["name"].items()]
    return pd.Series(pd.Categorical.from_codes(labels, names), name="cluster")


def _traits(
    columns: tuple[SourceColumn, ...], own: Floats, others: Floats, spreads: Floats
) -> Iterator[Trait]:
    effects = np.nan_to_num(np.abs(own - others) / spreads)
    sizes = np.maximum.reduceat(effects, [column.features.start for column in columns])
    sizes *= [bool(column.write or column.categories) for column in columns]
    for place in np.argsort(-sizes, kind="stable")[:_MOST_TRAITS]:
        if sizes[place] >= _LEAST_EFFECT:
            yield _trait(columns[place], own, others)


def _trait(column: SourceColumn, own: Floats, others: Floats) -> Trait:
    if column.write is not None:
        is_high = own[column.features.start] > others[column.features.start]
        return Trait(
            f"{'high' if is_high else 'low'} {column.name}",
            "{} averages {} (others {})".format(column.name, *column.contrast(own, others)),
        )
    here, there = column.shares(own), column.shares(others)
    most = int(np.argmax(here - there))
    category = column.categories[most]
    return Trait(
        f"{column.name} {category}",
        f"{column.name} is {category} in {here[most]:.0%} (others {there[most]:.0%})",
    )
