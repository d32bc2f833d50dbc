"""A rough first partition, which annealing then improves."""

import numpy as np

from graphfit.core.arrays import Integers
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.partitioning.moves import below, next_random
from graphfit.partitioning.network import Network


def grow_parts(network: Network, n_parts: int, seed: int) -> Integers:
    """Bisect recursively, breadth first from the rim. No part is empty, but some may be heavy."""
    order = np.arange(network.n_vertices, dtype=np.int32)
    labels, visits, queue = np.zeros((3, network.n_vertices), np.int32)
    starts, counts = np.zeros((2, n_parts + 1), np.int32)
    starts[-1], counts[0] = network.n_vertices, n_parts
    _bisect_all(network, seed, labels, starts, counts, order, visits, queue)
    return labels


@bare_kernel
def _bisect_all(
    network: Network,
    state: int,
    labels: Integers,
    starts: Integers,
    counts: Integers,
    order: Integers,
    visits: Integers,
    queue: Integers,
) -> None:
    """The vertices labelled `part` stand in `order` from ``starts[part]`` on, and have yet to be
    split into ``counts[part]`` parts."""
    weights, visit = network.vertex_weights, 0
    for part in range(len(counts) - 1):
        while counts[part] > 1:
            count = counts[part]
            start, stop = starts[part], starts[part + count]
            state = next_random(state)
            root = order[start + below(state, stop - start)]
            for _ in range(2):
                visit += 1
                _order_from(network, labels, order[start:stop], root, visit, visits, queue)
                root = order[stop - 1]
            half, wanted = count // 2, 0.0
            for at in range(start, stop):
                wanted += weights[order[at]] * half / count
            split = start
            while split < stop - (count - half) and (
                split < start + half or wanted > weights[order[split]] / 2
            ):
                wanted -= weights[order[split]]
                split += 1
            for at in range(split, stop):
                labels[order[at]] = part + half
            starts[part + half], counts[part], counts[part + half] = split, half, count - half


@inlined
def _order_from(
    network: Network,
    labels: Integers,
    members: Integers,
    root: int,
    visit: int,
    visits: Integers,
    queue: Integers,
) -> None:
    """Put the `members` of one part in breadth-first order, one component after another."""
    queue[0], visits[root] = root, visit
    end, unseen = 1, 0
    for head in range(len(members)):
        if head == end:
            while visits[members[unseen]] == visit:
                unseen += 1
            queue[end], visits[members[unseen]] = members[unseen], visit
            end += 1
        v = queue[head]
        for entry in range(network.indptr[v], network.indptr[v + 1]):
            u = network.indices[entry]
            if labels[u] == labels[v] and visits[u] != visit:
                queue[end], visits[u] = u, visit
                end += 1
    for at in range(len(members)):
        members[at] = queue[at]
