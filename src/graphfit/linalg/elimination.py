"""Approximate Cholesky factors of a Laplacian, as a preconditioner.

Eliminating a vertex joins its neighbours in a clique. Here a random tree with the same expected
weights stands in for the clique (Gao, Kyng and Spielman, "Robust and practical solution of
Laplacian equations by approximate elimination"). So the factor stays sparse on any graph, and as
nothing is subtracted, weights may span any range.
"""

import numpy as np
from scipy import sparse

from graphfit.core.adjacency import edges_of
from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.kernels.jit import bare_kernel, kernel
from graphfit.kernels.simd import lane_count, load_row, scaled, store

_GOLDEN_RATIO = 0.6180339887498949


class ApproximateInverse:
    """Applies a rough pseudo-inverse of a connected graph's Laplacian."""

    def __init__(self, adjacency: sparse.csr_array) -> None:
        n = adjacency.shape[0]
        source, target, weight = edges_of(adjacency)
        capacity = 4 * len(weight)
        order, starts, pivots = np.empty(n, np.int32), np.zeros(n + 1, np.int64), np.zeros(n)
        while True:  # ends, as a factor has under n * n entries
            rows, shares = np.empty(capacity, np.int32), np.empty(capacity)
            ends = np.column_stack([source, target]).astype(np.int32).ravel()
            if _eliminate(ends, weight.copy(), order, starts, rows, shares, pivots):
                break
            capacity *= 4
        # In order of elimination, substitution runs through memory. Unsigned indices spare it
        # a test for negative ones.
        places = np.empty(n, np.uint32)
        places[order] = np.arange(n)
        used = slice(starts[-1])
        scales = np.divide(1, pivots, out=np.zeros(n), where=pivots > 0)
        self._factor = (places, starts.view(np.uint64), places[rows[used]], shares[used], scales)

    def solve(self, loads: Floats) -> Floats:
        """A rough solution for one vector that sums to 0."""
        solution = np.array(loads, dtype=np.float64)
        self.solve_into(solution, solution, np.empty_like(solution))
        return solution

    def solve_into(self, loads: Reals, solution: Reals, work: Reals) -> None:
        """The same for a column or a strip of `SINGLE_LANES` columns, with room to `work` in."""
        _substitute(loads, solution, work, *self._factor)


@kernel
def _eliminate(
    ends: Integers,
    weights: Floats,
    order: Integers,
    starts: Integers,
    rows: Integers,
    shares: Floats,
    pivots: Floats,
) -> bool:
    """Fill in the factor, or return False if `rows` is too short for it.

    Half-edge ``h`` belongs to vertex ``ends[h]`` and leads to ``ends[h ^ 1]``. Each round takes
    vertices of low degree, no two adjacent, in their given order, which suits the cache.
    """
    n = len(order)
    first = np.empty(n, np.int32)
    degree = np.empty(n, np.int32)
    touched_in = np.empty(n, np.int32)
    slot = np.empty(n, np.int32)
    remaining = np.empty(n, np.int32)
    for v in range(n):
        first[v], degree[v], touched_in[v], slot[v], remaining[v] = -1, 0, -1, -1, v
    following = np.empty(len(ends), np.int32)
    for half in range(len(ends)):
        following[half] = first[ends[half]]
        first[ends[half]] = half
        degree[ends[half]] += 1
    halves = np.empty(n, np.int32)
    tail = np.empty(n + 1, np.float64)
    n_remaining, done, round_number, chance = n, 0, 0, 0.0
    while n_remaining:
        total_degree = 0
        for i in range(n_remaining):
            total_degree += degree[remaining[i]]
        threshold, n_kept = total_degree // n_remaining + 1, 0
        for i in range(n_remaining):
            v = remaining[i]
            if degree[v] > threshold or touched_in[v] == round_number:
                remaining[n_kept] = v
                n_kept += 1
                continue
            count, h = 0, first[v]
            while h >= 0:  # gather the live edges, merging parallel ones
                u = ends[h ^ 1]
                if weights[h >> 1] > 0 and slot[u] >= 0:
                    weights[slot[u] >> 1] += weights[h >> 1]
                    weights[h >> 1] = 0
                    degree[u] -= 1
                elif weights[h >> 1] > 0:
                    slot[u] = halves[count] = h
                    count += 1
                h = following[h]
            gap = count
            while gap > 1:  # Shell sort, lightest first
                gap = gap // 3 + 1 if gap > 3 else 1
                for j in range(gap, count):
                    h, k = halves[j], j
                    while k >= gap and weights[halves[k - gap] >> 1] > weights[h >> 1]:
                        halves[k] = halves[k - gap]
                        k -= gap
                    halves[k] = h
            start = starts[done]
            if start + count > len(rows):
                return False
            tail[count] = 0
            for j in range(count - 1, -1, -1):
                tail[j] = tail[j + 1] + weights[halves[j] >> 1]
            for j in range(count):
                h = halves[j]
                u = ends[h ^ 1]
                slot[u], touched_in[u] = -1, round_number
                rows[start + j], shares[start + j] = u, weights[h >> 1] / tail[0]
                weights[h >> 1] *= tail[j + 1] / tail[0]
                if j == count - 1:
                    degree[u] -= 1
                    break
                # Move this edge's end from v to a heavier neighbour, drawn by weight.
                chance += _GOLDEN_RATIO
                chance -= int(chance)
                low, high = j + 1, count - 1
                while low < high:
                    middle = (low + high + 1) >> 1
                    if tail[middle] > chance * tail[j + 1]:
                        low = middle
                    else:
                        high = middle - 1
                ends[h] = other = ends[halves[low] ^ 1]
                following[h], first[other] = first[other], h
                degree[other] += 1
            order[done], pivots[done], starts[done + 1] = v, tail[0], start + count
            done += 1
        n_remaining = n_kept
        round_number += 1
    return True


@bare_kernel
def _substitute(
    loads: Reals,
    solution: Reals,
    work: Reals,
    places: Integers,
    starts: Integers,
    rows: Integers,
    shares: Floats,
    scales: Floats,
) -> None:
    n, lanes = len(loads), lane_count(load_row(loads, 0))
    for v in range(n):
        store(work, places[v] * lanes, load_row(loads, v * lanes))
    for step in range(n):
        own = load_row(work, step * lanes)
        for entry in range(starts[step], starts[step + 1]):
            at = rows[entry] * lanes
            store(work, at, load_row(work, at) + scaled(own, shares[entry]))
    for step in range(n - 1, -1, -1):
        own = scaled(load_row(work, step * lanes), scales[step])
        for entry in range(starts[step], starts[step + 1]):
            own = own + scaled(load_row(work, rows[entry] * lanes), shares[entry])
        store(work, step * lanes, own)
    for v in range(n):
        store(solution, v * lanes, load_row(work, places[v] * lanes))
