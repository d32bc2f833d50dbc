"""The proof of how close a fitted graph is to the optimum."""

from dataclasses import dataclass
from typing import Any, Literal

from graphfit.core.arrays import Floats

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


@dataclass(frozen=True, eq=False)
class Witness:
    """The point of the dual problem that proves a certificate's `lower_bound`.

    Each has a row for each of the graph's `distinct` rows, in the units of its `points`.

    Attributes
    ----------
    residuals : ndarray of shape (n_distinct, n_features)
        A plane or a sphere adds one feature. Under the Gaussian lift this is a square
        ``csr_array``, whose rows are the residuals' coefficients of the points' features.
    multipliers : ndarray of shape (n_distinct,)
    """

    residuals: Any
    multipliers: Floats
