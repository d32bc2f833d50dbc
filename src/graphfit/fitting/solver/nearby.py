"""Looking for violating pairs among the neighbours of neighbours, in linear time."""

import numpy as np

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.fitting.solver.candidates import Incidence, Pairs
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import peek, prefetch, store
from graphfit.kernels.workers import Workers
from graphfit.search.layout import difference_product
from graphfit.search.lists import Excluded

_LISTED = 6
_LOOKAHEAD = 8
_MOST_FOLLOWED = 40  # of a neighbour's edges, so that hubs cost no more than other points


def search_nearby(
    points: Reals,
    residuals: Reals,
    multipliers: Floats,
    known: Pairs,
    graph: Incidence,
    workers: Workers,
) -> Pairs:
    """Each point's most useful violations among the later points two steps away in the `graph`."""
    n_points, width = points.shape
    partners = np.full((n_points, _LISTED), -1, np.int32)
    excluded = known.excluded(n_points)

    def walk(first: int, last: int) -> None:
        scratch = (
            np.full(n_points, -1, np.int32),
            np.empty(n_points + 1, np.int32),
            np.empty(_LISTED),
        )
        _walk(first, last, points, residuals, multipliers, excluded, graph, partners, *scratch)

    workers.split(walk, n_points, 4 * len(graph.others) * (width + 8))
    return Pairs.listed(partners, partners >= 0)


@bare_kernel
def _walk(
    first: int,
    last: int,
    points: Reals,
    residuals: Reals,
    multipliers: Floats,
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
            prefetch(graph.others, peek(graph.starts, peek(graph.others, place)))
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
            soon = peek(reached, min(step + _LOOKAHEAD, count - 1))
            prefetch(points, soon * points.shape[1])
            prefetch(residuals, soon * points.shape[1])
            prefetch(multipliers, soon)
            j = peek(reached, step)
            cost = (
                2 * difference_product(residuals, points, i, j)
                - peek(multipliers, i)
                - peek(multipliers, j)
            )
            place = len(costs) - 1
            if cost < 0:
                # Rank by the gain of a step, which is the cost squared over the curvature.
                curvature = 4 * difference_product(points, points, i, j)
                cost /= np.sqrt(curvature + abs(peek(multipliers, i)) + abs(peek(multipliers, j)))
            if cost < costs[place]:
                while place and cost < costs[place - 1]:
                    costs[place], partners[i, place] = costs[place - 1], partners[i, place - 1]
                    place -= 1
                costs[place], partners[i, place] = cost, j
