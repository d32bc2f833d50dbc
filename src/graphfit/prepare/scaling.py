"""Choosing how to scale the columns of a table."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from graphfit.core.arrays import Booleans, Floats
from graphfit.core.checks import check_choice
from graphfit.core.space import Scaling

Scale = Literal["auto", "standard", "none"]
# A column that varies by less than this share of its size holds rounding error only.
_ROUNDING = 4 * np.finfo(np.float64).eps
# Pixels: many columns with like ranges, which often rest on one background value.
_PIXEL_COLUMNS = 32
_PIXEL_RANGE_RATIO = 2.0
_BACKGROUND_SHARE = 0.2
# A column that leaves its median in fewer rows than this is not magnified any further.
_LEAST_ACTIVITY = 0.1
_LEAST_PARTS = 4
_LEAST_VECTOR_COLUMNS = 32
# Beside other columns, a vector varies as much as they all do, or as this many.
_LEAST_VECTOR_VARIANCE = 4.0


def fit_scaling(
    rows: Floats, scale: Scale, *, centre: bool = True, vectors: Sequence[slice] = ()
) -> Scaling | None:
    """The scaling that `scale` asks for, or None to leave the rows as they are.

    "standard" gives each column unit population variance. So does "auto", except that it leaves
    pixels and a category's indicators alone, scales the parts of a whole or of a vector by one
    common factor, and does not magnify a column that is nearly constant. Vectors of unit length are
    recognised, and `vectors` can name others. Pass ``centre=False`` where the origin matters.
    """
    check_choice("scale", scale, get_args(Scale))
    if scale == "none":
        return None
    low, high = rows.min(axis=0), rows.max(axis=0)
    if scale == "auto" and _are_pixels(rows, low, high):
        return None
    variances = rows.var(axis=0)
    deviations = np.sqrt(variances)
    varies = (high - low > _ROUNDING * np.maximum(high, -low)) & (deviations > 0)
    if scale == "auto":
        activity = _activity(rows)
        is_part = varies & _parts_of_a_whole(rows, low, deviations)
        common = np.sqrt(np.mean(deviations[is_part] ** 2)) if is_part.any() else 0
        damping = np.sqrt(_LEAST_ACTIVITY / np.clip(activity, 1 / len(rows), _LEAST_ACTIVITY))
        deviations = np.where(is_part, common, deviations * damping)
        deviations[_indicators(rows, low, high)] = 1
        vectors = vectors or _unit_vectors(rows, low, high)
        for block in vectors:
            deviations[block] = np.inf
        others = (variances[varies] / deviations[varies] ** 2).sum()
        for block in vectors:
            deviations[block] = np.sqrt(
                variances[block].sum() / max(others, _LEAST_VECTOR_VARIANCE)
            )
    divisor = np.where(varies, deviations, np.maximum(np.abs(rows[0]), 1.0))
    return Scaling(rows.mean(axis=0) if centre else np.zeros(rows.shape[1]), divisor)


def _activity(rows: Floats) -> Floats:
    """The share of rows in which a column leaves its median, or 1 where that cannot be small."""
    activity, repeats = np.ones(rows.shape[1]), (rows[1:] == rows[:-1]).sum(axis=0)
    steady = repeats + 1 >= (1 - 2 * _LEAST_ACTIVITY) * len(rows)
    activity[steady] = (rows[:, steady] != np.median(rows[:, steady], axis=0)).mean(axis=0)
    return activity


def _indicators(rows: Floats, low: Floats, high: Floats) -> Booleans:
    """The runs of columns that are mostly 0 or 1, and of which a row has one at most.

    As they are, two categories lie as far apart as two typical values of a standardised number,
    however many categories there are.
    """
    is_binary = (low == 0) & (high == 1)
    found, start, taken = np.zeros(len(is_binary), dtype=bool), -1, np.zeros(len(rows))
    for column in np.flatnonzero(is_binary).tolist():
        values = rows[:, column]
        if np.mean((values == 0) | (values == 1)) < 0.5:
            is_binary[column] = False
        elif start >= 0 and is_binary[column - 1] and (taken + values).max() <= 1 + 1e-6:
            found[start : column + 1], taken = True, taken + values
        else:
            start, taken = column, values
    return found


def _unit_vectors(rows: Floats, low: Floats, high: Floats) -> list[slice]:
    """The long runs of columns in which the longest row has a length of about 1."""
    is_short = (low >= -1) & (high < 1)
    steps = np.flatnonzero(np.diff(is_short, prepend=False, append=False))
    runs = [slice(start, stop) for start, stop in steps.reshape(-1, 2)]
    return [
        run
        for run in runs
        if run.stop - run.start >= _LEAST_VECTOR_COLUMNS
        and 0.5 < np.sqrt(np.einsum("ij,ij->i", rows[:, run], rows[:, run]).max()) < 1.01
    ]


def _are_pixels(rows: Floats, low: Floats, high: Floats) -> bool:
    ranges = high - low
    varies = ranges > 0
    if varies.sum() < _PIXEL_COLUMNS:
        return False
    least, most = low.min(), high.max()
    background = max((rows == least).mean(axis=0)[varies].mean(), (rows == most).mean())
    return bool(
        most - least <= _PIXEL_RANGE_RATIO * np.median(ranges[varies])
        and background >= _BACKGROUND_SHARE
    )


def _parts_of_a_whole(rows: Floats, low: Floats, deviations: Floats) -> Booleans:
    """The columns that vary more than the rows' totals do, as percentages would."""
    slack = rows.sum(axis=1).std()
    is_part = (low >= 0) & (deviations > slack / 2)
    is_whole = slack < 0.1 * np.linalg.norm(deviations[is_part])
    return is_part & (is_whole and is_part.sum() >= _LEAST_PARTS)
