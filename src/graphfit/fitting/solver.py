"""The main loop: sweep the candidates, search for better ones, and prove a bound."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.core.certificate import Certificate, Status
from graphfit.core.graph import Edges
from graphfit.core.neighbours import Cloud
from graphfit.core.workers import Workers
from graphfit.fitting.bounds import Survey, lower_bound, repair_unlisted
from graphfit.fitting.candidates import Incidence, Pairs
from graphfit.fitting.degrees import DegreeConstraint
from graphfit.fitting.descent import Descent
from graphfit.fitting.feasibility import common_factor, feasible_edges
from graphfit.fitting.pacing import Pacing
from graphfit.fitting.progress import Progress
from graphfit.fitting.residuals import compute_residuals, inner
from graphfit.fitting.search import Search

# Covers the float64 rounding of the sums behind a bound.
_ROUNDING = 1e-12
_LONE_ALLOWANCE = 10


class Solver:
    """Finds the hard (``alpha = 0``) or soft graph of a cloud."""

    def __init__(self, cloud: Cloud, alpha: float, tol: float, workers: Workers) -> None:
        self._cloud, self._tol, self._workers = cloud, tol, workers
        self._constraint = DegreeConstraint(cloud, alpha)
        self._descent = Descent(cloud, self._constraint, workers)
        self._search = Search(cloud, workers)
        self._pacing = Pacing(len(cloud.points), tol)
        self._objective, self._lower_bound = math.inf, 0.0
        self._edges: Edges

    def solve(self, progress: Callable[[Progress], object] | None) -> tuple[Edges, Certificate]:
        """The best feasible edges found, between points of the cloud, and their certificate."""
        descent, pacing = self._descent, self._pacing
        status: Status | None = None
        while status is None:
            had_momentum, count = pacing.style.momentum, descent.advance(pacing.style, pacing.round_length)
            error = max(self._estimate_gap(), self._local_error(descent.survey))
            pacing.swept(count, len(descent.products), self._constraint.curvature(descent.pulls), error)
            last_chance = pacing.exhausted or self._workers.out_of_time
            step = "scan" if last_chance else pacing.next_step(error)
            if step == "nearby":
                self._search_nearby()
            elif step == "scan":
                status = self._scan(last_chance)
            if pacing.style.momentum and not had_momentum:
                self._constraint.stiffen(2)
            if progress is not None and self._objective < math.inf:
                scale = self._cloud.unit**2
                bounds = self._objective * scale, self._lower_bound * scale, self._gap
                progress(Progress(self._workers.seconds, pacing.sweeps, pacing.scans, *bounds))
        scale = self._cloud.unit**2
        return self._edges, Certificate(
            self._objective * scale, self._lower_bound * scale, self._gap, status
        )

    @property
    def _gap(self) -> float:
        return 1 - self._lower_bound / self._objective

    def _search_nearby(self) -> None:
        descent = self._descent
        descent.refresh()
        new = self._search.nearby(descent.residuals, descent.pulls, descent.candidates.pairs, descent.graph)
        self._pacing.searched_nearby(len(new.source))
        descent.admit(descent.measure(new))

    def _scan(self, last_chance: bool) -> Status | None:
        """Search all pairs, which gives a true bound. Return a status if the solve is over."""
        descent, cloud = self._descent, self._cloud
        residuals, inside = descent.dual()
        self._keep_if_better(descent.edges())
        if self._workers.out_of_time:
            return "stopped"
        found = self._search.everywhere(residuals, descent.pulls, descent.candidates.pairs)
        if not found.complete:
            return "stopped"
        new = descent.measure(found.pairs)
        outside = descent.appraise(new, residuals)
        nearest = cloud.squared_distances[:, 0] / 2  # halved, since near ties may be misranked
        lowering, tilt = repair_unlisted(found.unlisted, descent.pulls, nearest)
        lowering = np.maximum.reduce([lowering, inside.lowering, outside.lowering])
        bound = self._bound(residuals, lowering, max(tilt, inside.tilt, outside.tilt))
        self._lower_bound = max(self._lower_bound, bound)

        worst = max(descent.survey.worst, outside.worst)
        self._pacing.scanned(int(np.count_nonzero(outside.slack < 0)), 1 - bound / self._objective)
        if self._gap <= self._tol and self._local_error(replace(descent.survey, worst=worst)) <= self._tol:
            return "optimal"
        violation = max(worst, self._constraint.violation(descent.pulls))
        if violation <= self._tol and (last_chance or self._pacing.stalled):
            return "stationary"
        if last_chance:
            return "stopped"
        if len(new.source):
            descent.admit(new)
        return None

    def _keep_if_better(self, edges: Edges) -> None:
        points = self._cloud.points
        edges = feasible_edges(edges, self._constraint.budget, self._cloud.neighbours[:, 0])
        everything = np.ones(len(edges.weight), bool)
        graph = Incidence.of(Pairs(edges.source, edges.target), everything, len(points))
        residuals = compute_residuals(points, graph, edges.weight, self._workers)
        objective = inner(residuals, residuals)
        # Among equals the latest is best, since it has the least local error.
        if objective <= self._objective * (1 + _ROUNDING):
            self._edges, self._objective = edges, objective

    def _estimate_gap(self) -> float:
        """The gap if there were no pairs but the candidates."""
        descent, constraint = self._descent, self._constraint
        seen, degrees = descent.survey, constraint.degrees
        if constraint.budget:
            factor = common_factor(degrees, constraint.budget)
            objective = factor**2 * seen.squared_residual
        else:
            source, target, _, weights, _ = descent.candidates
            growth = 1 / np.clip(degrees, 1e-9, 1) - 1
            added = weights * np.maximum(growth[source], growth[target])
            objective = seen.squared_residual + 2 * abs(inner(added, descent.products))
        if not 0 < objective < math.inf:
            return 1.0
        objective = min(objective, self._objective)
        dual_value = constraint.dual_value(descent.pulls - seen.lowering)
        gap = 1 - lower_bound(dual_value, seen.squared_residual) / objective
        if gap <= self._tol and seen.tilt:
            residuals, seen = descent.dual()
            gap = 1 - self._bound(residuals, seen.lowering, seen.tilt) / objective
        return gap

    def _bound(self, residuals: Floats, lowering: Floats, tilt: float) -> float:
        tilted = residuals + tilt * self._cloud.points if tilt else residuals
        dual_value = self._constraint.dual_value(self._descent.pulls - lowering)
        return lower_bound(dual_value, inner(tilted, tilted)) * (1 - _ROUNDING)

    def _local_error(self, seen: Survey) -> float:
        """An error that counts every point on its own scale, however little it adds to the gap.

        The objective is quadratic in a lone violation, so the worst one enters squared.
        """
        worst = max(seen.worst, self._constraint.violation(self._descent.pulls))
        return max(seen.mean, (worst / _LONE_ALLOWANCE) ** 2)
