"""The neighbours and the given labels behind an answer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from graphfit.core.arrays import Booleans, Integers
from graphfit.kernels.workers import Workers
from graphfit.learn.answering.label_sources import label_sources
from graphfit.learn.placement import Placement


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """The part of a fitted graph that explains answers.

    Attributes
    ----------
    adjacency, affinity : csr_array of shape (n_vertices, n_vertices)
    rows : ndarray of shape (n_vertices,)
        The row that stands for each vertex: a labelled one, if it has any.
    given : ndarray of shape (n_vertices, n_targets)
        That row's values, or the position of its class. NaN where it has none.
    """

    adjacency: sparse.csr_array
    affinity: sparse.csr_array
    rows: Integers
    given: np.ndarray

    @property
    def is_labelled(self) -> Booleans:
        """Which vertices have a label."""
        return ~np.isnan(self.given).all(axis=1)

    def lines(self, placement: Placement, workers: Workers) -> pd.DataFrame:
        """The "weight" and "label_share" of each pair of a placed "row" and a "vertex"."""
        stay = sparse.diags_array((placement.same >= 0) * 1.0) @ placement.weights
        weights = placement.weights - stay + stay @ self.adjacency
        weights = sparse.diags_array(1 / np.maximum(weights.sum(axis=1), 1e-300)) @ weights
        sources = label_sources(self.affinity, self.is_labelled, sparse.csr_array(weights), workers)
        both = sparse.coo_array(weights + 1j * sources)
        both.eliminate_zeros()
        pairs = {"row": both.row, "vertex": both.col}
        lines = pd.DataFrame({**pairs, "weight": both.data.real, "label_share": both.data.imag})
        order = ["row", "weight", "label_share"]
        return lines.sort_values(order, ascending=[True, False, False], ignore_index=True)
