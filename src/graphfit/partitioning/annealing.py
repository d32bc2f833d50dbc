"""Simulated annealing of the boundary between parts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.partitioning.moves import Layout, below, lay_out, move, next_random
from graphfit.partitioning.network import Capacity, Network

EXPONENTIAL_QUANTILES = -np.log((np.arange(4096) + 0.5) / 4096)
# A call of the kernel does about this many steps at most, so that Ctrl-C does not have to wait.
_STEPS_PER_CALL = 20_000_000
# The last temperature, in typical edges.
_COLD = 0.45
# The first and last price of one vertex too many. A soft price lets large regions change sides,
# and a stiff one wastes less work on states far from balance.
_SOFT_PRICES = (0.01, 0.05)
_STIFF_PRICES = (0.15, 1.0)
# An overload that lasts builds up a pressure, which is the part's Lagrange multiplier.
_PRESSURE_RATE = 0.15
# Each sweep also tries one interior vertex for this many on the boundary.
_SEED_RARITY = 4
# The last run ends this many times colder and dearer.
_FINAL_FIRMNESS = 5


class Cooling(NamedTuple):
    """The first temperature, in typical boundary edges, the rough steps, and which prices."""

    heat: float
    work: int
    soft: bool = False


def anneal(
    network: Network,
    labels: Integers,
    capacity: Capacity,
    cooling: Cooling,
    seeds: Iterator[int],
    final: bool,
) -> Integers:
    """Move boundary vertices at random while cooling. No part is emptied.

    A part may go over its limit, at a price, which lets full parts trade vertices. A `final`
    run ends colder and with a higher price, and so is nearly always within the limit.
    """
    layout = lay_out(network, labels, capacity.n_parts)
    queue, queued = np.empty(network.n_vertices, np.uint32), np.empty(network.n_vertices, np.bool_)
    n_queued, edge_unit, vertex_unit = _list_boundary(network, layout, queue, queued)
    if not n_queued:
        return layout.labels
    vertex_unit = max(vertex_unit, 1e-9 * capacity.limit)
    firmness = _FINAL_FIRMNESS if final else 1
    temperatures = (edge_unit * cooling.heat, edge_unit * _COLD / firmness)
    price_unit = edge_unit / vertex_unit**2
    first_price, last_price = _SOFT_PRICES if cooling.soft else _STIFF_PRICES
    prices = (price_unit * first_price, price_unit * last_price * firmness)
    state = (network, layout, capacity.limit, np.zeros(capacity.n_parts), temperatures, prices)
    work = max(cooling.work, 8 * n_queued)
    for start in range(0, work, _STEPS_PER_CALL):
        span = (start, min(start + _STEPS_PER_CALL, work), work)
        n_queued = _sweep(*state, span, next(seeds), queue, n_queued, queued)
    return layout.labels


@bare_kernel
def _list_boundary(
    network: Network, layout: Layout, queue: Integers, queued: Booleans
) -> tuple[int, float, float]:
    """Queue the boundary. Return its size, and the mean weights of its cut edges and vertices."""
    size, n_cut, cut, weight = 0, 0, 0.0, 0.0
    for v in range(len(queue)):
        queued[v] = layout.n_contacts[v] > 0
        if queued[v]:
            queue[size] = v
            size += 1
            weight += network.vertex_weights[v]
            for entry in range(network.indptr[v], network.indptr[v + 1]):
                crossing = layout.labels[network.indices[entry]] != layout.labels[v]
                cut += network.edge_weights[entry] * crossing
                n_cut += crossing
    return size, cut / n_cut, weight / size


@inlined
def _surcharge(excess: float, weight: float) -> float:
    """How much the squared overload of a part grows when it gains `weight`."""
    before, after = max(excess, 0.0), max(excess + weight, 0.0)
    return after * after - before * before


@bare_kernel
def _sweep(
    network: Network,
    layout: Layout,
    limit: float,
    pressures: Floats,
    temperatures: tuple[float, float],
    prices: tuple[float, float],
    span: tuple[int, int, int],
    state: int,
    queue: Integers,
    n_queued: int,
    queued: Booleans,
) -> int:
    """Sweep `queue`, which holds the whole boundary, over a span of the cooling."""
    indptr, indices, _, vertex_weights = network
    labels, loads, sizes, inner_weights, n_contacts, contact_parts, contact_weights = layout
    (hot, cold), (first_price, last_price) = temperatures, prices
    step, stop, total = span
    while step < stop:
        progress = step / total
        temperature = hot + (cold - hot) * progress if step + 3 * n_queued < total else 0.0
        price = first_price * (last_price / first_price) ** progress
        step += n_queued + len(loads) + 8
        for part in range(len(loads)):
            change = _PRESSURE_RATE * price * (loads[part] - limit)
            pressures[part] = max(0.0, pressures[part] + change)
        for _ in range(1 + n_queued // _SEED_RARITY):  # interior vertices that may found an island
            state = next_random(state)
            v = below(state, len(labels))
            if not queued[v]:
                queue[n_queued], queued[v] = v, True
                n_queued += 1
        i, give = 0, 1 / price
        while i < n_queued:
            v = queue[i]
            source, weight, state = labels[v], vertex_weights[v], next_random(state)
            if n_contacts[v]:
                slot = indptr[v] + below(state, n_contacts[v])
                target, contact = contact_parts[slot], contact_weights[slot]
                i += 1
            else:
                target, contact = below(state, len(loads) - 1), 0
                target += target >= source
                n_queued -= 1
                queue[i], queued[v] = queue[n_queued], False
            relief = _surcharge(loads[source] - weight - limit + give * pressures[source], weight)
            burden = _surcharge(loads[target] - limit + give * pressures[target], weight)
            loss = inner_weights[v] - contact + price * (burden - relief)
            allowance = temperature * EXPONENTIAL_QUANTILES[(state >> 20) & 4095]
            if loss > allowance or sizes[source] == 1:
                continue
            move(network, layout, v, target)
            if n_contacts[v] and not queued[v]:
                queue[n_queued], queued[v] = v, True
                n_queued += 1
            for entry in range(indptr[v], indptr[v + 1]):
                u = indices[entry]
                step += 2 + (n_contacts[u] + n_contacts[v]) // 4
                if not queued[u]:
                    queue[n_queued], queued[u] = u, True
                    n_queued += 1
    return n_queued
