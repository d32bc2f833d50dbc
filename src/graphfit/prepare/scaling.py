"""Choosing how to scale the columns of a table."""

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


def fit_scaling(rows: Floats, scale: Scale, *, centre: bool = True) -> Scaling | None:
    """The scaling that `scale` asks for, or None to leave the rows as they are.

    "standard" gives each column unit population variance. So does "auto", except that it leaves
    pixels alone, scales the parts of a whole by one common factor, and does not magnify a column
    that is nearly constant. Pass ``centre=False`` where the origin matters, as for cosines.
    """
    check_choice("scale", scale, get_args(Scale))
    if scale == "none" or (scale == "auto" and _are_pixels(rows)):
        return None
    deviations = rows.std(axis=0)
    varies = (np.ptp(rows, axis=0) > _ROUNDING * np.abs(rows).max(axis=0)) & (deviations > 0)
    if scale == "auto":
        activity = (rows != np.median(rows, axis=0)).mean(axis=0)
        is_part = varies & _parts_of_a_whole(rows, deviations)
        common = np.sqrt(np.mean(deviations[is_part] ** 2)) if is_part.any() else 0
        damping = np.sqrt(_LEAST_ACTIVITY / np.clip(activity, 1 / len(rows), _LEAST_ACTIVITY))
        deviations = np.where(is_part, common, deviations * damping)
    divisor = np.where(varies, deviations, np.maximum(np.abs(rows[0]), 1.0))
    return Scaling(rows.mean(axis=0) if centre else np.zeros(rows.shape[1]), divisor)


def _are_pixels(rows: Floats) -> bool:
    ranges = np.ptp(rows, axis=0)
    varies = ranges > 0
    if varies.sum() < _PIXEL_COLUMNS:
        return False
    low, high = rows.min(), rows.max()
    background = max((rows == low).mean(axis=0)[varies].mean(), (rows == high).mean())
    return bool(
        high - low <= _PIXEL_RANGE_RATIO * np.median(ranges[varies])
        and background >= _BACKGROUND_SHARE
    )


def _parts_of_a_whole(rows: Floats, deviations: Floats) -> Booleans:
    """The columns that vary more than the rows' totals do, as percentages would."""
    slack = rows.sum(axis=1).std()
    is_part = (rows.min(axis=0) >= 0) & (deviations > slack / 2)
    is_whole = slack < 0.1 * np.linalg.norm(deviations[is_part])
    return is_part & (is_whole and is_part.sum() >= _LEAST_PARTS)
