"""Choosing how to scale the columns of a table."""

from typing import Literal, get_args

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.core.checks import check_choice
from graphfit.core.space import Scaling

Scale = Literal["auto", "standard", "none"]
# A column that varies by less than this share of its size holds rounding error only.
_ROUNDING = 4 * np.finfo(np.float64).eps
# Wide tables whose columns mostly span the same range, like pixels, have one unit.
_ONE_UNIT_COLUMNS = 32
_ONE_UNIT_RANGE_RATIO = 2.0


def fit_scaling(rows: Floats, scale: Scale, *, centre: bool = True) -> Scaling | None:
    """The scaling that `scale` asks for, or None to leave the rows as they are.

    "standard" gives each column unit population variance. "auto" does so unless the columns
    appear to share one unit. Pass ``centre=False`` where the origin matters, as for cosines.
    """
    check_choice("scale", scale, get_args(Scale))
    if scale == "none" or (scale == "auto" and _share_one_unit(rows)):
        return None
    varies = np.ptp(rows, axis=0) > _ROUNDING * np.abs(rows).max(axis=0)
    deviations = rows.std(axis=0)
    varies &= deviations > 0
    divisor = np.where(varies, deviations, np.maximum(np.abs(rows[0]), 1.0))
    return Scaling(rows.mean(axis=0) if centre else np.zeros(rows.shape[1]), divisor)


def _share_one_unit(rows: Floats) -> bool:
    ranges = np.ptp(rows, axis=0)
    ranges = ranges[ranges > 0]
    return len(ranges) >= _ONE_UNIT_COLUMNS and bool(
        ranges.max() <= _ONE_UNIT_RANGE_RATIO * np.median(ranges)
    )
