"""The proof of how close a fitted graph is to the optimum."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["optimal", "stationary", "stopped", "unproven"]


@dataclass(frozen=True)
class Certificate:
    """The optimum over all pairs of points lies between `lower_bound` and `objective`.

    Attributes
    ----------
    objective : float
        The objective of the returned weights, which are feasible.
    lower_bound : float
        No feasible graph on the same distinct points has a smaller objective.
    gap : float
        ``1 - lower_bound / objective``. The non-degree optimum can be 0, so where its bound is 0
        the gap is the objective over a small floor, up to 1.
    status : {"optimal", "stationary", "stopped", "unproven"}
        "optimal": the gap is within the tolerance. "stationary": the optimality conditions hold
        to the tolerance, but the bound is looser. "stopped": a limit ended the solve.
        "unproven": no proof was asked for, so the lower bound is 0.
    """

    objective: float
    lower_bound: float
    gap: float
    status: Status
