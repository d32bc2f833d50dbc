"""How to sweep, and for how long before the next look."""

import math

from graphfit.fitting.solver.sweeps import Style

# Light momentum is faster on most tables. Full momentum takes over when that is slow, and early on
# data so flat that it is sure to be.
LIGHT = Style(relaxation=1.15, multiplier_step=1.0, symmetric=False, ramp=12, most_momentum=0.7)
FULL = Style(relaxation=1.0, multiplier_step=1.0, symmetric=True, ramp=6, most_momentum=1.0)
# A stall may be an oscillation with the multipliers, so they are slowed from then on. Or it may be
# noise that the momentum feeds, so a part of each doubling of the sweeps is spent with less of it.
STEADY = FULL._replace(multiplier_step=0.2)
CALM = STEADY._replace(most_momentum=0.97)
_CALM_SHARE = 0.4
_MOST_LIGHT_SWEEPS = 500
_FLAT_CURVATURE = 0.06
_SWEEPS_TO_JUDGE_CURVATURE = 24
_LEAST_STALL = 1000
_SHORTEST_ROUND, _LONGEST_ROUND = 6, 160
_ROUND_SHARE = 12
_LEAST_RESTART_AGE = 300


class SweepPolicy:
    """Chooses the style of the sweeps from how fast the error falls."""

    def __init__(self) -> None:
        self.style, self.sweeps, self.is_flat = LIGHT, 0, False
        self._least_error, self._halved_at = math.inf, 0

    @property
    def round_length(self) -> int:
        """How many sweeps to make next: an even number, and a small share of those so far."""
        return min(max(2 * (self.sweeps // _ROUND_SHARE // 2), _SHORTEST_ROUND), _LONGEST_ROUND)

    @property
    def is_stalled(self) -> bool:
        """Whether the last half of the sweeps has failed to halve the error."""
        return self.sweeps - self._halved_at > max(_LEAST_STALL, self._halved_at)

    def wants_restart(self, age: int) -> bool:
        """Whether to drop momentum of this `age`. Left to grow, it damps the error ever less."""
        return age > max(_LEAST_RESTART_AGE, self.sweeps / 2)

    def record(self, count: int, curvature: float, error: float) -> None:
        """Record a round of sweeps, and choose the style of the next."""
        self.sweeps += count
        if error < self._least_error / 2:
            self._least_error, self._halved_at = error, self.sweeps
        self.is_flat = self.sweeps >= _SWEEPS_TO_JUDGE_CURVATURE and curvature < _FLAT_CURVATURE
        if self.style == LIGHT and (self.is_flat or self.sweeps > _MOST_LIGHT_SWEEPS):
            self.style = FULL
        if self.is_stalled or self.style == CALM:
            is_calm = self.is_stalled and math.log2(self.sweeps) % 1 < _CALM_SHARE
            self.style = CALM if is_calm else STEADY
