"""Shrinking a graph by merging neighbours."""

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel
from graphfit.partitioning.moves import below, next_random
from graphfit.partitioning.network import Network


def coarsen(
    network: Network, groups: Integers, heaviest: float, seed: int
) -> tuple[Network, Integers, Integers]:
    """Merge neighbours within groups.

    Return the smaller graph, each vertex's place in it, and a member of each of its vertices.
    """
    n = len(groups)
    owners = np.full(n, -1, np.int32)
    weights = np.empty(n)
    count = _cluster(network, groups, heaviest, seed, owners, weights)
    indptr = np.zeros(count + 1, np.uint32)
    indices, edge_weights = np.empty_like(network.indices), np.empty_like(network.edge_weights)
    coarse = Network(indptr, indices, edge_weights, weights[:count])
    first, slots = np.full((2, count), -1, np.int32)
    _contract(network, owners, coarse, first, np.empty(n, np.int32), slots)
    used = slice(indptr[-1])
    return coarse._replace(indices=indices[used], edge_weights=edge_weights[used]), owners, first


@bare_kernel
def _cluster(
    network: Network,
    groups: Integers,
    heaviest: float,
    state: int,
    owners: Integers,
    weights: Floats,
) -> int:
    """Join each vertex to a light neighbour or cluster along a heavy edge, with some chance."""
    indptr, indices, edge_weights, vertex_weights = network
    count = 0
    n = len(groups)
    state = next_random(state)
    offset = below(state, n)
    for i in range(n):
        v = i + offset - (n if i + offset >= n else 0)
        if owners[v] >= 0:
            continue
        partner, best = -1, 0.0
        for entry in range(indptr[v], indptr[v + 1]):
            u = indices[entry]
            weight = vertex_weights[u] if owners[u] < 0 else weights[owners[u]]
            state = next_random(state)
            rating = edge_weights[entry] * (1024.0 + below(state, 512)) / (weight + 1e-9 * heaviest)
            if rating > best and groups[u] == groups[v] and weight + vertex_weights[v] <= heaviest:
                partner, best = u, rating
        if partner >= 0 and owners[partner] >= 0:
            owners[v] = owners[partner]
            weights[owners[v]] += vertex_weights[v]
            continue
        owners[v], weights[count] = count, vertex_weights[v]
        if partner >= 0:
            owners[partner] = count
            weights[count] += vertex_weights[partner]
        count += 1
    return count


@bare_kernel
def _contract(
    fine: Network,
    owners: Integers,
    coarse: Network,
    first: Integers,
    following: Integers,
    slots: Integers,
) -> None:
    """Fill in the edges of `coarse`. `first` and `following` link the members of each cluster."""
    for v in range(len(owners)):
        following[v], first[owners[v]] = first[owners[v]], v
    end = 0
    for owner in range(len(first)):
        start, member = end, first[owner]
        while member >= 0:
            for entry in range(fine.indptr[member], fine.indptr[member + 1]):
                other = owners[fine.indices[entry]]
                if slots[other] >= start:
                    coarse.edge_weights[slots[other]] += fine.edge_weights[entry]
                elif other != owner:
                    slots[other], coarse.indices[end] = end, other
                    coarse.edge_weights[end] = fine.edge_weights[entry]
                    end += 1
            member = following[member]
        coarse.indptr[owner + 1] = end
