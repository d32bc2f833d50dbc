"""When to search, how to sweep, and when to give up.

Decisions rest on counts and never on the clock, so a fit is repeatable.
"""

import math
from typing import Literal

from graphfit.core.pairs.sampling import Sample
from graphfit.fitting.sweeps import Style

Step = Literal["sweep", "nearby", "sample", "scan"]

_RELAXED = Style(relaxation=1.4, multiplier_step=0.5, momentum=False)
_ACCELERATED = Style(relaxation=1.0, multiplier_step=1.0, momentum=True)
# Over-relaxation is faster on most tables. Momentum takes over when that is slow, and early on
# data so flat that it is sure to be.
_MOST_RELAXED_SWEEPS = 500
_FLAT_CURVATURE = 0.06
_SWEEPS_TO_JUDGE_CURVATURE = 24
_LEAST_STALL = 1000
_LEAST_MULTIPLIER_STEP = 0.1

_SHORTEST_ROUND, _LONGEST_ROUND = 8, 64
# Rough costs, in sweeps: a scan's fixed part, one more for so many points, and a nearby search.
_SCAN_SWEEPS = 12
_POINTS_PER_SWEEP = 300
_NEARBY_SWEEPS = 14
_SAMPLE_SWEEPS = 60  # the most for a scan that samples
_FRUITFUL = 0.3  # new pairs a point, for which a nearby search is worth repeating
_MANY_ADDED, _FEW_ADDED = 0.05, 0.001
# On large tables, scans of a sample come before the first of all pairs.
_LEAST_POINTS_TO_SAMPLE = 40_000
_MOST_SAMPLES = 2
_SAMPLE_SHARE, _LARGEST_SAMPLE, _UNPROVEN_SAMPLE = 0.2, 100_000, 4000
_SETTLED = 30  # times the tolerance
_LEVELLED = 0.004  # ends a fit that needs no proof; what is left to gain is then about as much

# The limit on effort. Small problems are cheap, so they get more sweeps.
_MOST_SCANS = 200
_MOST_SWEEPS = 200_000
_LEAST_VISITS = 1e9


