"""When a solve is over. These are pure functions of counts and errors, never of the clock."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from graphfit.core.certificate import Status

_LEVELLED, _SETTLED_ERROR, _BRISK_ERROR = 0.007, 0.06, 0.1
_STILL = 0.3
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


def has_levelled(
    objectives: Sequence[tuple[int, float]],
    error: float,
    tol: float,
    *,
    is_lagging: bool = False,
    is_brisk: bool = False,
) -> bool:
    """Whether little is left to gain, given ``(sweeps, objective)`` before each sample so far.

    That is so if the last third of the sweeps hardly gained. It is also so if the candidates' own
    problem has a small `error`, and the gains fall so fast that all later ones add up to little.
    While residuals lag, the objective rises and falls, and says nothing until the error is small.
    A `brisk` solve has many dimensions and samples all pairs, so its gains fall ever faster.
    """
    if is_lagging and error > max(_SETTLED_ERROR, tol):
        return False
    now, latest = objectives[-1]
    earlier = min(
        (value for sweeps, value in objectives if 3 * sweeps <= 2 * now), default=math.inf
    )
    level = max(_LEVELLED, tol)
    if latest > min(value for _, value in objectives) * (1 + level):
        return False  # a setback is no sign that little is left
    if earlier <= latest * (1 + level):
        return True
    if len(objectives) < 3 or error > max(_BRISK_ERROR if is_brisk else _SETTLED_ERROR, tol):
        return False
    before, last = (a[1] - b[1] for a, b in pairwise(objectives[-3:]))
    if not 0 <= last < before:
        return False
    ratio = (last / before) ** (2 if is_brisk else 1)  # of each later gain to the one before
    return last * ratio / (1 - ratio) < level * latest


def is_still(before: float, after: float, tol: float) -> bool:
    """Whether a round has gained so little that one more is not worth its time."""
    return 0 <= before - after <= _STILL * max(_LEVELLED, tol) * after


def is_exhausted(n_points: int, sweeps: int, visits: int, scans: int) -> bool:
    """Whether the limit on effort is reached. Flat data needs about ``50 sqrt(n)`` sweeps."""
    is_long = sweeps >= 10_000 + 200 * math.sqrt(n_points) and visits >= _LEAST_VISITS
    return is_long or sweeps >= _MOST_SWEEPS or scans >= _MOST_SCANS
