"""Recursive bisection: put the vertices in order, split at the weighted median, and repeat."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.arrays import Floats, Integers
from graphfit.linalg.eigenpairs import connected_eigenpairs

# Given a subgraph, its vertices in the whole graph, their weights and the weight wanted on the
# first side, this offers orders of the subgraph's vertices.
Orders = Callable[[sparse.csr_array, Integers, Floats, float], Iterable[Integers]]

# Only the order of the Fiedler vector's entries matters.
_SPECTRAL_TOLERANCE = 1e-3
# Weaker edges, relative to the heaviest, would be lost in rounding.
_WEAKEST_EDGE = 1e-12
_PERIPHERAL_SWEEPS = 3


def bisect_recursively(
    adjacency: sparse.csr_array, weights: Floats, n_parts: int, orders: Orders
) -> Integers:
    """Split in proportion to the parts on each side, along the order that cuts least."""
    labels = np.empty(len(weights), np.int32)
    waiting = [(adjacency, np.arange(len(weights)), 0, n_parts)]
    while waiting:
        block, members, first_label, count = waiting.pop()
        if count in (1, len(members)):
            labels[members] = first_label + np.arange(len(members)) % count
            continue
        n_first, own = count // 2, weights[members]
        target = own.sum() * n_first / count
        sizes = (n_first, len(members) - (count - n_first))
        splits = (
            _split(order, own, target, sizes) for order in orders(block, members, own, target)
        )
        first = min(splits, key=lambda side: (block @ side) @ ~side)
        for side, label, share in ((first, 0, n_first), (~first, n_first, count - n_first)):
            waiting.append((block[side][:, side], members[side], first_label + label, share))
    return labels


def _split(order: Integers, weights: Floats, target: float, sizes: tuple[int, int]) -> np.ndarray:
    """The mask of the prefix of `order` that is nearest to the target weight."""
    size = np.abs(np.cumsum(weights[order]) - target).argmin() + 1
    side = np.zeros(len(order), dtype=bool)
    side[order[: np.clip(size, *sizes)]] = True
    return side


def by_components(order_connected: Callable[[sparse.csr_array], Integers]) -> Orders:
    """Orders that keep every component whole but one, which `order_connected` orders."""

    def orders(
        block: sparse.csr_array, members: Integers, weights: Floats, target: float
    ) -> Iterator[Integers]:
        components = csgraph.connected_components(block, directed=False)[1]
        loads = np.bincount(components, weights)
        taken, room = np.zeros(len(loads), dtype=bool), target
        heaviest_first = np.argsort(-loads, kind="stable")
        for component in heaviest_first:
            if loads[component] <= room:
                taken[component], room = True, room - loads[component]
        divided = heaviest_first[np.argmin(taken[heaviest_first])]
        taken[divided] = False
        middle = np.flatnonzero(components == divided)
        if len(middle) > 2:
            middle = middle[order_connected(block[middle][:, middle])]
        before = np.flatnonzero(taken[components])
        after = np.flatnonzero(~taken[components] & (components != divided))
        after = after[np.argsort(components[after], kind="stable")]
        yield np.concatenate([before, middle, after])
        yield np.concatenate([before, middle[::-1], after])

    return orders


def fiedler_order(block: sparse.csr_array) -> Integers:
    """A connected graph's vertices in order of its Fiedler vector."""
    block = block.copy()
    block.data = np.maximum(block.data / block.data.max(), _WEAKEST_EDGE)
    pairs = connected_eigenpairs(block, np.ones(block.shape[0]), 1, _SPECTRAL_TOLERANCE)
    return np.argsort(pairs.vectors[:, 0], kind="stable")


def level_order(block: sparse.csr_array) -> Integers:
    """A connected graph's vertices, breadth first from a pseudo-peripheral vertex."""
    order = np.zeros(1, np.int32)
    for _ in range(_PERIPHERAL_SWEEPS + 1):
        order = csgraph.breadth_first_order(block, order[-1], return_predecessors=False)
    return order
