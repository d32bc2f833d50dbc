"""The problem restricted to the candidates, and the state of its solution."""

import numpy as np

from graphfit.core.arrays import Booleans, Floats
from graphfit.core.graph import Edges
from graphfit.core.neighbours import Cloud
from graphfit.core.simd import aligned_zeros
from graphfit.core.workers import Workers
from graphfit.fitting.bounds import Survey, survey, untangle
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
        self._base = np.empty(0)
        self.survey: Survey
        neighbours = Pairs.listed(cloud.neighbours, cloud.neighbours >= 0)
        self._renew(np.zeros(0, bool), self.measure(neighbours))

    def measure(self, pairs: Pairs) -> Candidates:
        """Pairs with their lengths, and no weight."""
        lengths = pair_products(self._cloud.points, self._cloud.points, pairs, self._workers)
        return Candidates(*pairs, lengths, *np.zeros((2, len(lengths))))

    def appraise(self, pairs: Candidates, residuals: Floats) -> Survey:
        """Price any pairs under the present pulls."""
        products = pair_products(residuals, self._cloud.points, pairs.pairs, self._workers)
        return survey(pairs, products, self.pulls, self.levels, self.rise, self._workers)

    def dual(self) -> tuple[Floats, Survey]:
        """Residuals to prove a bound with, and the candidates' prices under them."""
        self.refresh()
        if not self.survey.tilt:
            return self.residuals, self.survey
        source, target = self.candidates.pairs
        suspects = self.products < _NEARLY_TIGHT * (self.levels[source] + self.levels[target])
        residuals = untangle(self.residuals, self._cloud.points, self.candidates, suspects)
        return residuals, self.appraise(self.candidates, residuals)

    def admit(self, new: Candidates) -> None:
        """Add candidates, and drop those that are far from tight."""
        self.refresh()
        self._renew(self._moving() | (self.survey.slack <= _FAR_FROM_TIGHT), new)

    def advance(self, style: Style, count: int) -> int:
        """Sweep `count` times, or until time runs out. Return the number of sweeps."""
        candidates, state, workers = self.candidates, self._state, self._workers
        factor = self.constraint.rebalance(self.survey.squared_residual)
        for values in (candidates.weights, self._base, state.changes):
            values *= factor
        if self._age and style.momentum and not self.survey.uphill:
            for values in (candidates.previous, state.previous):
                values *= factor
        else:
            self._age = candidates.previous[:] = 0
        chosen = self._moving() | (self.survey.slack <= _NEARLY_TIGHT)
        schedule, springs = self._schedule, self.constraint.springs
        check_out(schedule, candidates, chosen, self._base, springs.table, style.relaxation, workers)
        count = sweep(schedule, state, springs, style, count, self._age, workers)
        check_in(schedule, candidates, workers)
        self._age += count * style.momentum
        self._unrefreshed += count
        if self._unrefreshed >= _MOST_SWEEPS_UNREFRESHED:
            self.refresh()
        else:
            self.products = state.product_changes(candidates.pairs, workers)
            self.products += self._base
            self._inspect()
        return count

    def refresh(self) -> None:
        """Bring `residuals` and `graph`, the edges that have weight, up to date."""
        if not self._unrefreshed:
            return
        points, pairs, weights = self._cloud.points, self.candidates.pairs, self.candidates.weights
        self.graph = Incidence.of(pairs, weights > 0, len(points))
        self.residuals = compute_residuals(points, self.graph, weights, self._workers)
        self._state.previous[:] -= self._state.changes
        self._state.changes[:] = self._unrefreshed = 0
        self.products = self._base = pair_products(self.residuals, points, pairs, self._workers)
        self._inspect()

    def edges(self) -> Edges:
        """The candidates that have weight."""
        source, target, _, weights, _ = self.candidates
        used = np.flatnonzero(weights > 0)
        return Edges(source[used], target[used], weights[used])

    def _moving(self) -> Booleans:
        return (self.candidates.weights > 0) | (self.candidates.previous > 0)

    def _renew(self, keep: Booleans, new: Candidates) -> None:
        cloud, workers = self._cloud, self._workers
        products = pair_products(self.residuals, cloud.points, new.pairs, workers)
        self.candidates, self._base = self.candidates.merged(keep, self._base, new, products)
        self.products = self._base
        self._schedule = plan_sweeps(self.candidates, len(cloud.points))
        if cloud.n_columns >= _LEAST_GRAM_COLUMNS:
            self._state, self._age = self._coordinates, 0
            if self.candidates.lengths.min() > LEAST_SINGLE_LENGTH**2:
                grams = build_grams(cloud.points, self.candidates.pairs, workers)
                self._state = grams or self._coordinates
        self._inspect()

    def _inspect(self) -> None:
        self.pulls = self.constraint.pulls()
        self.levels, self.rise = self.constraint.levels(self.pulls)
        self.survey = survey(self.candidates, self.products, self.pulls, self.levels, self.rise, self._workers)
