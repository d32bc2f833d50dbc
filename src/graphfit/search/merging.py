"""Finding the rows that are copies of another: identical, equal but for rounding, or near twins.

Copies would satisfy each other's degree at no cost and drop out of a fitted graph.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.arrays import Booleans, Floats, Integers, Reals
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.workers import Workers
from graphfit.search.layout import squared_norms
from graphfit.search.neighbours import Cloud, build_cloud

BANDWIDTH_RANK = 10
_ROUNDING_SHARE = 1e-7
_SPREAD_SAMPLE = 2000
_LEAST_SPREAD_SHARE = 1e-50
# A crowd of copies can hide some from a list of neighbours. Each pass shrinks such a crowd tenfold.
_MOST_PASSES = 20


@dataclass(frozen=True, eq=False)
class DistinctPoints:
    """The points that a graph is solved over, and how the other rows are tied to them."""

    cloud: Cloud  # its rows are rows of the input
    representatives: Integers  # for each input row, the first row that it is a copy of

    @property
    def bandwidths(self) -> Floats:
        """Each input row's distance to its 10th distinct neighbour, or to the last there is."""
        squared = self.cloud.squared_distances[:, :BANDWIDTH_RANK][:, -1]
        bandwidths = np.empty(len(self.representatives))
        bandwidths[self.cloud.rows] = np.sqrt(squared) * self.cloud.unit
        return bandwidths[self.representatives]


def distinct_points(
    points: Reals, merge: float, workers: Workers, n_neighbours: int, *, exact: bool, coarse: bool
) -> DistinctPoints:
    """Tie copies to their first occurrence, and find the neighbours among the rest."""
    representatives, cloud = _first_occurrences(points), None
    for passes in range(_MOST_PASSES + 1):
        kept = np.flatnonzero(representatives == np.arange(len(points)))
        if len(kept) < 2:
            raise ValueError(
                f"X has {len(points)} row{'s, all copies of one' if len(points) > 1 else ''}. "
                "A graph needs at least 2 distinct rows."
            )
        count = max(n_neighbours, BANDWIDTH_RANK)
        cloud = build_cloud(points, count, workers, kept, exact=exact, coarse=coarse, earlier=cloud)
        twins = _rounding_twins(cloud)
        if merge and not twins.any():
            # Once only: merging widens the gaps, so a repeat would eat into plain data.
            twins, merge = _near_twins(cloud, merge), 0
        if not twins.any() or passes == _MOST_PASSES:
            break
        links = (cloud.rows[np.nonzero(twins)[0]], cloud.rows[cloud.neighbours[twins]])
        representatives = _first_of_group(links, len(points))[representatives]
    assert cloud is not None
    return DistinctPoints(cloud, representatives)


def _first_occurrences(points: Reals) -> Integers:
    """Where different rows share a hash, their copies are left to be found as rounding twins."""
    multipliers: Any = np.random.default_rng(0).integers(
        1 << 63, size=points.shape[1], dtype=np.uint64
    )
    hashes = np.empty(len(points), np.uint64)
    _hash_rows(
        np.ascontiguousarray(points).view(f"u{points.itemsize}"),
        np.bitwise_or(multipliers, np.uint64(1)),
        np.uint64(1 << 8 * points.itemsize - 1),
        hashes,
    )
    _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
    representatives = firsts[places]
    copies = np.flatnonzero(representatives != np.arange(len(points)))
    clashes = copies[(points[copies] != points[representatives[copies]]).any(axis=1)]
    representatives[clashes] = clashes
    return representatives


@bare_kernel
def _hash_rows(bits: Integers, multipliers: Integers, sign: np.uint64, hashes: Integers) -> None:
    for i in range(len(bits)):
        mixed = np.uint64(0)
        for k in range(bits.shape[1]):
            # The test makes -0.0 hash as 0.0. The halves are folded, as round numbers end in zeros.
            word = np.uint64(bits[i, k]) * np.uint64(bits[i, k] != sign)
            mixed += (word ^ word >> np.uint64(32)) * multipliers[k]
        hashes[i] = mixed


def _rounding_twins(cloud: Cloud) -> Booleans:
    sample = squared_norms(cloud.points[:: max(1, len(cloud.points) // _SPREAD_SAMPLE)].copy())
    spread = np.quantile(sample, 0.75, method="lower")
    if spread < _LEAST_SPREAD_SHARE**2 and len(sample) > 2:
        raise ValueError(
            f"Some rows are over {1 / _LEAST_SPREAD_SHARE:g} times further out than the rest, "
            "which is past the limit. Look for a number that stands for a missing value."
        )
    return cloud.squared_distances <= _ROUNDING_SHARE**2 * spread


def _near_twins(cloud: Cloud, merge: float) -> Booleans:
    """Groups that are tiny beside the distance to the nearest row outside them.

    Two rows must be within `merge` of that distance, three within its square, and so on. So a
    larger group, which may well be a cluster, is merged only if it is a copy in all but rounding.
    """
    distances, neighbours = cloud.squared_distances[:, :BANDWIDTH_RANK], cloud.neighbours
    twins = np.zeros(neighbours.shape, bool)
    # In a tiny table a larger group would be the data, and the row outside it an outlier.
    for others in range(1, min(BANDWIDTH_RANK, len(distances) // 2)):
        tight = np.flatnonzero(
            distances[:, others - 1] < merge ** (2 * others) * distances[:, others]
        )
        members, firsts = neighbours[tight, :others], np.full(len(distances), -1)
        firsts[tight] = np.minimum(tight, members.min(axis=1))
        twins[tight[(firsts[members] == firsts[tight, None]).all(axis=1)], :others] = True
    return twins


def _first_of_group(links: tuple[Integers, Integers], n_rows: int) -> Integers:
    linked = sparse.coo_array((np.ones(len(links[0])), links), shape=(n_rows, n_rows))
    groups = csgraph.connected_components(linked, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]
