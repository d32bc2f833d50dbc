"""The main loop: sweep the candidates, search for better ones, and prove a bound."""

import logging
import math
from collections.abc import Callable

import numpy as np

from graphfit.core.certificate import Certificate, Status, Witness
from graphfit.core.graph import Edges
from graphfit.fitting.progress import Progress
from graphfit.fitting.solver.descent import Descent
from graphfit.fitting.solver.interfaces import Bound, Dual, Problem
from graphfit.fitting.solver.search_policy import FEW, READY, Search, SearchPolicy
from graphfit.fitting.solver.stopping import Standing, has_levelled, is_exhausted, is_still, verdict
from graphfit.fitting.solver.sweep_policy import SweepPolicy
from graphfit.kernels.workers import Workers

_log = logging.getLogger(__name__)
# Covers the float64 rounding of the sums behind a bound.
_ROUNDING = 1e-11
_LONE_ALLOWANCE = 10


class Solver:
    """Solves one problem. Without `certify`, its scans only sample the pairs."""

    _edges: Edges

    def __init__(
        self, problem: Problem, start: Edges | None, tol: float, certify: bool, workers: Workers
    ) -> None:
        self._problem, self._tol, self._certify, self._workers = problem, tol, certify, workers
        self._n_points = len(problem.space.cloud.points)
        self._descent = Descent(problem, start, workers)
        self._sweeping = SweepPolicy(tol, can_lag=problem.can_lag)
        self._searching = SearchPolicy(
            self._n_points,
            tol,
            problem.space.nearby_cost,
            problem.space.sample_size,
            certify=certify,
        )
        self._objective, self._bound = math.inf, Bound(0.0)
        self._estimates = math.inf, math.inf  # of the objective before the last round, and now
        self._shown = -1, math.inf  # a count of scans, and the objective then, until one is kept
        self._objectives: list[tuple[int, float]] = []

    def solve(
        self, after_round: Callable[["Solver"], object]
    ) -> tuple[Edges, Certificate, Witness | None]:
        """The best feasible edges found, between points of the cloud, and their proof."""
        sweeping, status = self._sweeping, None
        while status is None:
            error = self._sweep()
            search = self._searching.next_search(sweeping.sweeps, error, sweeping.is_flat)
            if self._is_last:
                search = "scan" if self._certify else "sample"
            _log.debug("%d sweeps, error %.1e: %s", sweeping.sweeps, error, search or "sweep on")
            # While the graph still grows, a bound would be of no use.
            wants_bound = self._is_last or error <= self._tol or not self._searching.is_growing
            if search == "scan" and wants_bound:
                status = self._scan_all_pairs(error)
            elif search == "sample" and not self._certify:
                status = self._sample_until_level(error)
            elif search is not None:
                if not self._searching.scans:  # the first sample's gain is judged beside this one's
                    self._objectives = [(sweeping.sweeps, self._estimates[1])]
                self._search(search, error)
            after_round(self)
        _log.debug("%s after %d scans", status, self._searching.scans)
        del self._descent  # the witness needs the memory
        self._workers.arena.release()
        return self._edges, self._certificate(self._objective, status), self.witness()

    def progress(self) -> Progress:
        """The best objective and bound so far."""
        if self._objective == math.inf and self._shown[0] != self._searching.scans:
            self._shown = self._searching.scans, self._descent.feasible()[1]
        best = self._certificate(min(self._objective, self._shown[1]), "stopped")
        counts = self._sweeping.sweeps, self._searching.scans
        return Progress(self._workers.seconds, *counts, best.objective, best.lower_bound, best.gap)

    def snapshot(self) -> tuple[Edges, Certificate]:
        """The present weights, made feasible, and their certificate."""
        edges, objective = self._descent.feasible()
        return edges, self._certificate(objective, "stopped")

    def witness(self) -> Witness | None:
        """The dual point behind the best bound."""
        return self._bound.witness()

    def _sweep(self) -> float:
        """Make a round of sweeps, and return the error that is left among the candidates."""
        sweeping, descent = self._sweeping, self._descent
        goal = self._searching.goal(sweeping.sweeps, sweeping.is_flat)
        is_unsettled = self._searching.has_just_searched(sweeping.sweeps)
        length = sweeping.round_length(math.inf if is_unsettled else goal)
        count = descent.advance(sweeping.style, length, restart=sweeping.wants_restart(descent.age))
        gap, local_error = self._estimate_errors()
        sweeping.record(count, descent.prices.curvature, max(gap, local_error))
        return gap if sweeping.is_stalled else max(gap, local_error)

    def _search(self, search: Search, error: float) -> int:
        """Admit the pairs that a search finds, with no bound. Return how many of them violate."""
        present = self._descent.present()
        known, sample = present.candidates.pairs, self._searching.sample_for(search, error)
        if search == "nearby":
            pairs = present.residuals.nearby(present.prices, known)
        elif found := present.residuals.scan(present.prices, known, sample):
            pairs = found.pairs
        else:
            return 0
        new = self._descent.priced(pairs, present)
        del present, known  # admitting needs the memory
        n_added = self._record(search, new, error)
        self._descent.admit(new, is_settled=self._searching.is_settled)
        return n_added

    def _sample_until_level(self, error: float) -> Status | None:
        """The end of a fit with no proof: the objective has stopped falling."""
        self._objectives.append((self._sweeping.sweeps, self._estimates[1]))
        is_level = not error or self._has_levelled(error)
        if not (is_level or self._is_last) and (self._search("sample", error) or error > self._tol):
            return None
        if not (self._is_last or is_still(*self._estimates, self._tol)):
            if not self._sweeping.style.shuffled:
                self._keep_if_best()  # with a lag or much momentum, the next round may be a setback
            self._sweep()  # the pairs that came last have not settled yet
        self._keep_if_best()
        if self._gap(self._objective, 0.0) <= self._tol:
            return "optimal"
        return "stopped" if self._is_last and not is_level else "unproven"

    def _has_levelled(self, error: float) -> bool:
        if not self._searching.scans:  # nearby searches alone cannot show that little is left
            return False
        style, is_whole = self._sweeping.style, self._problem.space.sample_size >= self._n_points
        return has_levelled(
            self._objectives,
            error,
            self._tol,
            is_lagging=style.uptake < 1,
            is_brisk=style.shuffled and is_whole,
        )

    def _scan_all_pairs(self, error: float) -> Status | None:
        """Price every pair, which gives a true bound. Return a status if the solve is over."""
        descent = self._descent
        dual = descent.dual()
        self._keep_if_best()
        if self._gap(self._objective, 0.0) <= self._tol:
            return "optimal"
        known = dual.candidates.pairs
        found = None if self._workers.out_of_time else dual.residuals.scan(dual.prices, known, None)
        if found is None:
            return verdict(self._standing(math.inf, False), self._tol)
        new = descent.priced(found.pairs, dual)
        self._record("scan", new, error)
        # So many violations would be slow to repair, and would leave nothing of the bound.
        is_hopeless = self._searching.is_growing and not self._is_last
        bound = Bound(0.0) if is_hopeless else self._problem.bound(dual, (found, new))
        self._bound = max(self._bound, bound, key=lambda known: known.value)
        # With no bound and no pair to add, there is nothing for further sweeps to improve.
        standing = self._standing(new.costs.worst, not (bound.value or new.costs.worst))
        _log.debug("%s", standing)
        status = verdict(standing, self._tol)
        if status is None and len(found.pairs.source):
            descent.admit(new, is_settled=self._searching.is_settled)
        return status

    def _record(self, search: Search, new: Dual, error: float) -> int:
        n_added = int(np.count_nonzero(new.costs.slack < -self._tol))
        _log.debug("%s found %d pairs, of which %d violate", search, len(new.products), n_added)
        self._searching.record(search, self._sweeping.sweeps, n_added, error)
        if n_added > FEW * self._n_points:
            self._sweeping.record_growth()
        return n_added

    def _keep_if_best(self) -> None:
        edges, objective = self._descent.feasible()
        # Among equals the latest is best, since it has the least local error.
        if objective <= self._objective * (1 + _ROUNDING):
            self._edges, self._objective = edges, objective

    @property
    def _is_last(self) -> bool:
        counts = self._sweeping.sweeps, self._descent.visits, self._searching.scans
        return self._workers.out_of_time or is_exhausted(self._n_points, *counts)

    def _standing(self, worst_outside: float, is_barren: bool) -> Standing:
        worst = max(self._worst_inside, worst_outside)
        is_stuck = self._sweeping.is_stalled or (is_barren and worst <= self._tol)
        gap = self._certificate(self._objective, "stopped").gap
        return Standing(gap, self._local_error(worst), worst, is_stuck, self._is_last)

    def _certificate(self, objective: float, status: Status) -> Certificate:
        scale, bound = self._problem.space.unit**2, self._bound.value * (1 - _ROUNDING)
        if bound > objective + _ROUNDING * self._problem.floor:
            raise RuntimeError(
                f"The lower bound {bound * scale:.17g} exceeds the objective "
                f"{objective * scale:.17g}, which is a bug in graphfit. Please report it."
            )
        return Certificate(objective * scale, bound * scale, self._gap(objective, bound), status)

    def _gap(self, objective: float, bound: float) -> float:
        size = objective if bound else max(objective, self._problem.floor)
        return (objective - bound) / size if 0 < size < math.inf else 1.0

    def _estimate_errors(self) -> tuple[float, float]:
        """The gap and the local error, if there were no pairs but the candidates."""
        problem, descent, tol = self._problem, self._descent, self._tol
        objective, bound = problem.estimate(
            descent.candidates, descent.products, descent.prices, descent.costs, descent.norms
        )
        objective = min(objective, self._objective)
        self._estimates = self._estimates[1], objective
        if objective <= tol * problem.floor:
            return 0.0, 0.0
        gap, local_error = self._gap(objective, bound), self._local_error(self._worst_inside)
        is_close = gap <= READY * tol and (local_error <= tol or self._sweeping.is_stalled)
        if is_close and (self._certify or not problem.space.cloud.is_coarse):
            # The quick bound leaves out the dearer repairs, which need full precision.
            bound = problem.bound(descent.dual(), None).value
            gap = max(gap, self._gap(objective, bound) if bound else self._worst_inside)
        return gap, local_error

    @property
    def _worst_inside(self) -> float:
        return max(self._descent.costs.worst, self._problem.lagrangian.violation())

    def _local_error(self, worst: float) -> float:
        """The objective is quadratic in a lone violation, so the worst one enters squared."""
        return max(self._descent.costs.mean, (worst / _LONE_ALLOWANCE) ** 2)
