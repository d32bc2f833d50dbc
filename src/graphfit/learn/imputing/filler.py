"""From a table's columns to the standardised features that `Blend` fills, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.kernels.native_threads import serial_blas
from graphfit.kernels.workers import Workers
from graphfit.learn.imputing.blend import Blend

Role = Literal["measure", "category", "evidence"]
MAX_FEATURES = 2000
# Text and vectors are only evidence. They are cut down to this many axes, and count in distances
# as this many columns do.
_EVIDENCE_AXES = 64
_EVIDENCE_WEIGHT = 4.0


@dataclass(frozen=True, eq=False)
class _Scale:
    """How one column's features are standardised: together, so that their shape is kept."""

    role: Role
    offset: Floats
    axes: Floats | None
    unit: float
    limits: tuple[float, float]

    @classmethod
    def fit(cls, block: Floats, role: Role) -> Self:
        known, axes = block[~np.isnan(block).any(axis=1)], None
        offset = known.mean(axis=0)
        centred = known - offset
        if role == "evidence" and block.shape[1] > _EVIDENCE_AXES:
            axes = np.linalg.eigh(centred.T @ centred)[1][:, -_EVIDENCE_AXES:]
            centred = centred @ axes
        variance = centred.var(axis=0).sum() / (_EVIDENCE_WEIGHT if role == "evidence" else 1)
        varies = variance > 0 and np.ptp(known, axis=0).any()
        unit = float(np.sqrt(variance)) if varies else 1.0
        return cls(role, offset, axes, unit, (known.min(), known.max()))

    @property
    def width(self) -> int:
        return len(self.offset) if self.axes is None else self.axes.shape[1]

    def standardise(self, block: Floats) -> Floats:
        centred = np.where(np.isnan(block).any(axis=1, keepdims=True), np.nan, block - self.offset)
        return (centred if self.axes is None else centred @ self.axes) / self.unit

    def answers(self, standard: Floats) -> Floats:
        """Numbers within the known range, or positions of categories. Two share one indicator."""
        values = self.offset + self.unit * standard
        if self.role == "measure":
            return np.clip(values[:, 0], *self.limits)
        return np.asarray(values.argmax(axis=1) if self.width > 1 else values[:, 0] > 0.5, float)

    def error(self, truth: Floats, answers: Floats) -> float:
        is_tested = ~np.isnan(answers[:, 0])
        if self.role == "evidence" or not is_tested.any():
            return np.nan
        misses = self.answers(answers[is_tested]) - self.answers(truth[is_tested])
        return float(
            np.sqrt(np.mean(misses**2)) if self.role == "measure" else np.mean(misses != 0)
        )


@dataclass(frozen=True, eq=False)
class Filler:
    """Answers for the gaps of columns, each given as a block of features with NaN in its gaps.

    Attributes
    ----------
    errors : list of float
        For each column, on known cells that were hidden: the root mean squared error of a measure,
        or the share of wrong categories. NaN for evidence, or if no cell was hidden.
    """

    scales: list[_Scale]
    blend: Blend
    errors: list[float]

    @classmethod
    @serial_blas()
    def fit(cls, blocks: Sequence[Floats], roles: Sequence[Role], n_jobs: int | None) -> Self:
        """Learn from the known cells, of which each column needs one."""
        scales = [_Scale.fit(block, role) for block, role in zip(blocks, roles, strict=True)]
        widths = [scale.width for scale in scales]
        if sum(widths) > MAX_FEATURES:
            raise ValueError(
                f"The columns give {sum(widths):,} features, above the limit of {MAX_FEATURES:,} "
                "for filling them all. Leave some out."
            )
        column_of = np.repeat(np.arange(len(scales)), widths)
        with Workers(n_jobs) as workers:
            blend, truth, answers = Blend.fit(_standardise(scales, blocks), column_of, workers)
        tests = zip(scales, _split(scales, truth), _split(scales, answers), strict=True)
        return cls(scales, blend, [scale.error(*test) for scale, *test in tests])

    @serial_blas()
    def answer(self, blocks: Sequence[Floats], n_jobs: int | None) -> list[Floats]:
        """For each column one number a row: the answer for a gap, and NaN elsewhere."""
        with Workers(n_jobs) as workers:
            filled = self.blend.fill(_standardise(self.scales, blocks), workers)
        answers = np.full((len(blocks), len(filled)), np.nan)
        for column, part in enumerate(_split(self.scales, filled)):
            if self.scales[column].role != "evidence":
                is_gap = np.isnan(blocks[column][:, 0])
                answers[column, is_gap] = self.scales[column].answers(part[is_gap])
        return list(answers)


def _standardise(scales: list[_Scale], blocks: Sequence[Floats]) -> Floats:
    return np.hstack([s.standardise(block) for s, block in zip(scales, blocks, strict=True)])


def _split(scales: list[_Scale], features: Floats) -> list[Floats]:
    return np.hsplit(features, np.cumsum([scale.width for scale in scales[:-1]], dtype=int))
