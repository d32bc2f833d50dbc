"""Fitting weighted vertices into parts, whatever it does to the cut."""

import heapq

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.partitioning.network import Capacity, part_weights

_MAX_SEARCH_STEPS = 300_000
_MAX_SWAP_STEPS = 20_000_000


class NoPackingError(ValueError):
    """The vertex weights could not be fitted into the parts."""


def pack(weights: Floats, labels: Integers, capacity: Capacity) -> Integers:
    """Labels within the limit, as close to the given ones as simple rules find."""
    for preferred in (labels, None):
        packed = _heaviest_first(weights, preferred, capacity)
        if _swap_until_fit(weights, packed, capacity):
            return packed
    return _search(weights, capacity)


def _heaviest_first(weights: Floats, preferred: Integers | None, capacity: Capacity) -> Integers:
    """Put each vertex in its preferred part if it fits there, and else in the lightest."""
    labels = np.empty(len(weights), np.int32)
    loads = [0.0] * capacity.n_parts
    lightest = [(0.0, part) for part in range(capacity.n_parts)]
    for v in np.argsort(-weights, kind="stable"):
        if preferred is not None and loads[preferred[v]] + weights[v] <= capacity.limit:
            part = preferred[v]
        else:
            while lightest[0][0] != loads[part := lightest[0][1]]:
                heapq.heapreplace(lightest, (loads[part], part))
        labels[v] = part
        loads[part] += weights[v]
    return labels


def _swap_until_fit(weights: Floats, labels: Integers, capacity: Capacity) -> bool:
    """Trade vertices of the heaviest part for lighter ones from parts with room."""
    for _ in range(min(2 * len(weights), _MAX_SWAP_STEPS // len(weights)) + 1):
        room = capacity.limit - part_weights(weights, labels, capacity.n_parts)
        if room.min() >= 0:
            return True
        members = np.flatnonzero(labels == room.argmin())
        members = members[np.argsort(weights[members], kind="stable")]
        # For each vertex, the heaviest member that its part could take in exchange.
        places = np.searchsorted(weights[members], weights + room[labels], side="right") - 1
        relief = np.where(places >= 0, weights[members[places]] - weights, 0)
        v = relief.argmax()
        if relief[v] <= 0:
            break
        labels[members[places[v]]], labels[v] = labels[v], room.argmin()
    return False


def _search(weights: Floats, capacity: Capacity) -> Integers:
    """Depth-first search over all packings, trying the fullest part first."""
    order = np.argsort(-weights, kind="stable")
    sizes = weights[order].tolist()
    loads = [0.0] * capacity.n_parts
    chosen: list[int] = []
    untried = [[0]]
    for _ in range(len(sizes) + _MAX_SEARCH_STEPS * 8 // max(8, capacity.n_parts)):
        if untried[-1]:
            chosen.append(untried[-1].pop())
            loads[chosen[-1]] += sizes[len(chosen) - 1]
            if len(chosen) == len(sizes):
                return np.array(chosen, np.int32)[np.argsort(order)]
            # Parts of equal load are interchangeable, so one stands for all.
            most = capacity.limit - sizes[len(chosen)]
            fitting = {load: part for part, load in enumerate(loads) if load <= most}
            untried.append([fitting[load] for load in sorted(fitting)])
        elif chosen:
            untried.pop()
            part = chosen.pop()
            loads[part] -= sizes[len(chosen)]
        else:
            break
    verdict = "No way was found to fit the" if chosen else "There is no way to fit the"
    raise NoPackingError(
        f"{verdict} vertex weights into {capacity.n_parts} parts of at most {capacity.limit:g} "
        "each. Raise the imbalance, or ask for fewer parts."
    )
