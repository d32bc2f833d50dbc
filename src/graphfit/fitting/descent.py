"""The problem restricted to the candidates, and the state of its solution."""

import numpy as np

from graphfit.core.arrays import Booleans
from graphfit.core.graph import Edges
from graphfit.core.neighbours import Cloud
from graphfit.core.simd import aligned_zeros
from graphfit.core.workers import Workers
from graphfit.fitting.bounds import Survey, survey
from graphfit.fitting.candidates import Candidates, Incidence, Pairs
from graphfit.fitting.coordinates import LEAST_SINGLE_LENGTH, Coordinates, build_coordinates
from graphfit.fitting.degrees import DegreeConstraint
from graphfit.fitting.grams import Grams, build_grams
from graphfit.fitting.residuals import compute_residuals, pair_products
from graphfit.fitting.schedule import check_in, check_out, plan_sweeps
from graphfit.fitting.sweeps import Style, sweep

# An edge of weight zero is swept while its slack is below the first, and kept below the second.
_NEARLY_TIGHT = 0.05
_FAR_FROM_TIGHT = 0.3
_LEAST_GRAM_COLUMNS = 96
_MOST_SWEEPS_UNREFRESHED = 256


class Descent:
    """Weights on the candidates.

    `refresh` computes the residuals and each candidate's product ``(r_i - r_j) @ (x_i - x_j)``
    exactly. Sweeps follow only the changes since, for which float32 is enough.
    """

    def __init__(self, cloud: Cloud, constraint: DegreeConstraint, workers: Workers) -> None:
        self._cloud, self._workers, self.constraint = cloud, workers, constraint
        self.residuals = aligned_zeros(cloud.points.shape, np.float64)
        self.candidates = Candidates.empty(0)
        self._coordinates = build_coordinates(cloud)
        self._state: Coordinates | Grams = self._coordinates
        self._age = self._unrefreshed = 0
        neighbours = Pairs.listed(cloud.neighbours, cloud.neighbours >= 0)
        self._renew(np.zeros(0, bool), self.measure(neighbours))

    def measure(self, pairs: Pairs) -> Candidates:
        """Pairs with their lengths, and no weight."""
        lengths = pair_products(self._cloud.points, self._cloud.points, pairs, self._workers)
        return Candidates(*pairs, lengths, np.zeros(len(lengths)))

    def appraise(self, others: Candidates) -> Survey:
        """Price pairs that are not candidates. Call `refresh` first."""
        products = pair_products(self.residuals, self._cloud.points, others.pairs, self._workers)
        return survey(others, others.weights, products, self.pulls, self.levels, self._workers)

    def admit(self, new: Candidates) -> None:
        """Add candidates, and drop those that are far from tight. Call `refresh` first."""
        self._renew((self.candidates.weights > 0) | (self.survey.slack <= _FAR_FROM_TIGHT), new)

    def advance(self, style: Style, count: int) -> int:
        """Sweep `count` times, or until time runs out. Return the number of sweeps."""
        candidates, state, workers = self.candidates, self._state, self._workers
        weights, springs = candidates.weights, self.constraint.springs
        factor = self.constraint.rebalance(self.survey.squared_residual)
        for values in (weights, self._previous, self._base, state.changes, state.previous):
            values *= factor
        if self.survey.uphill or not style.momentum:
            self._age = 0
        chosen = (weights > 0) | (self.survey.slack <= _NEARLY_TIGHT)
        if self._age:
            chosen |= self._previous > 0
        else:
            self._previous[:] = 0
        check_out(
            self._schedule,
            candidates,
            chosen,
            self._previous,
            self._base,
            springs.table,
            style.relaxation,
            workers,
        )
        count = sweep(self._schedule, state, springs, style, count, self._age, workers)
        check_in(self._schedule, weights, self._previous, workers)
        self._age += count * style.momentum
        self._unrefreshed += count
        if self._unrefreshed >= _MOST_SWEEPS_UNREFRESHED:
            self.refresh()
        else:
            self.products = state.product_changes(candidates.pairs, workers)
            self.products += self._base
            self._inspect()
        return count

    def refresh(self) -> Incidence:
        """Compute the residuals and products afresh. Return the edges that have weight."""
        points, weights, state = self._cloud.points, self.candidates.weights, self._state
        graph = Incidence.of(self.candidates.pairs, weights > 0, len(points))
        self.residuals = compute_residuals(points, graph, weights, self._workers)
        state.previous[:] -= state.changes
        state.changes[:] = 0
        self._rebase()
        return graph

    def edges(self) -> Edges:
        """The candidates that have weight."""
        source, target, _, weights = self.candidates
        used = np.flatnonzero(weights > 0)
        return Edges(source[used], target[used], weights[used])

    def _renew(self, keep: Booleans, new: Candidates) -> None:
        cloud = self._cloud
        self.candidates = candidates = self.candidates.renewed(keep, new.pairs, new.lengths)
        self._previous, self._age = np.zeros(len(candidates.weights)), 0
        self._schedule = plan_sweeps(candidates, len(cloud.points))
        self._state = self._coordinates
        wide = cloud.n_columns >= _LEAST_GRAM_COLUMNS
        if wide and candidates.lengths.min() > LEAST_SINGLE_LENGTH**2:
            self._state = build_grams(cloud.points, candidates.pairs, self._workers) or self._state
        self._rebase()

    def _rebase(self) -> None:
        pairs = self.candidates.pairs
        self._base = pair_products(self.residuals, self._cloud.points, pairs, self._workers)
        self.products, self._unrefreshed = self._base, 0
        self._inspect()

    def _inspect(self) -> None:
        self.pulls = self.constraint.pulls()
        self.levels = self.constraint.levels(self.pulls)
        self.survey = survey(
            self.candidates, self._previous, self.products, self.pulls, self.levels, self._workers
        )
