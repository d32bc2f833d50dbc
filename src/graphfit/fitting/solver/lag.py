"""Residuals that lag behind the weights, which is the fast way to sweep flat data.

There the residuals are tiny beside the edges, and any one step disturbs them so much that it must
be very short. So the pairs are priced by residuals of their own, which each sweep moves only a
small share of the way to those of the weights. Steps are longer by the inverse of that share.
"""

from dataclasses import dataclass
from typing import cast

from graphfit.core.arrays import Floats
from graphfit.fitting.solver.coordinates import Coordinates
from graphfit.fitting.solver.grams import Grams
from graphfit.fitting.solver.interfaces import Residuals, RowResiduals
from graphfit.search.layout import padded


@dataclass(eq=False)
class Lag:
    """One round of sweeps with lagging residuals."""

    own: RowResiduals  # the weights' own residuals
    _rows: Floats  # the lagging residuals at the start, and after `arrive` at the end
    _state: Coordinates

    @classmethod
    def set_off(
        cls,
        priced: Residuals,
        earlier: "Lag | None",
        state: Coordinates | Grams,
        uptake: float,
        factor: float,
    ) -> "Lag":
        """Begin a round from the `priced` residuals, times `factor`."""
        priced, state = cast(RowResiduals, priced), cast(Coordinates, state)
        own = earlier.own if earlier else priced
        # A sweep begins by repeating most of the last move, so that move is made the right one.
        lead = (priced.rows - own.rows) * (factor * uptake / (1 - uptake))
        state.previous[:, : lead.shape[1]] = lead
        rows = padded(priced.rows)
        rows *= factor
        return cls(own, rows, state)

    def arrive(self, own: Residuals) -> Residuals:
        """The lagging residuals after the round, given the weights' `own`."""
        self.own = cast(RowResiduals, own)
        self._rows += self._state.changes[:, : self._rows.shape[1]]
        return self.own.with_rows(self._rows)
