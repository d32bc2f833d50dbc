"""How to sweep, and for how long before the next look."""

import math

from graphfit.fitting.solver.pricing import STEEP_CURVATURE
from graphfit.fitting.solver.sweeps import Style

# Light momentum is fastest on most tables.
LIGHT = Style(relaxation=1.1, multiplier_step=1.0, symmetric=False, ramp=20, most_momentum=0.85)
# Where rows have many dimensions of their own, a point's edges all pull it one way, and in a fixed
# order they pass the error round in circles. At first, momentum there is not worth its cost.
SHUFFLED = LIGHT._replace(relaxation=1.15, ramp=12, most_momentum=0.7, shuffled=True)
PLAIN = SHUFFLED._replace(multiplier_step=1.5, most_momentum=0.0)
# On flat data the residuals lag. Full steps could then oscillate, and shorter ones still may.
LAGGING = LIGHT._replace(relaxation=0.85, most_momentum=0.0)
_UPTAKE, _UPTAKE_POWER, _LEAST_UPTAKE = 0.07, 0.4, 1e-3  # the power is of the curvature
_SHORTENING, _LEAST_RELAXATION = 0.5, 0.3
# Full momentum takes over when any of those is slow, and on flat data whose residuals cannot lag.
FULL = Style(relaxation=1.0, multiplier_step=1.0, symmetric=True, ramp=6, most_momentum=1.0)
# A stall may be an oscillation with the multipliers, so they are slowed from then on. Or it may be
# noise that the momentum feeds, so a part of each doubling of the sweeps is spent with less of it.
STEADY = FULL._replace(multiplier_step=0.2)
CALM = STEADY._replace(most_momentum=0.97)
_CALM_SHARE = 0.4
_MOST_PLAIN_SWEEPS = 32
_PATIENCE = 40  # sweeps in which light momentum must halve the error, unless the graph grows
_FLAT_CURVATURE, _SURELY_STEEP_CURVATURE = 0.06, 0.9
_SWEEPS_TO_JUDGE_CURVATURE = 24
_LEAST_STALL, _LEAST_LAGGING_STALL = 1000, 250
_PLAIN_ROUND, _SHORTEST_ROUND, _LONGEST_ROUND = 4, 8, 160
_ROUND_SHARE = 8
_FORESEEN_SHARE, _LONGEST_FORESEEN = 0.7, 32  # a round that overshoots could pass over a scan
# Momentum is dropped at this share of the sweeps so far. While it runs it adds about tenfold to the
# error, so it is dropped sooner where that may end the solve.
_LEAST_RESTART_AGE, _RESTART_SHARE, _LATE_RESTART_SHARE, _LATE_ERROR = 300, 2 / 3, 1 / 4, 10


class SweepPolicy:
    """Chooses the style of the sweeps from how fast the error falls."""

    def __init__(self, tol: float, *, can_lag: bool = False) -> None:
        self.style, self.sweeps, self.is_flat = PLAIN, 0, False
        self._tol, self._can_lag = tol, can_lag
        self._error = self._halved_error = math.inf
        self._halved_at = self._grown_at = 0
        self._pace = 0.0  # the fall in the error's logarithm for each sweep

    def round_length(self, goal: float = math.inf) -> int:
        """How many sweeps to make next: an even number, and a share of those so far.

        A look costs about a dozen sweeps, so a round is longer while the error is far from `goal`.
        """
        if self.style == PLAIN:
            return _PLAIN_ROUND
        length: float = max(self.sweeps // _ROUND_SHARE, _SHORTEST_ROUND)
        # With a lag, longer rounds only take more sweeps.
        if self.style.uptake == 1 and self._pace > 0 and 0 < goal < self._error:
            needed = _FORESEEN_SHARE * math.log(self._error / goal) / self._pace + 1
            length = max(length, min(needed, self.sweeps / 2, _LONGEST_FORESEEN))
        return min(2 * int(length / 2), _LONGEST_ROUND)

    @property
    def is_stalled(self) -> bool:
        """Whether the last half of the sweeps has failed to halve the error."""
        return self.sweeps - self._halved_at > max(_LEAST_STALL, self._halved_at)

    def wants_restart(self, age: int) -> bool:
        """Whether to drop momentum of this `age`. Left to grow, it damps the error ever less."""
        share = _LATE_RESTART_SHARE if self._error < _LATE_ERROR * self._tol else _RESTART_SHARE
        return age > max(_LEAST_RESTART_AGE, share * self.sweeps)

    def record_growth(self) -> None:
        """Record that many new pairs came in, and raised the error."""
        self._grown_at = self.sweeps

    def record(self, count: int, curvature: float, error: float) -> None:
        """Record a round of sweeps, and choose the style of the next."""
        if 0 < error < self._error < math.inf:
            self._pace = math.log(self._error / error) / count
        self.sweeps, self._error = self.sweeps + count, error
        if error < self._halved_error / 2:
            self._halved_error, self._halved_at = error, self.sweeps
        self.is_flat = self.sweeps >= _SWEEPS_TO_JUDGE_CURVATURE and curvature < _FLAT_CURVATURE
        if self.style.symmetric:
            self.style = self._with_full_momentum()
        elif self.style.uptake < 1 or (self.is_flat and self._can_lag):
            self.style = self._lagging(curvature)
        else:
            self.style = self._with_light_momentum(curvature)

    def _with_light_momentum(self, curvature: float) -> Style:
        if self.is_flat or self.sweeps - max(self._halved_at, self._grown_at) > _PATIENCE:
            return FULL
        if self.style == LIGHT:
            return SHUFFLED if curvature > _SURELY_STEEP_CURVATURE else LIGHT
        if curvature <= STEEP_CURVATURE and self.sweeps > _PLAIN_ROUND:  # or it is too soon to say
            return LIGHT
        return SHUFFLED if self.sweeps > _MOST_PLAIN_SWEEPS else self.style

    def _lagging(self, curvature: float) -> Style:
        style = self.style if self.style.uptake < 1 else LAGGING
        if self.sweeps - self._halved_at > max(_LEAST_LAGGING_STALL, self._halved_at):
            # The next style is judged by its own errors.
            self._halved_error, self._halved_at = math.inf, self.sweeps
            style = style._replace(relaxation=_SHORTENING * style.relaxation)
        if style.relaxation < _LEAST_RELAXATION:
            return FULL
        return style._replace(uptake=max(_UPTAKE * curvature**_UPTAKE_POWER, _LEAST_UPTAKE))

    def _with_full_momentum(self) -> Style:
        if not (self.is_stalled or self.style == CALM):
            return self.style
        return CALM if self.is_stalled and math.log2(self.sweeps) % 1 < _CALM_SHARE else STEADY
