"""The problem restricted to the candidates, and the state of its solution."""

from dataclasses import replace

import numpy as np

from graphfit.core.arrays import Booleans, Floats
from graphfit.core.graph import Edges
from graphfit.fitting.solver.candidates import Candidates, Pairs
from graphfit.fitting.solver.grams import Grams
from graphfit.fitting.solver.incidence import Incidence
from graphfit.fitting.solver.interfaces import Dual, Norms, Outlook, Problem, Residuals
from graphfit.fitting.solver.lag import Lag
from graphfit.fitting.solver.lagrangian import degrees_of
from graphfit.fitting.solver.pricing import Prices, ReducedCosts, price
from graphfit.fitting.solver.schedule import gather, scatter
from graphfit.fitting.solver.sweeps import Style, sweep
from graphfit.fitting.solver.union import Union
from graphfit.kernels.elementwise import add, scale
from graphfit.kernels.workers import Workers

# An edge of weight zero is swept while its slack is below both this and so many mean errors,
_NEARLY_TIGHT, _TIGHT_ERRORS = 0.02, 10
# and kept while it is below this multiple of the margin by which a scan admits pairs.
_KEPT_MARGINS = 1.5
_MOST_INEXACT_SWEEPS = 256


class Descent:
    """Weights on the candidates, which begin as the nearest neighbours and any `start`.

    Sweeps follow only the changes in the candidates' products, for which float32 is enough. Now and
    then, and before any bound, the products are computed afresh in float64. A coarse space is
    refined once the candidates have settled, or the sweeps prove slow.
    """

    products: Floats
    prices: Prices
    costs: ReducedCosts
    _residuals: Residuals
    _base: Floats  # the products under `_residuals`

    def __init__(self, problem: Problem, start: Edges | None, workers: Workers) -> None:
        self._problem, self._workers = problem, workers
        self._n_points = len(problem.space.cloud.points)
        self.visits = 0  # of an edge by a sweep
        self.age = self._inexact_sweeps = 0
        self._has_moved = False
        self._style: Style | None = None
        self._lag: Lag | None = None
        pairs = Pairs.listed(problem.space.cloud.neighbours, workers.arena)
        if start is not None:
            first, second = np.append(pairs, [start.source, start.target], axis=1)
            pairs = Pairs.between(first, second, workers.arena)
        self.candidates = self._measure(pairs)
        self._state = problem.space.tracker(self.candidates, "growing")
        if start is not None:
            self.candidates.weights[:] = start.to_adjacency(self._n_points)[pairs]
            problem.start(self.candidates)
        self._compute_residuals()
        self.products = self._base = self._residuals.products(pairs)
        self._price()

    def advance(self, style: Style, count: int, *, restart: bool) -> int:
        """Sweep `count` times, or until time runs out. Return the number of sweeps."""
        if style.symmetric or style.uptake < 1:
            self._refine()
        problem, candidates, workers = self._problem, self.candidates, self._workers
        if style.uptake < 1:
            self._rebase()
        elif self._lag is not None:  # go back to the weights' own residuals
            self._lag, self._has_moved, self._inexact_sweeps = None, True, 1
            self._make_exact()
        if not self._has_moved:
            changes = workers.arena.empty(self._state.previous.shape, self._state.previous.dtype)
            changes[:] = 0
            self._state = self._state._replace(changes=changes)
        state = self._state
        if style != self._style or (style.most_momentum and (restart or self.costs.uphill)):
            self._style, self.age, candidates.previous[:] = style, 0, 0
        if (factor := problem.rebalance(self.costs, style.uptake)) != 1:
            scaled = [candidates.weights, self._base, state.changes]
            if self.age and style.most_momentum:
                scaled += [candidates.previous, state.previous]
            scale(scaled, factor, workers)
        if style.uptake < 1:
            self._lag = Lag.set_off(self._residuals, self._lag, state, style.uptake, factor)
        chosen = self._within(min(_NEARLY_TIGHT, _TIGHT_ERRORS * self.costs.mean))
        lagrangian = problem.lagrangian
        if not self._has_moved:
            del self._residuals  # the sweeps outdate them, and can use their memory
        self.costs = replace(self.costs, slack=np.empty(0))
        steps = style.relaxation, style.uptake
        schedule = gather(candidates, chosen, self._base, lagrangian, *steps, workers)
        count = sweep(
            schedule, state, lagrangian, problem.self_weights, style, count, self.age, workers
        )
        scatter(schedule, candidates, workers)
        self.visits += count * len(schedule.picks)
        del schedule, state  # what follows can use their memory
        self.age, self._inexact_sweeps = self.age + count, self._inexact_sweeps + count
        self._has_moved = True
        if self._lag or self._inexact_sweeps >= _MOST_INEXACT_SWEEPS:
            self._make_exact()
        else:
            self.products = self._state.products(candidates.pairs, self._base, workers)
            self._price()
        return count

    @property
    def norms(self) -> Norms:
        """Unless the residuals lag, the products give both."""
        if self._lag:
            return Norms(self._lag.own.squared_norm(), self._residuals.squared_norm())
        return Norms(self.costs.weighted_products, self.costs.weighted_products)

    def present(self) -> Dual:
        """Residuals and prices to search with."""
        self._rebase()
        return Dual(self.candidates, self._residuals, self.prices, self.products, self.costs)

    def dual(self) -> Dual:
        """Residuals and prices to prove a bound with."""
        self._make_exact()
        return self._problem.repair(self.present(), self._workers)

    def priced(self, pairs: Pairs, dual: Dual) -> Dual:
        """What a `dual` says about some pairs that are not candidates."""
        return Dual.over(self._measure(pairs), dual.residuals, dual.prices, self._workers)

    def admit(self, new: Dual, *, is_settled: bool) -> None:
        """Add candidates, and drop those that are far from tight."""
        self._rebase()
        if new.residuals is not self._residuals:  # they were priced under repaired ones
            new = Dual.over(new.candidates, self._residuals, self.prices, self._workers)
        self._merge(new)
        outlook: Outlook = "brief" if self._style and self._style.shuffled else "long"
        if is_settled and self._problem.space.cloud.is_coarse:
            self._refine(outlook)
        else:
            self._track(outlook if is_settled else "growing")

    def feasible(self) -> tuple[Edges, float]:
        """Feasible edges near the present ones, and their objective."""
        pairs, weights, workers = self.candidates.pairs, self.candidates.weights, self._workers
        used = Union.of(pairs, weights > 0, Pairs(pairs.source[:0], pairs.target[:0]), workers)
        weights = used.values(weights, weights, workers).astype(np.float64)
        edges = Edges(used.pairs.source.copy(), used.pairs.target.copy(), weights)  # off the arena
        is_exact = not (self._has_moved or self._lag or self._problem.space.cloud.is_coarse)
        return self._problem.feasible(edges, self._residuals if is_exact else None)

    def _measure(self, pairs: Pairs) -> Candidates:
        lengths = self._problem.space.lengths(pairs)
        zeros = self._workers.arena.empty(2 * len(lengths), lengths.dtype).reshape(2, -1)
        zeros[:] = 0
        return Candidates(*pairs, lengths, *zeros)

    def _merge(self, new: Dual) -> None:
        keep, workers = self._within(_KEPT_MARGINS * self.prices.margin), self._workers
        union = Union.of(self.candidates.pairs, keep, new.candidates.pairs, workers)
        values = [*self.candidates[2:], self._base, self.costs.slack]
        costs = replace(self.costs, slack=np.empty(0))
        del self.candidates, self.products, self._base, self.costs  # each makes room for the next
        for place, others in enumerate((*new.candidates[2:], new.products, new.costs.slack)):
            values[place] = union.values(values[place], others, workers)
        self.candidates = Candidates(*union.pairs, *values[:3])
        self.products = self._base = values[3]
        self.costs = replace(costs, slack=values[4])

    def _within(self, slack: float) -> Booleans:
        """The candidates that are this close to tight, or on the move."""
        return self.candidates.within(self.costs.slack, slack, self._workers)

    def _rebase(self) -> None:
        """Bring the residuals up to date, and let the sweeps follow the changes from here."""
        if self._has_moved:
            if self._style and self._style.most_momentum:
                add(self._state.previous, self._state.changes, -1.0, self._workers)
            # Until the next sweep, searches can use the memory of the changes.
            self._state = self._state._replace(changes=self._state.changes[:0].copy())
            self._compute_residuals()
            if self._lag:
                self._residuals = self._lag.arrive(self._residuals)
            self._base, self._has_moved = self.products, False

    def _refine(self, outlook: Outlook = "growing") -> None:
        if self._problem.space.cloud.is_coarse:
            self._rebase()
            self._track(outlook, refine=True)
            # The degrees have followed the steps, and not their rounding.
            edges = Edges(*self.candidates.pairs, self.candidates.weights)
            self._problem.lagrangian.correct(degrees_of(edges, self._n_points))
            self._compute_residuals()
            self._inexact_sweeps = 1
            self._make_exact()

    def _track(self, outlook: Outlook, *, refine: bool = False) -> None:
        """Choose how the sweeps follow these candidates."""
        space, had_slots = self._problem.space, isinstance(self._state, Grams)
        precision = self._state.previous.dtype
        del self._state  # so that two are never held at once
        if refine:
            space.refine()
            coarse, self.candidates = self.candidates, self._measure(self.candidates.pairs)
            self.candidates.weights[:], self.candidates.previous[:] = coarse[3:]
        self._state = space.tracker(self.candidates, outlook)
        if had_slots or isinstance(self._state, Grams) or self._state.previous.dtype != precision:
            self.age = 0  # the last move is not known in the new form

    def _make_exact(self) -> None:
        self._refine()
        if self._inexact_sweeps:
            self._rebase()
            self.products = self._base = self._residuals.products(self.candidates.pairs)
            self._inexact_sweeps = 0
            self._price()

    def _compute_residuals(self) -> None:
        pairs, weights = self.candidates.pairs, self.candidates.weights
        self._residuals = self._problem.residuals(
            Incidence.of(pairs, self._n_points, self._workers, weights), weights
        )

    def _price(self) -> None:
        prices = self._problem.prices()
        self.costs = price(self.candidates, self.products, prices, self._workers)
        self.prices = prices.at_error(self.costs.mean)
