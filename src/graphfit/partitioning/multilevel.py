"""Lowering a cut by annealing it on a hierarchy of graphs, from the coarsest to the given one."""

import math
from contextlib import suppress

import numpy as np

from graphfit.core.arrays import Integers
from graphfit.partitioning.annealing import Schedule, anneal
from graphfit.partitioning.balancing import balance
from graphfit.partitioning.coarsening import coarsen
from graphfit.partitioning.libraries import metis_labels, suits_libraries
from graphfit.partitioning.network import Capacity, Network, cut_of
from graphfit.partitioning.packing import NoPackingError

# Steps of annealing at effort 1. METIS's time has the same two terms, so the ratio is steady.
_STEPS_PER_ENTRY = 90
_STEPS_PER_PART = 750_000
_MOST_PART_STEPS_PER_ENTRY = 1000
_STARTS = 6
# Graphs melt at different temperatures, so successive starts try different ones.
_HEATS = (1.5, 1.0, 2.2)
_COMBINING_HEAT = 0.8
_COMBINING_SHARE = 0.4
_POLISHING_HEAT = 1.0
_POLISHING_STEPS = 800
_COARSEST_PART_SIZE = 15
_LEAST_CLUSTERS_PER_PART = 8


def refine_labels(
    network: Network, labels: Integers, capacity: Capacity, effort: float, seed: int
) -> Integers:
    """Balanced labels whose cut is no larger than that of the given balanced ones."""
    rng = np.random.default_rng(seed)
    work = _budget(network, capacity, effort) // 6
    for heat in _HEATS[:2]:
        labels = _improve(network, labels, labels, capacity, Schedule(heat, work), rng)
    return _polish(network, labels, capacity, effort / 3, rng)


def search_labels(
    network: Network, first: Integers, capacity: Capacity, effort: float, seed: int
) -> Integers:
    """Anneal `first` and further starts from METIS, and combine each with the best so far."""
    rng = np.random.default_rng(seed)
    n_starts = max(1, round(_STARTS * math.sqrt(effort)))
    work = _budget(network, capacity, effort) / n_starts
    combining = Schedule(_COMBINING_HEAT, int(work * _COMBINING_SHARE))
    best = first
    for number in range(n_starts):
        if cut_of(network, best) == 0:
            break
        start = best
        if number and suits_libraries(network, capacity):
            start = metis_labels(network, capacity, 0.03, int(rng.integers(1, 2**31)))
        heat = _HEATS[number % len(_HEATS)]
        schedule = Schedule(heat, int(work) - combining.work, soft=number % 2 == 1)
        with suppress(NoPackingError):  # another start has fitted, so this one can go
            rival = _cycle(network, start, start, capacity, schedule, rng)
            # Clusters stay within the cells that both cuts leave, so moving one swaps a stretch
            # of one cut for that of the other.
            cells = np.unique(best * np.int64(capacity.n_parts) + rival, return_inverse=True)[1]
            best = _smaller_cut(network, rival, best)
            best = _improve(network, best, cells.astype(np.int32), capacity, combining, rng)
    return _polish(network, best, capacity, effort, rng)


def _polish(
    network: Network, labels: Integers, capacity: Capacity, effort: float, rng: np.random.Generator
) -> Integers:
    """Anneal on the given graph alone, for a time in proportion to the share of it that is cut.

    That is brief on a mesh. On a social network, where coarsening loses much, it is the main gain.
    """
    share = 2 * cut_of(network, labels) / max(network.edge_weights.sum(), 1)
    schedule = Schedule(_POLISHING_HEAT, int(effort * _POLISHING_STEPS * network.size * share))
    annealed = anneal(network, labels, capacity, schedule, int(rng.integers(2**62)), final=True)
    with suppress(NoPackingError):
        return _smaller_cut(network, labels, balance(network, annealed, capacity))
    return labels


def _budget(network: Network, capacity: Capacity, effort: float) -> int:
    for_parts = _STEPS_PER_PART * (capacity.n_parts - 1)
    for_parts = min(for_parts, _MOST_PART_STEPS_PER_ENTRY * network.size)
    return int(effort * (_STEPS_PER_ENTRY * network.size + for_parts))


def _smaller_cut(network: Network, *candidates: Integers) -> Integers:
    return min(candidates, key=lambda labels: cut_of(network, labels))


def _improve(
    network: Network,
    labels: Integers,
    groups: Integers,
    capacity: Capacity,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Integers:
    with suppress(NoPackingError):
        annealed = _cycle(network, labels, groups, capacity, schedule, rng)
        return _smaller_cut(network, labels, annealed)
    return labels


def _cycle(
    network: Network,
    labels: Integers,
    groups: Integers,
    capacity: Capacity,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Integers:
    """Coarsen within `groups`, none of which spans two parts, and anneal on the way back."""
    levels, places = [network], []
    coarsest = capacity.n_parts * _COARSEST_PART_SIZE
    heaviest = capacity.limit / _LEAST_CLUSTERS_PER_PART
    while levels[-1].n_vertices > coarsest:
        coarse, owners = coarsen(levels[-1], groups, heaviest, int(rng.integers(2**62)))
        if coarse.n_vertices > 0.9 * levels[-1].n_vertices:
            break
        members = np.empty(coarse.n_vertices, np.intp)
        members[owners] = np.arange(len(owners))
        labels, groups = labels[members], groups[members]
        levels.append(coarse)
        places.append(owners)
    total = sum(math.sqrt(level.size) for level in levels)
    for level in reversed(levels):
        share = schedule._replace(work=int(schedule.work * math.sqrt(level.size) / total))
        labels = anneal(level, labels, capacity, share, int(rng.integers(2**62)), final=not places)
        if places:
            labels = labels[places.pop()]
    return balance(network, labels, capacity)
