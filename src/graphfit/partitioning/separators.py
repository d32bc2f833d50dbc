"""A small set of vertices whose removal splits a graph in two."""

from collections.abc import Iterator

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel
from graphfit.partitioning.annealing import EXPONENTIAL_QUANTILES, Cooling
from graphfit.partitioning.growing import grow_parts
from graphfit.partitioning.moves import below, next_random
from graphfit.partitioning.multilevel import cycle
from graphfit.partitioning.network import Capacity, Network

SEPARATOR = 2  # the two sides are 0 and 1
_LARGEST_SIDE = 0.6
_CUT_STEPS_PER_ENTRY = 10
_LEVEL_SETS = 2
_SWEEPS = 200
_FIRST_TEMPERATURE = 0.4


def find_separator(network: Network, seeds: Iterator[int]) -> Integers:
    """Each vertex's side, or `SEPARATOR`. No edge joins the two sides."""
    n = network.n_vertices
    capacity = Capacity(2, float(int(_LARGEST_SIDE * n)))
    cooling = Cooling(heat=1.0, work=_CUT_STEPS_PER_ENTRY * network.size)
    # The fewest edges need not mean the fewest vertices: in a cube, a level set does better.
    found = [cycle(network, capacity, cooling, None, None, seeds)]
    found += [grow_parts(network, 2, next(seeds)) for _ in range(_LEVEL_SETS)]
    for sides in found:
        _separate(network, sides, capacity.limit, next(seeds), np.zeros(3), np.empty(n, np.uint32))
    return min(found, key=lambda sides: np.count_nonzero(sides == SEPARATOR))


@bare_kernel
def _separate(
    network: Network, sides: Integers, limit: float, state: int, sizes: Floats, members: Integers
) -> None:
    """Take an end of each cut edge as the separator, and shrink it by annealing.

    A move puts a member on one side, and its neighbours on the other side take its place.
    """
    indptr, indices = network.indptr, network.indices
    count = 0
    for v in range(len(sides)):
        degree = indptr[v + 1] - indptr[v]
        for entry in range(indptr[v], indptr[v + 1]):
            u = indices[entry]
            if sides[u] + sides[v] == 1 and degree >= indptr[u + 1] - indptr[u]:
                sides[v], members[count] = SEPARATOR, v
                count += 1
                break
        sizes[sides[v]] += 1
    total = _SWEEPS * count
    for step in range(total):
        if not count:
            break
        state = next_random(state)
        at, side = below(state, count), (state >> 19) & 1
        v, growth = members[at], -1
        for entry in range(indptr[v], indptr[v + 1]):
            growth += sides[indices[entry]] == 1 - side
        temperature = _FIRST_TEMPERATURE * (1 - step / total)
        allowance = temperature * EXPONENTIAL_QUANTILES[(state >> 20) & 4095]
        if growth > allowance or sizes[side] >= limit:
            continue
        count -= 1
        sides[v], members[at] = side, members[count]
        sizes[side] += 1
        sizes[1 - side] -= growth + 1
        for entry in range(indptr[v], indptr[v + 1]):
            u = indices[entry]
            if sides[u] == 1 - side:
                sides[u], members[count] = SEPARATOR, u
                count += 1
