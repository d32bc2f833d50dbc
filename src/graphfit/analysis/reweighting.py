"""Linear programs over the weights that are as good as some given ones.

A change of weights that the rigidity matrix maps to zero keeps ``L X``, and so the objective. It
stays feasible if it lowers no degree that is below 1, and takes none below 1.
"""

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.linalg import lsqr

from graphfit.analysis.framework import Framework
from graphfit.analysis.rigidity import bar_matrix
from graphfit.core.arrays import Booleans, Floats
from graphfit.core.graph import Edges, squared_lengths

MAX_PAIRS = 50_000
MAX_SECONDS = 120
_PRECISION = 1e-9
_NO_WEIGHT = 1e-11
_LEAST_PART_IN_DEPENDENCE = 1e-8
_MOST_PROJECTION_STEPS = 5000


def solve_linear_program(cost: Floats, **constraints: object) -> Floats:
    """A vertex that minimises `cost`, by HiGHS's simplex method."""
    options = {
        "primal_feasibility_tolerance": _PRECISION,
        "dual_feasibility_tolerance": _PRECISION,
        "presolve": False,  # it loses accuracy on equations that nearly depend on each other
        "time_limit": MAX_SECONDS,
    }
    result = optimize.linprog(cost, method="highs-ds", options=options, **constraints)
    if not result.success:
        raise ValueError(
            f"A linear program over these points failed: {result.message} Fit a graph to fewer "
            "rows, merge near twins or drop far outliers."
        )
    return result.x


class Reweighting:
    """The changes open to the edges of a framework, some of which may have weight 0.

    The degrees of `pinned` points stay as they are.
    """

    def __init__(self, frame: Framework, pinned: Booleans) -> None:
        self._edges, self._pinned = frame.edges, pinned
        self._slack = np.maximum(frame.degrees - 1, 0)
        source, target, _ = frame.edges
        n_points, width = frame.points.shape
        ends, pairs = np.append(source, target), np.tile(np.arange(len(source)), 2)
        self._incidence = sparse.csc_array(
            (np.ones(len(ends)), (ends, pairs)), shape=(n_points, len(source))
        )
        # Each point's equations are put on its own scale, so that one tolerance suits them all.
        sizes = np.sqrt(self._incidence @ squared_lengths(frame.points, source, target))
        scaling = sparse.diags_array(np.repeat(1 / np.where(sizes > 0, sizes, 1), width))
        forces = scaling @ bar_matrix(frame.points, source, target).T
        self._equations = sparse.vstack([forces, self._incidence[pinned] / 4], format="csc")

    def movable(self) -> Booleans:
        """The edges among points that some linear dependence of the equations touches.

        In most graphs there are none, and no linear program is needed. A projection that has not
        converged marks too many edges, never too few.
        """
        norms = np.sqrt(self._equations.power(2).sum(axis=0))
        matrix = self._equations @ sparse.diags_array(1 / norms)
        probe = np.random.default_rng(0).normal(size=len(norms))
        stops = {"atol": 1e-15, "btol": 1e-15, "conlim": 0, "iter_lim": _MOST_PROJECTION_STEPS}
        dependence = probe - lsqr(matrix, matrix @ probe, **stops)[0]
        touched = self._incidence @ (np.abs(dependence) > _LEAST_PART_IN_DEPENDENCE) > 0
        return touched[self._edges.source] & touched[self._edges.target]

    def minimise(self, cost: Floats, free: Booleans) -> Edges:
        """The weights of least `cost` that differ on the `free` edges only."""
        if free.sum() > MAX_PAIRS:
            raise ValueError(
                f"{free.sum():,} pairs of rows can trade weight, above the limit of "
                f"{MAX_PAIRS:,}. Fit a graph to a sample of the rows."
            )
        weights = self._edges.weight.copy()
        if free.any():
            moved = weights[free] + solve_linear_program(
                cost[free],
                A_eq=self._equations[:, free],
                b_eq=np.zeros(self._equations.shape[0]),
                A_ub=-self._incidence[:, free][~self._pinned],
                b_ub=self._slack[~self._pinned],
                bounds=np.column_stack([-weights[free], np.full(free.sum(), np.inf)]),
            )
            weights[free] = np.where(moved > _NO_WEIGHT, moved, 0)
        return self._edges._replace(weight=weights)
