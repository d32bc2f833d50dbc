"""What a running fit reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """The state of a fit, as passed to its `progress` callback.

    Attributes
    ----------
    seconds : float
        Time since the fit began.
    sweeps, scans : int
        Passes made over the candidate edges, and over all pairs.
    objective, lower_bound, gap : float
        The best feasible objective and the best proven bound so far, and their relative gap.
    """

    seconds: float
    sweeps: int
    scans: int
    objective: float
    lower_bound: float
    gap: float
