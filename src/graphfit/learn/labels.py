"""The labelled rows, as every learner takes them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.space import position_keys

N_FOLDS = 4
# With fewer labels for each class, hiding one changes too much for its error to be evidence.
_LEAST_FOR_EVIDENCE = 5
_MANY_CLASSES = 20


@dataclass(frozen=True, eq=False)
class Labels:
    """Targets on some rows, shuffled in a way that does not depend on the order of the rows.

    Attributes
    ----------
    rows : ndarray of shape (n_labelled,)
    targets : ndarray of shape (n_labelled, n_outputs)
        Indicators of the classes, or standardised values.
    weights : ndarray of shape (n_labelled,)
        Positive, and about 1 on average.
    folds : ndarray of shape (n_labelled,)
        Whatever has no leave-one-out formula is tested on these.
    """

    rows: Integers
    targets: Floats
    weights: Floats
    folds: Integers
    has_classes: bool

    @classmethod
    def of(
        cls,
        rows: Integers,
        targets: Floats,
        weights: Floats,
        points: Floats | None,
        *,
        has_classes: bool,
    ) -> Self:
        """Shuffle the labels, and deal each class, or each range of values, evenly into folds."""
        ranks = targets.argmax(axis=1) if has_classes else targets[:, 0]
        places = rows if points is None else position_keys(points[rows])
        order = np.lexsort([weights, ranks, places])
        order = order[np.random.default_rng(0).permutation(len(rows))]
        folds = np.argsort(np.argsort(ranks[order], kind="stable")) % N_FOLDS
        return cls(rows[order], targets[order], weights[order] / weights.mean(), folds, has_classes)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, kept: Booleans | slice) -> Self:
        return replace(
            self,
            rows=self.rows[kept],
            targets=self.targets[kept],
            weights=self.weights[kept],
            folds=self.folds[kept],
        )

    def renumbered(self) -> Self:
        """The same labels, on a table that holds only their rows, in this order."""
        return replace(self, rows=np.arange(len(self)))

    @property
    def per_class(self) -> float:
        """The mean number of labels in a class, or the number of values."""
        return len(self) / (self.targets.shape[1] if self.has_classes else 1)

    @property
    def has_many_classes(self) -> bool:
        """Whether the classes are so many that each is likely to be a small lump beside others."""
        return self.has_classes and self.targets.shape[1] >= _MANY_CLASSES

    @property
    def give_evidence(self) -> bool:
        """Whether held-out errors can tell one kind of learner from another."""
        return self.per_class >= _LEAST_FOR_EVIDENCE

    @cached_property
    def testable(self) -> Booleans:
        """The labels that could be predicted if hidden: all but the only one of a class."""
        if not self.has_classes:
            return np.full(len(self), len(self) > 1)
        return self.targets @ (self.targets.sum(axis=0) > 1) > 0

    def losses(self, held_out: Floats) -> Floats:
        """Each label's weighted squared error, or 0 where it is not testable."""
        return ((held_out - self.targets) ** 2).sum(axis=1) * self.weights * self.testable