class Pacing:
    """Steers one solve."""

    def __init__(
        self, n_points: int, tol: float, *, nearby: bool, sampled: bool, warm: bool
    ) -> None:
        self._n_points, self._tol, self._searches_nearby = n_points, tol, nearby
        self._sampled, self._objectives = sampled, [(0, math.inf)]
        self._scan_cost = _SCAN_SWEEPS + n_points / _POINTS_PER_SWEEP
        if sampled:
            self._scan_cost = min(self._scan_cost, _SAMPLE_SWEEPS)
        self._samples_first = nearby and not sampled and n_points >= _LEAST_POINTS_TO_SAMPLE
        self._samples_left = _MOST_SAMPLES * self._samples_first
        self.style = _RELAXED
        self.sweeps = self.scans = 0
        self._visits = self._searched_at = self._nearby_in_a_row = 0
        self._added = 0.0 if warm else math.inf
        self._full_gap, self._scan_found_many = 1.0, True
        self._least_error, self._improved_at = math.inf, 0

    @property
    def round_length(self) -> int:
        """How many sweeps to make before the next look."""
        return min(max(2 * (self.sweeps // 24), _SHORTEST_ROUND), _LONGEST_ROUND)

    @property
    def sample(self) -> Sample:
        """The pairs for the next scan that does not take them all."""
        size = min(int(_SAMPLE_SHARE * self._n_points), _LARGEST_SAMPLE)
        return Sample(_UNPROVEN_SAMPLE if self._sampled else size, self.scans + self._samples_left)

    @property
    def sample_confirms(self) -> bool:
        """Whether the last scan found so little that a sample will show any local error left."""
        return self._samples_first and self._added <= _FEW_ADDED * self._n_points

    @property
    def exhausted(self) -> bool:
        """Whether the limit on effort is reached. Flat data needs about ``50 sqrt(n)`` sweeps."""
        long = self.sweeps >= 10_000 + 200 * math.sqrt(self._n_points)
        spent = long and self._visits >= _LEAST_VISITS
        return spent or self.sweeps >= _MOST_SWEEPS or self.scans >= _MOST_SCANS

    @property
    def stalled(self) -> bool:
        """Whether the last half of the sweeps has failed to halve the error."""
        return self.sweeps - self._improved_at > max(_LEAST_STALL, self._improved_at)

    def swept(self, count: int, n_edges: int, curvature: float, error: float) -> None:
        """Record a round of sweeps, and choose the style of the next."""
        if self.stalled:
            step = max(self.style.multiplier_step / 3, _LEAST_MULTIPLIER_STEP)
            self.style = self.style._replace(multiplier_step=step)
            self._least_error = math.inf
        self.sweeps += count
        self._visits += count * n_edges
        if error < self._least_error / 2:
            self._least_error, self._improved_at = error, self.sweeps
        flat = self.sweeps >= _SWEEPS_TO_JUDGE_CURVATURE and curvature < _FLAT_CURVATURE
        if not self.style.momentum and (flat or self.sweeps > _MOST_RELAXED_SWEEPS):
            self.style = _ACCELERATED

    def next_step(self, error: float) -> Step:
        """What to do, given how far the candidates' own problem is from solved."""
        waited, scan_cost = self.sweeps - self._searched_at, self._scan_cost
        if self.stalled:
            return "scan"
        # Nearby searches go on while they cost less than a scan in all, and find enough.
        allowed = scan_cost / _NEARBY_SWEEPS
        fruitful = self._added > self._n_points * _FRUITFUL
        nearby = self._nearby_in_a_row + 1 < allowed and fruitful and self._searches_nearby
        step: Step = "nearby" if nearby else "sample" if self._samples_left else "scan"
        # The pairs that a scan finds widen the gap, so a dear one waits for room to spare.
        if error <= (0.5 if self._samples_first else 0.8) * self._tol:
            return step
        if step == "scan" and self._samples_first and not self.scans:
            # Pairs that this scan clears by its margin then stay clear, so one more scan will do.
            due = error <= _SETTLED * self._tol or waited >= scan_cost
        elif step != "scan" or self._sampled or self._added > _MANY_ADDED * self._n_points:
            due = waited >= min(self.sweeps / 10, 2 * (_NEARBY_SWEEPS if nearby else scan_cost))
        else:
            # Close to the end, the scan that proves the bound can also find the last pairs.
            worthwhile = self._added > 0 and error > _SETTLED * self._tol and waited >= scan_cost / 2
            due = worthwhile and (error <= self._full_gap / 10 or waited >= self.sweeps / 3)
            due |= self._scan_found_many
        return step if due else "sweep"

    def has_levelled(self, objective: float) -> bool:
        """Record an objective, and tell whether the last third of the sweeps hardly lowered it."""
        self._objectives.append((self.sweeps, objective))
        earlier = min(value for sweeps, value in self._objectives if 3 * sweeps <= 2 * self.sweeps)
        return earlier <= objective * (1 + _LEVELLED)

    def searched_nearby(self, added: int) -> None:
        """Record a search among neighbours' neighbours."""
        self._searched(added)
        self._nearby_in_a_row += 1

    def sampled(self, added: int) -> None:
        """Record a scan of a sample."""
        self._searched(added)
        self._samples_left = (self._samples_left - 1) * (added > _MANY_ADDED * self._n_points)

    def scanned(self, added: int, gap: float) -> None:
        """Record a scan of all pairs."""
        self._searched(added)
        self._full_gap, self._nearby_in_a_row = gap, 0
        self._scan_found_many = added > _MANY_ADDED * self._n_points
        self.scans += 1

    def _searched(self, added: int) -> None:
        self._searched_at, self._added = self.sweeps, added
        if added > _MANY_ADDED * self._n_points:  # the error rises, and that is no stall
            self._least_error = math.inf
