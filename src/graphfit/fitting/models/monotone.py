"""Repairing residuals under which some short pairs have a negative product.

Adding ``slope * X`` to the residuals raises every product by ``slope`` times its squared length.
But one very short pair would then set the slope for all. So each column gets an increasing function
instead, which is steep only around the points that need it. No product falls, since the functions
increase, and the residuals move only by the little that the functions rise in all.
"""

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.fitting.solver.interfaces import Deficits


def monotone_repair(points: Floats, deficits: Deficits) -> Floats:
    """What to add to the residuals, so that each deficit is made up."""
    repair, lengths = np.zeros(points.shape), np.sqrt(deficits.squared_lengths)
    slopes = deficits.sizes / deficits.squared_lengths
    for column in np.flatnonzero(points.any(axis=0)):
        centres = points[deficits.points, column]
        lows, highs = (
            np.nextafter(centres - lengths, -np.inf),
            np.nextafter(centres + lengths, np.inf),
        )
        knots, heights = _envelope(lows, highs, slopes)
        values = np.interp(
            points[:, column], knots, np.append(0, np.cumsum(heights * np.diff(knots)))
        )
        repair[:, column] = values - values.mean()
    return repair


def _envelope(lows: Floats, highs: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """The ends of some intervals, sorted, and the greatest height between each end and the next."""
    knots, places = np.unique(np.append(lows, highs), return_inverse=True)
    firsts, lasts = np.split(places, 2)
    # Two runs of 2**level pieces cover each interval. A level then hands its runs down as halves.
    levels, envelope = np.frexp(lasts - firsts)[1] - 1, np.zeros(len(knots) - 1)
    for level in range(levels.max(), -1, -1):
        envelope[1 << level :] = np.maximum(envelope[1 << level :], envelope[: -(1 << level)])
        here = levels == level
        for starts in (firsts[here], lasts[here] - (1 << level)):
            np.maximum.at(envelope, starts, heights[here])
    return knots, envelope
