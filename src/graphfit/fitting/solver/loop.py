"""The main loop: sweep the candidates, search for better ones, and prove a bound."""

import math
from collections.abc import Callable

import numpy as np

from graphfit.core.certificate import Certificate, Status, Witness
from graphfit.core.graph import Edges
from graphfit.fitting.progress import Progress
from graphfit.fitting.solver.descent import Descent
from graphfit.fitting.solver.interfaces import Bound, Dual, Problem
from graphfit.fitting.solver.pacing import Pacing
from graphfit.kernels.workers import Workers

# Covers the float64 rounding of the sums behind a bound.
_ROUNDING = 1e-11
_LONE_ALLOWANCE = 10
_MOMENTUM_PENALTY_FACTOR = 2.0


class Solver:
    """Solves one problem. Without `certify`, its scans only sample the pairs."""

    def __init__(
        self, problem: Problem, start: Edges | None, tol: float, certify: bool, workers: Workers
    ) -> None:
        self._problem, self._certify, self._workers = problem, certify, workers
        self._tol = tol
        self._descent = Descent(problem, start, workers)
        n_points, space = len(problem.space.cloud.points), problem.space
        self._pacing = Pacing(
            n_points,
            self._tol,
            nearby_cost=space.nearby_cost,
            sampled=not certify,
            warm=start is not None,
        )
        self._objective, self._bound = math.inf, Bound(0.0)
        self._edges: Edges

    def solve(self, after_round: Callable[[], object]) -> tuple[Edges, Certificate]:
        """The best feasible edges found, between points of the cloud, and their certificate."""
        descent, pacing = self._descent, self._pacing
        status: Status | None = None
        while status is None:
            style = pacing.style
            count = descent.advance(style, pacing.round_length, restart=pacing.stalled)
            error = self._estimate_error()
            pacing.swept(count, len(descent.products), descent.prices.curvature, error)
            last_chance = pacing.exhausted or self._workers.out_of_time
            step = "scan" if last_chance else pacing.next_step(error)
            if step == "nearby":
                self._search_nearby()
            elif step == "sample":
                self._search_sample()
            elif step == "scan":
                status = self._scan(last_chance)
            if pacing.style.momentum and not style.momentum:
                self._problem.lagrangian.scale_penalties(_MOMENTUM_PENALTY_FACTOR)
            after_round()
        return self._edges, self._certificate(self._objective, status)

    def progress(self) -> Progress:
        """The best objective and bound so far."""
        if self._objective == math.inf:
            best = self.snapshot()[1]
        else:
            best = self._certificate(self._objective, "stopped")
        counts = self._pacing.sweeps, self._pacing.scans
        return Progress(self._workers.seconds, *counts, best.objective, best.lower_bound, best.gap)

    def snapshot(self) -> tuple[Edges, Certificate]:
        """The present weights, made feasible, and their certificate."""
        edges, objective = self._problem.feasible(self._descent.edges())
        return edges, self._certificate(objective, "stopped")

    def witness(self) -> Witness | None:
        """The dual point behind the best bound."""
        return self._bound.witness()

    @property
    def _lower_bound(self) -> float:
        return self._bound.value * (1 - _ROUNDING)

    def _certificate(self, objective: float, status: Status) -> Certificate:
        scale, bound = self._problem.space.unit**2, self._lower_bound
        if bound > objective + _ROUNDING * self._problem.floor:
            raise RuntimeError(
                f"The lower bound {bound * scale:.17g} exceeds the objective "
                f"{objective * scale:.17g}, which is a bug in graphfit. Please report it."
            )
        return Certificate(objective * scale, bound * scale, self._gap(objective, bound), status)

    def _gap(self, objective: float, bound: float) -> float:
        size = objective if bound else max(objective, self._problem.floor)
        return (objective - bound) / size if 0 < size < math.inf else 1.0

    def _search_nearby(self) -> None:
        descent = self._descent
        descent.refresh()
        new = descent.residuals.nearby(descent.prices, descent.candidates.pairs)
        self._pacing.searched_nearby(len(new.source))
        descent.admit(descent.measure(new))

    def _search_sample(self) -> None:
        descent = self._descent
        descent.refresh()
        found = descent.residuals.scan(
            descent.prices, descent.candidates.pairs, self._pacing.sample
        )
        if found is not None:
            new = descent.measure(found.pairs)
            slack = Dual.over(new, descent.residuals, descent.prices, self._workers).costs.slack
            self._pacing.sampled(int(np.count_nonzero(slack < -self._tol)))
            descent.admit(new)

    def _scan(self, last_chance: bool) -> Status | None:
        """Search all pairs, which gives a true bound. Return a status if the solve is over."""
        problem, descent, pacing, tol = self._problem, self._descent, self._pacing, self._tol
        edges, objective = problem.feasible(descent.edges())
        # Among equals the latest is best, since it has the least local error.
        if objective <= self._objective * (1 + _ROUNDING):
            self._edges, self._objective = edges, objective
        if self._gap(self._objective, 0.0) <= tol:
            return "optimal"
        if self._workers.out_of_time:
            return "stopped"
        if not self._certify and pacing.has_levelled(self._objective):
            return "unproven"
        is_proven = self._gap(self._objective, self._lower_bound) <= tol
        dual, is_full = descent.dual(), self._certify and not (is_proven and pacing.sample_confirms)
        found = dual.residuals.scan(
            dual.prices, descent.candidates.pairs, None if is_full else pacing.sample
        )
        if found is None:
            return "stopped"
        new = descent.measure(found.pairs)
        outside = Dual.over(new, dual.residuals, dual.prices, self._workers).costs
        proof = problem.bound(dual, (found, outside))
        bound = proof.value
        if is_full and bound > self._bound.value:
            self._bound = proof
        gap = self._gap(self._objective, self._lower_bound if self._certify else bound)
        pacing.scanned(int(np.count_nonzero(outside.slack < -tol)), gap)

        worst = max(descent.costs.worst, outside.worst, problem.lagrangian.violation())
        if gap <= tol and self._local_error(worst) <= tol:
            return "optimal" if self._certify else "unproven"
        if worst <= tol and (last_chance or pacing.stalled or not (bound or outside.worst)):
            return "stationary" if self._certify else "unproven"
        if last_chance:
            return "stopped"
        if len(new.source):
            descent.admit(new)
        return None

    def _estimate_error(self) -> float:
        """How far the solve would be from its end if there were no pairs but the candidates."""
        problem, descent = self._problem, self._descent
        objective, bound = problem.estimate(
            descent.candidates, descent.products, descent.prices, descent.costs
        )
        objective = min(objective, self._objective)
        if objective <= self._tol * problem.floor:
            return 0.0
        worst = max(descent.costs.worst, problem.lagrangian.violation())
        error = max(self._gap(objective, bound), self._local_error(worst))
        if error <= self._tol:
            # The quick bound leaves out the dearer repairs.
            bound = problem.bound(descent.dual(), None).value
            error = max(error, self._gap(objective, bound) if bound else worst)
        return error

    def _local_error(self, worst: float) -> float:
        """An error that counts every pair on its own scale, however little it adds to the gap.

        The objective is quadratic in a lone violation, so the worst one enters squared.
        """
        return max(self._descent.costs.mean, (worst / _LONE_ALLOWANCE) ** 2)
