"""Bringing any labelling within the balance bound, at little cost to its cut."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.arrays import Floats, Integers
from graphfit.partitioning.moves import lay_out
from graphfit.partitioning.network import Capacity, Network, part_weights
from graphfit.partitioning.packing import pack

# Passing weight on gives up after this many rounds without a new lowest overload.
_PATIENCE = 20
_MAX_ROUNDS = 1000


def balance(network: Network, labels: Integers, capacity: Capacity) -> Integers:
    """Labels with no part empty or over the limit. Those that qualify are returned unchanged."""
    labels = _fill_empty_parts(network, labels, capacity.n_parts)
    lowest, lowest_round = np.inf, 0
    for round_number in range(_MAX_ROUNDS):
        excess = part_weights(network.vertex_weights, labels, capacity.n_parts) - capacity.limit
        overload = excess[excess > 0].sum()
        if not overload:
            return labels
        if overload < lowest:
            lowest, lowest_round = overload, round_number
        elif round_number > lowest_round + _PATIENCE:
            break
        _pass_weight_on(network, labels, excess)
    packed = pack(network.vertex_weights, labels, capacity)
    return _fill_empty_parts(network, packed, capacity.n_parts)


def _fill_empty_parts(network: Network, labels: Integers, n_parts: int) -> Integers:
    labels = labels.astype(np.int32)
    empty = np.flatnonzero(np.bincount(labels, minlength=n_parts) == 0)
    if len(empty):
        loosest = np.argsort(lay_out(network, labels, n_parts).inner_weights, kind="stable")
        _, firmest = np.unique(labels[loosest[::-1]], return_index=True)
        labels[np.delete(loosest, len(labels) - 1 - firmest)[: len(empty)]] = empty
    return labels


def _pass_weight_on(network: Network, labels: Integers, excess: Floats) -> None:
    """Move each overloaded part's cheapest vertices one part nearer to a part with room."""
    weights, n_parts = network.vertex_weights, len(excess)
    layout = lay_out(network, labels, n_parts)
    vertices = np.repeat(np.arange(len(labels)), layout.n_contacts)
    ranks = np.arange(len(vertices)) - np.searchsorted(vertices, vertices)
    slots = network.indptr[vertices] + ranks
    targets = layout.contact_parts[slots]
    losses = layout.inner_weights[vertices] - layout.contact_weights[slots]

    touching = sparse.csr_array(
        (np.ones(len(targets)), (labels[vertices], targets)), shape=(n_parts, n_parts)
    )
    typical = np.median(weights[vertices]) if len(vertices) else 0
    roomy = np.flatnonzero(excess <= max(-typical, excess.min()))
    hops = csgraph.dijkstra(touching, indices=roomy, unweighted=True, min_only=True)
    onward = hops[targets] < hops[labels[vertices]]
    vertices, targets, losses = vertices[onward], targets[onward], losses[onward]

    # A part with no route to room gives up its isolated vertices, or one to seed a new boundary.
    stranded = np.flatnonzero(np.isinf(hops[labels]) & (excess[labels] > 0) & (weights > 0))
    stranded = stranded[np.argsort(layout.inner_weights[stranded], kind="stable")]
    seeds = stranded[np.unique(labels[stranded], return_index=True)[1]]
    stranded = np.union1d(seeds, stranded[layout.inner_weights[stranded] == 0])
    vertices = np.concatenate([vertices, stranded])
    targets = np.concatenate([targets, roomy[stranded % len(roomy)]])
    losses = np.concatenate([losses, layout.inner_weights[stranded]])

    order = np.lexsort((losses, labels[vertices]))
    order = order[np.sort(np.unique(vertices[order], return_index=True)[1])]
    vertices, targets, sources = vertices[order], targets[order], labels[vertices[order]]
    moved_before = np.cumsum(weights[vertices]) - weights[vertices]
    needed = moved_before - moved_before[np.searchsorted(sources, sources)] < excess[sources]
    labels[vertices[needed]] = targets[needed]
