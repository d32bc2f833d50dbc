"""When to search, how to sweep, and when to give up. Decisions rest on counts, never on time."""

import math

from graphfit.fitting.descent import Descent
from graphfit.fitting.sweeps import Style

_RELAXED = Style(relaxation=1.4, multiplier_step=0.5, momentum=False)
_ACCELERATED = Style(relaxation=1.0, multiplier_step=0.5, momentum=True)
_FLAT = 0.05
_LATE = 600
_STIFFENING = 6
_GROW = 0.1
_RATIO = 0.1
_SHORTEST_ROUND = 8
_ROUNDS = 12
_FEW = 0.05
_NEARBY = 2000


class Pacing:
    """Steers one solve."""

    def __init__(self, n_points: int, tol: float) -> None:
        self._n_points, self._tol = n_points, tol
        self.style = _RELAXED
        self.sweeps = self.scans = 0
        self._visits = 0
        self._searched_at = 0
        self._nearby_in_a_row = 0
        self._added = math.inf
        self._full_gap = 1.0
        self.bound_is_stuck = False

    @property
    def round_length(self) -> int:
        return min(64, max(_SHORTEST_ROUND, self.sweeps // _ROUNDS // 2 * 2))

    @property
    def exhausted(self) -> bool:
        enough = self.sweeps >= 10_000 + 100 * math.sqrt(self._n_points) and self._visits >= 1e9
        return enough or self.sweeps >= 200_000 or self.scans >= 200

    @property
    def prefers_nearby(self) -> bool:
        size = self._n_points / _NEARBY
        share = min(0.3, max(0.005, 1 / size))
        return self._nearby_in_a_row + 1 < size and self._added > self._n_points * share

    def swept(self, descent: Descent, count: int) -> None:
        self.sweeps += count
        self._visits += count * len(descent.products)
        flat = self.sweeps >= 24 and descent.constraint.curvature(descent.pulls) < _FLAT
        if not self.style.momentum and (flat or self.sweeps > _LATE):
            self.style = _ACCELERATED
            descent.constraint.stiffen(_STIFFENING)

    def wants_search(self, gap: float, error: float) -> bool:
        waited = self.sweeps - self._searched_at
        if gap <= 0.8 * self._tol and error <= 0.8 * math.sqrt(self._tol):
            return True
        if self._added > _FEW * self._n_points:
            return waited >= _GROW * self.sweeps
        due = gap <= _RATIO * self._full_gap or waited >= self.sweeps / 3
        return due and self._added > 0 and gap > 30 * self._tol

    def searched_nearby(self, added: int) -> None:
        self._searched_at, self._added = self.sweeps, added
        self._nearby_in_a_row += 1

    def scanned(self, added: int, gap: float) -> None:
        self._searched_at, self._added, self._full_gap = self.sweeps, added, gap
        self._nearby_in_a_row = 0
        self.scans += 1
