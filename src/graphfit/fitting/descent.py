"""The problem restricted to the candidates, and the state of its solution."""

import numpy as np

from graphfit.core.arrays import Booleans, Floats
from graphfit.core.graph import Edges
from graphfit.core.neighbours import Cloud
from graphfit.core.simd import aligned_zeros
from graphfit.core.workers import Workers
from graphfit.fitting.bounds import Survey, survey
from graphfit.fitting.candidates import Candidates, Incidence, Pairs
from graphfit.fitting.degrees import DegreeConstraint
from graphfit.fitting.grams import Grams, build_grams, may_use_grams
from graphfit.fitting.residuals import compute_residuals, pair_products
from graphfit.fitting.schedule import check_in, check_out, plan_sweeps
from graphfit.fitting.sweeps import Coordinates, Style, sweep

# A candidate of weight zero is dropped once its cost is this share of its ends' level.
_FAR_FROM_TIGHT = 0.3


class Descent:
    """Weights on the candidates. `pulls`, `products` and `survey` describe the present ones."""

    def __init__(self, cloud: Cloud, constraint: DegreeConstraint, workers: Workers) -> None:
        self._cloud, self._workers, self.constraint = cloud, workers, constraint
        self.residuals = aligned_zeros(cloud.points.shape, np.float64)
        self.candidates = Candidates.empty(0)
        self._previous = np.empty(0)
        self.age = 0
        self.pulls = constraint.pulls()
        self.levels = constraint.levels(self.pulls)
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
        """Sweep `count` times, or until time runs out. Return the number of edges visited."""
        weights, state, workers = self.candidates.weights, self._state, self._workers
        if self.survey.squared_residual > 0:
            factor = self.constraint.rebalance(self.survey.squared_residual)
            scaled = state[1:] if isinstance(state, Coordinates) else (state.base, *state[-2:])
            for values in (weights, self._previous, *scaled):
                values *= factor
        if self.survey.uphill or not style.momentum:
            self.age = 0
        if not self.age:
            self._previous[:] = 0
        check_out(self._schedule, self.candidates, self._previous, self._slack, workers)
        count = sweep(self._schedule, state, self.constraint, style, count, self.age, workers)
        check_in(self._schedule, weights, self._previous, workers)
        self.age += count * style.momentum
        self._inspect(state)
        return count

    def refresh(self) -> Incidence:
        """Compute the residuals afresh, free of drift. Return the edges that have weight."""
        points, (*_, weights) = self._cloud.points, self.candidates
        graph = Incidence.of(self.candidates.pairs, weights > 0, len(points))
        self.residuals = compute_residuals(points, graph, weights, self._workers)
        state = self._state
        if isinstance(state, Coordinates):
            state.previous[:] += self.residuals - state.residuals
            self._state = state = state._replace(residuals=self.residuals)
            self._inspect(state)
        else:
            self._inspect(Coordinates(points, self.residuals, self.residuals))
            state.base[:] += self.products - state.products()
        return graph

    def edges(self) -> Edges:
        """The candidates that have weight."""
        source, target, _, weights = self.candidates
        used = np.flatnonzero(weights > 0)
        return Edges(source[used], target[used], weights[used])

    def _renew(self, keep: Booleans, new: Candidates) -> None:
        cloud, workers = self._cloud, self._workers
        self.candidates = candidates = self.candidates.renewed(keep, new.pairs, new.lengths)
        self._previous, self.age = np.zeros(len(candidates.weights)), 0
        self._schedule = plan_sweeps(candidates, len(cloud.points))
        self._state: Coordinates | Grams = Coordinates(
            cloud.points, self.residuals, aligned_zeros(self.residuals.shape, np.float64)
        )
        self._inspect(self._state)
        if may_use_grams(cloud.n_columns, candidates.lengths):
            everything = np.ones(len(candidates.weights), bool)
            incidence = Incidence.of(candidates.pairs, everything, len(cloud.points))
            grams = build_grams(cloud.points, incidence, self.products.copy(), workers)
            self._state = grams or self._state

    def _inspect(self, state: Coordinates | Grams) -> None:
        candidates, workers = self.candidates, self._workers
        if isinstance(state, Coordinates):
            self.products: Floats = pair_products(
                state.residuals, state.points, candidates.pairs, workers
            )
        else:
            self.products = state.products()
        self.pulls = self.constraint.pulls()
        self.levels = self.constraint.levels(self.pulls)
        self.survey = survey(
            candidates, self._previous, self.products, self.pulls, self.levels, workers
        )
        self._slack = self.survey.slack
