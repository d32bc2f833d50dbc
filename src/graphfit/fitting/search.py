"""Looking for pairs that would lower the objective, outside the candidates."""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.core.jit import bare_kernel
from graphfit.core.neighbours import Cloud
from graphfit.core.pairs.layout import difference_product
from graphfit.core.pairs.lists import Excluded
from graphfit.core.pairs.scan import PairScanner
from graphfit.core.simd import peek, store
from graphfit.core.workers import Workers
from graphfit.fitting.candidates import Incidence, Pairs

_LISTED = 16
_SCORE_ERROR = 0.25
# One badly placed point spoils its pairs with many others, and its own few worst will move it.
# So a pair is passed over if its other end has a full list of pairs over twice as bad.
_ADMISSION = 0.5
# Pairs this close to violating are taken too, or each would cost a later scan.
_MARGIN = 0.03
_LOCALLY_LISTED = 6
_MOST_FOLLOWED = 40  # of a neighbour's edges, so that hubs cost no more than other points


class Findings(NamedTuple):
    """The result of a scan."""

    pairs: Pairs
    unlisted: Floats  # a violation that is not in `pairs` is at most this, at both of its ends
    complete: bool  # False if time ran out


class Search:
    """Searches all pairs, or only the neighbours of neighbours."""

    def __init__(self, cloud: Cloud, workers: Workers) -> None:
        self._points, self._workers = cloud.points, workers
        self._scanner = PairScanner(cloud.points, cloud.n_columns, workers)

    def everywhere(self, residuals: Floats, pulls: Floats, known: Pairs) -> Findings:
        """Each point's worst violations, of all pairs but the `known`."""
        n_points = len(pulls)
        excluded = Excluded(known.starts(n_points), known.target)
        (partners, scores), complete = self._scanner.lowest(
            residuals, pulls * (0.5 + _MARGIN / 2), _LISTED, np.zeros(n_points), _SCORE_ERROR, excluded
        )
        last = scores[:, -1].copy()
        admitted = (partners >= 0) & (scores <= _ADMISSION * last[partners])
        # A pair that was passed over is no worse than the last of one end's list.
        passed_over = np.where(admitted, 0, scores).min(axis=1)
        unlisted = -2 * np.minimum(last, passed_over) / (1 - _SCORE_ERROR)
        return Findings(Pairs.listed(partners, admitted), unlisted, complete)

    def nearby(self, residuals: Floats, pulls: Floats, known: Pairs, graph: Incidence) -> Pairs:
        """Each point's worst violations among the later points two steps away in the `graph`."""
        n_points, width = self._points.shape
        partners = np.full((n_points, _LOCALLY_LISTED), -1, np.int32)
        excluded = Excluded(known.starts(n_points), known.target)

        def walk(first: int, last: int) -> None:
            seen, reached = np.full(n_points, -1, np.int32), np.empty(n_points + 1, np.int32)
            scratch = seen, reached, np.empty(_LOCALLY_LISTED)
            _walk(first, last, self._points, residuals, pulls, excluded, graph, partners, *scratch)

        self._workers.split(walk, n_points, 4 * len(graph.others) * (width + 8))
        return Pairs.listed(partners, partners >= 0)


@bare_kernel
def _walk(
    first: int,
    last: int,
    points: Floats,
    residuals: Floats,
    pulls: Floats,
    excluded: Excluded,
    graph: Incidence,
    partners: Integers,
    seen: Integers,
    reached: Integers,
    costs: Floats,
) -> None:
    for i in range(first, last):
        for place in range(excluded.starts[i], excluded.starts[i + 1]):
            store(seen, peek(excluded.ends, place), i)
        count = 0
        for place in range(graph.starts[i], graph.starts[i + 1]):
            middle = peek(graph.others, place)
            start, stop = peek(graph.starts, middle), peek(graph.starts, middle + 1)
            for onward in range(max(start, stop - _MOST_FOLLOWED), stop):
                j = peek(graph.others, onward)
                store(reached, count, j)
                count += (j > i) & (peek(seen, j) != i)
                store(seen, j, i)
        for place in range(len(costs)):
            costs[place] = 0.0
        for step in range(count):
            j = peek(reached, step)
            cost = 2 * difference_product(residuals, points, i, j) - peek(pulls, i) - peek(pulls, j)
            place = len(costs) - 1
            if cost < costs[place]:
                while place and cost < costs[place - 1]:
                    costs[place], partners[i, place] = costs[place - 1], partners[i, place - 1]
                    place -= 1
                costs[place], partners[i, place] = cost, j
