"""When a solve is over. These are pure functions of counts and errors, never of the clock."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from graphfit.core.certificate import Status

_LEVELLED = 0.004
_OUT_OF_REACH = 10
# The limit on effort. Small problems are cheap, so they get more sweeps.
_MOST_SCANS = 200
_MOST_SWEEPS = 200_000
_LEAST_VISITS = 1e9


class Standing(NamedTuple):
    """Where a solve stands after a scan of all pairs."""

    gap: float  # between the best objective and the best bound
    local_error: float  # counts each pair on its own scale, however little it adds to the gap
    worst: float  # the largest violation of any condition for an optimum
    is_stuck: bool  # more sweeps are unlikely to help
    is_last: bool  # the time or the effort is spent


def verdict(standing: Standing, tol: float) -> Status | None:
    """The status with which to end, or None to go on."""
    gap, local_error, worst, is_stuck, is_last = standing
    if gap <= tol:
        # One outlier can be nearly all of the objective, and hide a poor graph elsewhere.
        return "optimal" if local_error <= tol or is_stuck or is_last else None
    if worst <= tol and (is_last or (is_stuck and gap > _OUT_OF_REACH * tol)):
        return "stationary"
    return "stopped" if is_last else None


def has_levelled(objectives: Sequence[tuple[int, float]]) -> bool:
    """Whether the last third of the sweeps hardly gained, given ``(sweeps, objective)`` so far."""
    now, latest = objectives[-1]
    earlier = min(
        (value for sweeps, value in objectives if 3 * sweeps <= 2 * now), default=math.inf
    )
    return earlier <= latest * (1 + _LEVELLED)


def is_exhausted(n_points: int, sweeps: int, visits: int, scans: int) -> bool:
    """Whether the limit on effort is reached. Flat data needs about ``50 sqrt(n)`` sweeps."""
    is_long = sweeps >= 10_000 + 200 * math.sqrt(n_points) and visits >= _LEAST_VISITS
    return is_long or sweeps >= _MOST_SWEEPS or scans >= _MOST_SCANS
