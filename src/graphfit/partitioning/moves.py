"""A labelling that keeps the gain of every possible move up to date."""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.partitioning.network import Network


class Layout(NamedTuple):
    """Vertex ``v`` touches ``n_contacts[v]`` other parts, listed from ``indptr[v]`` on."""

    labels: Integers
    part_weights: Floats
    part_sizes: Integers
    inner_weights: Integers
    n_contacts: Integers
    contact_parts: Integers
    contact_weights: Integers


def lay_out(network: Network, labels: Integers, n_parts: int) -> Layout:
    """The layout of a copy of `labels`."""
    n, n_entries = len(labels), len(network.indices)
    layout = Layout(
        labels.astype(np.int32),
        np.zeros(n_parts),
        np.zeros(n_parts, np.int32),
        np.empty(n, np.int64),
        np.zeros(n, np.int32),
        np.empty(n_entries, np.int32),
        np.empty(n_entries, np.int64),
    )
    _fill(network, layout)
    return layout


@bare_kernel
def _fill(network: Network, layout: Layout) -> None:
    indptr, indices, edge_weights, vertex_weights = network
    labels = layout.labels
    for v in range(len(labels)):
        part, inner = labels[v], 0
        layout.part_weights[part] += vertex_weights[v]
        layout.part_sizes[part] += 1
        for entry in range(indptr[v], indptr[v + 1]):
            if labels[indices[entry]] == part:
                inner += edge_weights[entry]
            else:
                _add_contact(layout, v, indptr[v], labels[indices[entry]], edge_weights[entry])
        layout.inner_weights[v] = inner


@inlined
def _add_contact(layout: Layout, v: int, start: int, part: int, weight: int) -> int:
    """Add to the weight between `v` and another part, and return the weight that it had."""
    parts, weights = layout.contact_parts, layout.contact_weights
    slot, end = start, start + layout.n_contacts[v]
    while slot < end and parts[slot] != part:
        slot += 1
    before = weights[slot] if slot < end else 0
    end = max(end, slot + 1)
    parts[slot], weights[slot] = part, before + weight
    if before + weight == 0:
        end -= 1
        parts[slot], weights[slot] = parts[end], weights[end]
    layout.n_contacts[v] = end - start
    return before


@inlined
def move(network: Network, layout: Layout, v: int, target: int) -> None:
    """Put `v` in another part."""
    indptr, indices, edge_weights, vertex_weights = network
    labels, inner_weights = layout.labels, layout.inner_weights
    source = labels[v]
    labels[v] = target
    layout.part_weights[source] -= vertex_weights[v]
    layout.part_weights[target] += vertex_weights[v]
    layout.part_sizes[source] -= 1
    layout.part_sizes[target] += 1
    inner = 0
    layout.n_contacts[v] = 0
    for entry in range(indptr[v], indptr[v + 1]):
        u, weight = indices[entry], edge_weights[entry]
        if labels[u] == source:
            inner_weights[u] -= weight
        else:
            _add_contact(layout, u, indptr[u], source, -weight)
        if labels[u] == target:
            inner_weights[u] += weight
            inner += weight
        else:
            _add_contact(layout, u, indptr[u], target, weight)
            _add_contact(layout, v, indptr[v], labels[u], weight)
    inner_weights[v] = inner


@inlined
def next_random(state: int) -> int:
    """The next state of a linear congruential generator, whose high bits are the random ones."""
    return state * 6364136223846793005 + 1442695040888963407


@inlined
def below(state: int, bound: int) -> int:
    """A number in ``range(bound)`` from a generator's state."""
    return (((state >> 32) & 0x7FFFFFFF) * bound) >> 31
