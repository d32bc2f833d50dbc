"""When to search for better pairs, and how. Costs are counted in sweeps."""

import math
from typing import Literal, NamedTuple

from graphfit.search.sampling import Sample

Search = Literal["nearby", "sample", "scan"]

# A scan's fixed cost, and one sweep more for so many points. Flat data lets it skip most pairs.
_SCAN_SWEEPS, _POINTS_PER_SWEEP, _FLAT_POINTS_PER_SWEEP = 30, 1000, 6000
# Pairs found for each point. Above these the graph is still growing, a nearby search is worth
# repeating at once, and a search is worth repeating before the end.
_GROWING, _FRUITFUL, FEW = 0.5, 1.5, 0.1
# Shares of the sweeps so far: the wait between searches during growth, and the longest wait.
_GROWTH_WAIT, _LONGEST_WAIT = 0.05, 0.3
_LEAST_LONG_WAIT = 3  # scans' worth of sweeps
_ERROR_FALL = 5

READY, _FAR_FROM_READY = 0.8, 8  # times the tolerance
_LEAST_POINTS_TO_SAMPLE, _MOST_SAMPLES = 100_000, 2
_SAMPLE_SHARE, _LARGEST_SAMPLE = 0.2, 100_000
_ROUGH_SCANS = 2
_TILT, _LEAST_TILTED_ERROR = 0.025, 0.08


class _Record(NamedTuple):
    search: Search
    sweeps: int
    added: float  # violating pairs found, for each point
    error: float


_START = _Record("scan", sweeps=0, added=math.inf, error=1.0)


class SearchPolicy:
    """Chooses the next search from what the earlier ones found."""

    def __init__(
        self, n_points: int, tol: float, nearby_cost: float, sample_size: int, *, certify: bool
    ) -> None:
        self._n_points, self._nearby_cost = n_points, nearby_cost
        self._tol, self._certify, self._sample_size = tol, certify, sample_size
        self._history: list[_Record] = []

    @property
    def scans(self) -> int:
        """How many scans there have been: of all pairs or, with no proof, of a sample."""
        return self._count("scan" if self._certify else "sample")

    @property
    def is_growing(self) -> bool:
        """Whether the last scan or sample found so many pairs that a bound would be useless."""
        return self._last_scan.added > _GROWING

    @property
    def _last_scan(self) -> _Record:
        scans = (record for record in reversed(self._history) if record.search != "nearby")
        return next(scans, _START)

    @property
    def is_settled(self) -> bool:
        """Whether the candidates will hardly change again, with a proof still to come."""
        return self._certify and not self.is_growing

    def sample_for(self, search: Search, error: float) -> Sample | None:
        """The pairs for a scan with no bound. What the first ones miss, later ones find."""
        if search == "scan":
            tilt = _TILT if self._tilts(error) else 0.0
            return Sample(math.inf, tilt=tilt) if self.scans < _ROUGH_SCANS else None
        size = min(_SAMPLE_SHARE * self._n_points, _LARGEST_SAMPLE)
        return Sample(size if self._certify else self._sample_size, self._count("sample"))

    def _tilts(self, error: float) -> bool:
        """At first the worst violations are long pairs, which gain little and are soon dropped."""
        return not self._history and error > max(_LEAST_TILTED_ERROR, self._tol)

    def record(self, search: Search, sweeps: int, n_added: int, error: float) -> None:
        """Record a search, and the error of the candidates' own problem at the time."""
        added = n_added / self._n_points
        if search == "scan" and self._tilts(error):
            added = max(added, 2 * _GROWING)  # it says nothing of the pairs that span gaps
        self._history.append(_Record(search, sweeps, added, error))

    def next_search(self, sweeps: int, error: float, is_flat: bool) -> Search | None:
        """The search that is due, given how far the candidates' own problem is from solved."""
        last, scan_cost = self._last, self._scan_cost(is_flat)
        search, waited = self._choose(last, scan_cost, is_flat), sweeps - last.sweeps
        # The pairs that a scan finds widen the gap, so it waits for room to spare.
        if error <= READY * self._tol:
            return search
        if (goal := self.goal(sweeps, is_flat)) == math.inf:
            return search if waited >= _GROWTH_WAIT * sweeps else None
        is_overdue = waited >= max(_LONGEST_WAIT * sweeps, _LEAST_LONG_WAIT * scan_cost)
        revealing = self._revealing(sweeps, error, scan_cost) if error <= goal else None
        return search if is_overdue else revealing

    def goal(self, sweeps: int, is_flat: bool) -> float:
        """The error for which the next search waits."""
        last, scan_cost = self._last, self._scan_cost(is_flat)
        if self._choose(last, scan_cost, is_flat) != "scan" or self.is_growing:
            return math.inf
        fallen = last.error / _ERROR_FALL
        return fallen if self._revealing(sweeps, fallen, scan_cost) else READY * self._tol

    def _revealing(self, sweeps: int, error: float, scan_cost: float) -> Search | None:
        """The best search that is worth its cost, for what the error hid from the last one.

        A pair that is found late starts a long convergence afresh. Close to the end, though, the
        scan that proves the bound can reveal pairs too.
        """
        if error <= _FAR_FROM_READY * self._tol:
            return None
        worth = math.sqrt(self._last_scan.added / FEW) * sweeps
        return "scan" if worth > scan_cost else "nearby" if worth > self._nearby_cost else None

    def has_just_searched(self, sweeps: int) -> bool:
        """Whether new pairs have yet to be swept, and so to show which others they make tight."""
        return self._last.sweeps == sweeps

    @property
    def _last(self) -> _Record:
        return self._history[-1] if self._history else _START

    def _scan_cost(self, is_flat: bool) -> float:
        return _SCAN_SWEEPS + self._n_points / (
            _FLAT_POINTS_PER_SWEEP if is_flat else _POINTS_PER_SWEEP
        )

    def _choose(self, last: _Record, scan_cost: float, is_flat: bool) -> Search:
        """Nearby searches go on while they find enough, and cost less than a scan in all."""
        can_walk = self._nearby_cost < math.inf
        allowed = scan_cost / self._nearby_cost
        if can_walk and not self._certify and self._history and self._sample_size < self._n_points:
            allowed = max(allowed, 2)  # only a nearby search finds what the samples leave out
        kinds = [record.search for record in reversed(self._history)]
        in_a_row = next((k for k, kind in enumerate(kinds) if kind != "nearby"), len(kinds))
        if in_a_row + 1 < allowed and last.added > (_FRUITFUL if in_a_row else _GROWING):
            return "nearby"
        is_large = self._n_points >= max(_LEAST_POINTS_TO_SAMPLE, self._sample_size)
        samples_first = (
            is_large
            and can_walk
            and not is_flat
            and self.is_growing
            and self._count("sample") < _MOST_SAMPLES
        )
        return "sample" if samples_first or not self._certify else "scan"

    def _count(self, search: Search) -> int:
        return sum(record.search == search for record in self._history)
