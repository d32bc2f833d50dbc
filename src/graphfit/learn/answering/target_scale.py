"""The scale on which a quantity is learned, and the range that its answers keep to."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import boxcox

from graphfit.core.arrays import Floats

# Each power is tried if the scale before it leaves this much skew.
_POWERS = {0.5: 0.5, 0.0: 1.0}
# Answers may pass the known values by this share of their range.
_OVERSHOOT = 0.25
_LEAST_VALUES = 10
_WHOLES = (1.0, 100.0)


@dataclass(frozen=True)
class TargetScale:
    """A score is ``(boxcox(value, power) - offset) / unit``, or for power 1 no Box-Cox.

    Attributes
    ----------
    gain : float
        Turns the typical value that a score stands for into a mean.
    least, most : float
        What the target can be.
    lowest_score, highest_score : float
        How far an answer may go.
    """

    offset: float
    unit: float
    power: float = 1.0
    gain: float = 1.0
    least: float = -np.inf
    most: float = np.inf
    lowest_score: float = -np.inf
    highest_score: float = np.inf

    @classmethod
    def of(cls, values: Floats, power: float = 1.0) -> Self:
        """The scale that standardises the known `values`."""
        low, high = float(values.min()), float(values.max())
        bent = values if power == 1 else boxcox(values, power)
        offset, unit = float(bent.mean()), float(bent.std()) or 1.0
        ends = np.array([low, high]) + _OVERSHOOT * (high - low) * np.array([-1, 1])
        if power != 1:
            ends = boxcox(np.maximum(ends, low / 2), power)
        # Values that fill the upper half of 0 to 1, or of 0 to 100, are taken for shares.
        most = next((whole for whole in _WHOLES if low >= 0 and whole / 2 < high <= whole), np.inf)
        return cls(
            offset,
            unit,
            power,
            least=0.0 if low >= 0 else -np.inf,
            most=0.0 if high <= 0 and low < 0 else 1.0 if low >= 0 and high <= 1 else most,
            lowest_score=float(ends[0] - offset) / unit,
            highest_score=float(ends[1] - offset) / unit,
        )

    def scores(self, values: Floats) -> Floats:
        """The values on this scale."""
        bent = values if self.power == 1 else boxcox(values, self.power)
        return (bent - self.offset) / self.unit

    def values(self, scores: Floats) -> Floats:
        """The answers that scores stand for."""
        held = np.clip(scores, self.lowest_score, self.highest_score)
        return np.clip(self.gain * self.quantiles(held), self.least, self.most)

    def quantiles(self, scores: Floats) -> Floats:
        """The inverse of `scores`, within what the target can be."""
        bent = self.offset + self.unit * scores
        if self.power == 0:
            bent = np.exp(np.minimum(bent, 700))
        elif self.power != 1:
            bent = np.maximum(1 + self.power * bent, 0) ** (1 / self.power)
        return np.clip(bent, self.least, self.most)

    def slopes(self, values: Floats) -> Floats:
        """How much each value changes for a unit of score."""
        least = (self.unit / 4) ** 2 if self.power == 0.5 else 0  # the root is vertical at 0
        return self.unit * np.maximum(values, least) ** (1 - self.power)

    def unbiased(self, held_out: Floats, values: Floats, weights: Floats) -> Self:
        """The scale whose answers to the `held_out` scores have the mean of the `values`."""
        total = weights @ self.values(held_out)
        if self.power == 1 or not total > 0:
            return self
        return replace(self, gain=float(np.clip(weights @ values / total, 0.8, 3)))


def possible_scales(values: Floats) -> list[TargetScale]:
    """The plain scale and, for a skewed target that is never negative, its root and its log."""
    scales = [TargetScale.of(values)]
    if values.min() < 0 or len(values) < _LEAST_VALUES:
        return scales
    for power, least_skew in _POWERS.items():
        if np.mean(scales[-1].scores(values) ** 3) > least_skew and (power or values.min() > 0):
            scales.append(TargetScale.of(values, power))
    return scales
