"""Annealing a cut on a hierarchy of graphs, from the coarsest to the given one."""

import math
from collections.abc import Iterator

import numpy as np

from graphfit.core.arrays import Integers
from graphfit.partitioning.annealing import Cooling, anneal
from graphfit.partitioning.balancing import balance
from graphfit.partitioning.coarsening import coarsen
from graphfit.partitioning.growing import grow_parts
from graphfit.partitioning.network import Capacity, Network

_COARSEST_PART_SIZE = 15
_LEAST_CLUSTERS_PER_PART = 8


def cycle(
    network: Network,
    capacity: Capacity,
    cooling: Cooling,
    labels: Integers | None,
    rival: Integers | None,
    seeds: Iterator[int],
) -> Integers:
    """Merge neighbours within the parts of `labels`, and anneal on the way back.

    With no `labels`, the parts are first grown on the coarsest graph. With a `rival`, clusters stay
    within its parts too, so that moving one swaps a stretch of one cut for that of the other.
    """
    groups = np.zeros(network.n_vertices, np.int64)
    for given in (rival, labels):
        if given is not None:
            groups = groups * capacity.n_parts + given
    levels, places = [network], []
    heaviest = capacity.limit / _LEAST_CLUSTERS_PER_PART
    while levels[-1].n_vertices > capacity.n_parts * _COARSEST_PART_SIZE:
        coarse, owners, members = coarsen(levels[-1], groups, heaviest, next(seeds))
        if not capacity.n_parts <= coarse.n_vertices <= 0.9 * levels[-1].n_vertices:
            break
        groups = groups[members]
        levels.append(coarse)
        places.append(owners)
    if labels is None:
        labels = grow_parts(levels[-1], capacity.n_parts, next(seeds))
    else:
        labels = groups % capacity.n_parts
    total = sum(math.sqrt(level.size) for level in levels)
    for level in reversed(levels):
        share = cooling._replace(work=int(cooling.work * math.sqrt(level.size) / total))
        labels = anneal(level, labels, capacity, share, seeds, final=not places)
        if places:
            labels = labels[places.pop()]
    return balance(network, labels, capacity)
