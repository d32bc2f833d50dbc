"""When to search, how to sweep, and when to give up.

Decisions rest on counts and never on the clock, so a fit is repeatable.
"""

import math
from typing import Literal

from graphfit.fitting.solver.sweeps import Style
from graphfit.search.sampling import Sample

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
# Rough costs, in sweeps: a scan's fixed part, and one more for so many points.
_SCAN_SWEEPS = 12
_POINTS_PER_SWEEP, _FLAT_POINTS_PER_SWEEP = 300, 3000
_SAMPLE_SWEEPS = 60  # the most for a scan that samples
_FRUITFUL = 0.3  # new pairs a point, for which a nearby search is worth repeating
_MANY_ADDED, _FEW_ADDED = 0.05, 0.001
# On large tables, scans of a sample come before the first of all pairs.
_LEAST_POINTS_TO_SAMPLE = 40_000
_MOST_SAMPLES = 2
_SAMPLE_SHARE, _LARGEST_SAMPLE, _UNPROVEN_SAMPLE = 0.2, 100_000, 4000
_SETTLED = 30  # times the tolerance
_UNPROVEN_NEARBY = 6  # searches between two samples, at most
_LEVELLED = 0.004  # ends a fit that needs no proof

# The limit on effort. Small problems are cheap, so they get more sweeps.
_MOST_SCANS = 200
_MOST_SWEEPS = 200_000
_LEAST_VISITS = 1e9


class Pacing:
    """Steers one solve."""

    def __init__(
        self, n_points: int, tol: float, *, nearby_cost: float, sampled: bool, warm: bool
    ) -> None:
        self._n_points, self._tol, self._nearby_cost = n_points, tol, nearby_cost
        self._sampled, self._objectives = sampled, [(0, math.inf)]
        self._is_large = n_points >= _LEAST_POINTS_TO_SAMPLE and nearby_cost < math.inf
        self._is_flat, self._samples_left = False, _MOST_SAMPLES
        self.style = _RELAXED
        self.sweeps = self.scans = 0
        self._visits = self._searched_at = self._nearby_in_a_row = 0
        self._added = self._added_nearby = 0.0 if warm else math.inf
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

    @property
    def _scan_cost(self) -> float:
        density = _FLAT_POINTS_PER_SWEEP if self._is_flat else _POINTS_PER_SWEEP
        cost = _SCAN_SWEEPS + self._n_points / density
        return min(cost, _SAMPLE_SWEEPS) if self._sampled else cost

    @property
    def _samples_first(self) -> bool:
        return self._is_large and not (self._sampled or self._is_flat)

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
        self._is_flat = self.sweeps >= _SWEEPS_TO_JUDGE_CURVATURE and curvature < _FLAT_CURVATURE
        if not self.style.momentum and (self._is_flat or self.sweeps > _MOST_RELAXED_SWEEPS):
            self.style = _ACCELERATED

    def next_step(self, error: float) -> Step:
        """What to do, given how far the candidates' own problem is from solved."""
        waited, scan_cost = self.sweeps - self._searched_at, self._scan_cost
        if self.stalled:
            return "scan"
        step = self._next_search()
        # The pairs that a scan finds widen the gap, so a dear one waits for room to spare.
        if error <= (0.5 if self._samples_first else 0.8) * self._tol:
            return step
        if step == "scan" and self._samples_first and not self.scans:
            # Pairs that this scan clears by its margin then stay clear, so one more scan will do.
            due = error <= _SETTLED * self._tol or waited >= scan_cost
        elif step != "scan" or self._sampled or self._added > _MANY_ADDED * self._n_points:
            cost = self._nearby_cost if step == "nearby" else scan_cost
            due = waited >= min(self.sweeps / 10, 2 * cost)
        else:
            # Close to the end, the scan that proves the bound can also find the last pairs.
            worthwhile = (
                self._added > 0 and error > _SETTLED * self._tol and waited >= scan_cost / 2
            )
            due = worthwhile and (error <= self._full_gap / 10 or waited >= self.sweeps / 3)
            # A pair that is found late starts a long convergence afresh.
            due |= self._scan_found_many or waited >= max(self.sweeps / 10, 15 * scan_cost)
        return step if due else "sweep"

    def _next_search(self) -> Step:
        # Nearby searches go on while they cost less than a scan in all, and find enough.
        allowed, added = self._scan_cost / self._nearby_cost, self._added
        if self._sampled and allowed:  # a small sample finds too few pairs to replace them
            allowed, added = _UNPROVEN_NEARBY, max(added, self._added_nearby)
        if self._nearby_in_a_row + 1 < allowed and added > _FRUITFUL * self._n_points:
            return "nearby"
        return "sample" if self._samples_first and self._samples_left else "scan"

    def has_levelled(self, objective: float) -> bool:
        """Record an objective, and tell whether the last third of the sweeps hardly lowered it."""
        self._objectives.append((self.sweeps, objective))
        earlier = min(value for sweeps, value in self._objectives if 3 * sweeps <= 2 * self.sweeps)
        return earlier <= objective * (1 + _LEVELLED)

    def searched_nearby(self, added: int) -> None:
        """Record a search among neighbours' neighbours."""
        self._searched(added)
        self._nearby_in_a_row, self._added_nearby = self._nearby_in_a_row + 1, added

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
