"""The problem restricted to the candidates, and the state of its solution."""

import numpy as np

from graphfit.core.arrays import Booleans, Floats
from graphfit.core.graph import Edges
from graphfit.fitting.solver.candidates import Candidates, Incidence, Pairs
from graphfit.fitting.solver.grams import Grams
from graphfit.fitting.solver.interfaces import Dual, Problem
from graphfit.fitting.solver.pricing import ReducedCosts, price
from graphfit.fitting.solver.schedule import gather, plan_sweeps, scatter
from graphfit.fitting.solver.sweeps import Style, sweep
from graphfit.kernels.workers import Workers

# An edge of weight zero is swept while its slack is below the first, and kept below the second.
_NEARLY_TIGHT = 0.02
_FAR_FROM_TIGHT = 0.15
_MOST_SWEEPS_UNREFRESHED = 256


class Descent:
    """Weights on the candidates, which begin as the nearest neighbours and any `start`.

    `refresh` computes the residuals and the candidates' products exactly. Sweeps follow only the
    changes since, for which float32 is enough.
    """

    products: Floats
    costs: ReducedCosts
    _base: Floats

    def __init__(self, problem: Problem, start: Edges | None, workers: Workers) -> None:
        self._problem, self._workers = problem, workers
        self._n_points = len(problem.space.cloud.points)
        self._age = self._unrefreshed = 0
        neighbours = problem.space.cloud.neighbours
        self.candidates = self.measure(Pairs.listed(neighbours, neighbours >= 0))
        if start is not None:
            ends = np.append(self.candidates.pairs, [start.source, start.target], axis=1)
            self.candidates = self.measure(Pairs.between(*ends))
            self.candidates.weights[:] = start.to_adjacency(self._n_points)[self.candidates.pairs]
        self._compute_residuals()
        if start is not None:
            problem.start(self.candidates, self.products)
        self._plan()

    def measure(self, pairs: Pairs) -> Candidates:
        """Pairs with their lengths, and no weight."""
        lengths = self._problem.space.lengths(pairs)
        return Candidates(*pairs, lengths, *np.zeros((2, len(lengths))))

    def dual(self) -> Dual:
        """Residuals and prices to prove a bound with."""
        self.refresh()
        present = Dual(self.residuals, self.prices, self.products, self.costs)
        return self._problem.repair(present, self.candidates, self._workers)

    def admit(self, new: Candidates) -> None:
        """Add candidates, and drop those that are far from tight."""
        self.refresh()
        keep = self._moving() | (self.costs.slack <= _FAR_FROM_TIGHT)
        products = self.residuals.products(new.pairs)
        self.candidates, self._base = self.candidates.merged(keep, self._base, new, products)
        self.products = self._base
        if isinstance(self._state, Grams):
            self._age = 0  # its slots are about to be renumbered
        del self._state, self._schedule  # so that two of each are never held at once
        self._plan()

    def advance(self, style: Style, count: int, *, restart: bool) -> int:
        """Sweep `count` times, or until time runs out. Return the number of sweeps."""
        problem, candidates, state = self._problem, self.candidates, self._state
        if not style.momentum or restart or self.costs.uphill:
            self._age = candidates.previous[:] = 0
        if (factor := problem.rebalance(self.costs)) != 1:
            earlier = (candidates.previous, state.previous) if self._age else ()
            for values in (candidates.weights, self._base, state.changes, *earlier):
                values *= factor
        chosen = self._moving() | (self.costs.slack <= _NEARLY_TIGHT)
        schedule, lagrangian, workers = self._schedule, problem.lagrangian, self._workers
        gather(schedule, candidates, chosen, self._base, lagrangian, style.relaxation, workers)
        count = sweep(
            schedule, state, lagrangian, problem.self_weights, style, count, self._age, workers
        )
        scatter(schedule, candidates, workers)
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
        """Bring `residuals` up to date, and clear the sweeps' rounding."""
        if self._unrefreshed:
            self._state.previous[:] -= self._state.changes
            self._state.changes[:] = self._unrefreshed = 0
            self._compute_residuals()
            self._inspect()

    def edges(self) -> Edges:
        """The candidates that have weight."""
        source, target, _, weights, _ = self.candidates
        used = np.flatnonzero(weights > 0)
        return Edges(source[used], target[used], weights[used])

    def _moving(self) -> Booleans:
        return (self.candidates.weights > 0) | (self.candidates.previous > 0)

    def _compute_residuals(self) -> None:
        pairs, weights = self.candidates.pairs, self.candidates.weights
        self.residuals = self._problem.residuals(
            Incidence.of(pairs, self._n_points, weights > 0), weights
        )
        self.products = self._base = self.residuals.products(pairs)

    def _plan(self) -> None:
        self._state = self._problem.space.tracker(self.candidates)
        self._schedule = plan_sweeps(self.candidates, self._n_points)
        self._inspect()

    def _inspect(self) -> None:
        self.prices = self._problem.prices()
        self.costs = price(self.candidates, self.products, self.prices, self._workers)
