"""Clusters as the consensus of Leiden partitions at many resolutions.

The runs in a window of resolutions vote for a count, and k-means on their memberships gives the
partition with that count that they agree on most. Below the window, groups are merged until one is
left. A partition that survives a long stretch of that is held apart by true gaps.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.workers import Workers
from graphfit.learn.methods.borders import cut_share, membership_matrix, polished, voting_positions
from graphfit.learn.methods.maps import neighbour_shares
from graphfit.learn.vertices import DistinctGraph
from graphfit.partitioning.modularity import leiden_runs

_WINDOW = 2 ** (np.arange(-4, 5) / 2)
# Runs on a small graph are cheap, and vary most, so they are repeated from other seeds.
_MOST_REPEATS = 4
_REPEATED_ENTRIES = 200_000
_NEAR = 2 ** (np.arange(-2, 3) / 8)
# Damping acts only beyond this factor, so it parts groups at gaps and leaves their rims attached.
_FREE_DAMPING = 8.0
_FALLING = 2 ** (-np.arange(1, 49) / 2)
# A partition is held apart by gaps if it lasts through this many steps down in resolution,
_PLATEAU = 4
# and it is worth reporting if it splits off more than a few islands.
_LARGEST_SHARE = 0.9
_SAME = 0.95  # as an adjusted Rand index
_STABLE = 0.85  # a choice with this much support stands even against gaps
_COMPARED_RUNS = 5
_VOTING_COUNTS = 0.7, 3.0  # times the count


class Run(NamedTuple):
    """A partition, numbered from 0, and the resolution that gave it."""

    resolution: float
    labels: Integers

    @property
    def n_groups(self) -> int:
        return int(self.labels.max()) + 1


class Clusters(NamedTuple):
    """The chosen partition, and how clear the choice was."""

    labels: Integers
    resolution: float
    stability: float
    next_counts: tuple[int, ...]


def find_clusters(
    vertices: DistinctGraph,
    count: int | None,
    resolution: float | None,
    seed: int,
    workers: Workers,
) -> Clusters:
    """Cluster the vertices into `count` groups, or at `resolution`, or as seems best."""
    weights = vertices.adjacency.copy()
    if vertices.damping is not None:
        weights.data *= np.minimum(1, _FREE_DAMPING * vertices.damping)
    weights = neighbour_shares(weights)

    repeats = int(np.clip(_REPEATED_ENTRIES // max(weights.nnz, 1), 1, _MOST_REPEATS))

    def run_at(resolutions: Floats) -> list[Run]:
        resolutions = np.repeat(resolutions, repeats)
        found = leiden_runs(weights, resolutions.tolist(), workers, seed=seed)
        return list(map(Run, resolutions, found))

    if resolution is None:
        window = run_at(_WINDOW * _usual_resolution(vertices))
        merged = list(_merged(weights, window[0]))
    else:
        window, merged = run_at(_NEAR * resolution), []
    ranked = _ranked(window, [*window[::-repeats], *merged])
    runs = [*merged[::-1], *window]
    if count is None:
        count, labels = ranked[0].n_groups, ranked[0].labels
        if ranked[0].resolution >= window[0].resolution:
            labels = _consensus(window, count, seed, labels)
    else:
        # This ends, since at a high enough resolution every vertex is alone.
        while runs[-1].n_groups < min(2 * count, len(vertices)):
            leap = max(1, count / runs[-1].n_groups / 2)
            runs += run_at(runs[-1].resolution * leap * np.array([2**0.5, 2]))
        labels = _consensus(runs, count, seed)
        if vertices.points is not None and np.ptp(vertices.points, axis=0).any():
            positions = voting_positions(vertices.points, cut_share(weights, labels))
            labels = _consensus(runs, count, seed, positions=positions)
            labels = polished(weights, vertices.points, labels)
    runs.sort(key=lambda run: (abs(np.log(run.n_groups / count)), -run.resolution))
    nearest = runs[:_COMPARED_RUNS]
    return Clusters(
        labels,
        float(nearest[0].resolution if resolution is None else resolution),
        float(np.mean([agreement(labels, run.labels) for run in nearest])),
        tuple(dict.fromkeys(run.n_groups for run in ranked if run.n_groups != count))[:3],
    )


def agreement(first: Integers, second: Integers) -> float:
    """The adjusted Rand index, without the checks that take most of scikit-learn's time."""
    both = np.unique(first * (second.max() + 1) + second, return_counts=True)[1]
    sizes = both, np.bincount(first), np.bincount(second), np.array([len(first)])
    shared, own, other, pairs = (float(size @ (size - 1.0)) for size in sizes)
    chance = own * other / max(pairs, 1)
    return 1.0 if own == other == shared else (shared - chance) / ((own + other) / 2 - chance)


def _usual_resolution(vertices: DistinctGraph) -> float:
    """Modularity would cut a small table into more groups than its rows can show."""
    return 1.0 if vertices.points is None else float(np.clip(len(vertices) ** 0.5 / 60, 0.2, 2))


def _merged(weights: sparse.csr_array, run: Run) -> Iterator[Run]:
    """Lower the resolution step by step, merging the groups that gain modularity by it."""
    members = membership_matrix(run.labels)
    links = sparse.csr_array(members.T @ weights @ members)
    groups: Integers = np.arange(run.n_groups)
    for resolution in run.resolution * _FALLING:
        while (joined := _joined(links, resolution)) is not None:
            members = membership_matrix(joined)
            links, groups = sparse.csr_array(members.T @ links @ members), joined[groups]
        yield Run(resolution, groups[run.labels])
        if links.shape[0] == 1:
            return


def _joined(links: sparse.csr_array, resolution: float) -> Integers | None:
    """New numbers that join the groups that are each other's best partners, if any are."""
    volumes, pairs = links.sum(axis=1), sparse.triu(links, k=1, format="coo")
    # The resolution below which a pair gains by merging.
    limits = pairs.data * volumes.sum() / (volumes[pairs.row] * volumes[pairs.col])
    order = np.argsort(-limits, kind="stable")[: np.count_nonzero(limits > resolution)]
    if not len(order):
        return None
    ends = np.column_stack([pairs.row, pairs.col])[order]
    is_first = np.zeros(ends.size, bool)
    is_first[np.unique(ends, return_index=True)[1]] = True
    kept, absorbed = ends[is_first.reshape(-1, 2).all(axis=1)].T
    numbers = np.arange(len(volumes))
    numbers[absorbed] = kept
    return np.unique(numbers, return_inverse=True)[1]


def _ranked(window: Sequence[Run], falling: Sequence[Run]) -> list[Run]:
    """The partitions, the best first. `falling` has one for each resolution, from the top."""
    voters = [run for run in window if run.n_groups > 1] or window
    table = np.eye(len(voters))
    for i, j in combinations(range(len(voters)), 2):
        table[i, j] = table[j, i] = agreement(voters[i].labels, voters[j].labels)
    support = table.mean(axis=1)
    supported = [voters[i] for i in map(int, np.argsort(-support, kind="stable"))]
    across_gaps = [
        coarser
        for finer, coarser in zip(falling, falling[_PLATEAU:], strict=False)
        if np.bincount(coarser.labels).max() <= _LARGEST_SHARE * len(coarser.labels)
        and agreement(finer.labels, coarser.labels) >= _SAME
    ]
    n_before = int(support.max() >= _STABLE)
    return [*supported[:n_before], *across_gaps[:1], *supported]


def _consensus(
    runs: Sequence[Run],
    count: int,
    seed: int,
    start: Integers | None = None,
    positions: Floats | None = None,
) -> Integers:
    """The partition into `count` groups that splits the least of what the runs keep together."""
    enough = min(run.n_groups for run in runs if run.n_groups >= count)
    low, high = _VOTING_COUNTS[0] * count, max(_VOTING_COUNTS[1] * count, enough)
    votes = [run.labels for run in runs if low <= run.n_groups <= high]
    # Vertices that the voters and the finest run all keep together move as one block.
    blocks = np.zeros(len(votes[0]), np.intp)
    for labels in [*votes, runs[-1].labels]:
        _, firsts, blocks, sizes = np.unique(blocks * (labels.max() + 1) + labels, True, True, True)
    if count == len(sizes):
        return blocks
    memberships = sparse.hstack(
        [membership_matrix(labels[firsts]) for labels in votes], format="csr"
    )
    if positions is not None:
        means = membership_matrix(blocks).T @ positions * np.sqrt(len(votes)) / sizes[:, None]
        memberships = sparse.hstack([memberships, sparse.csr_array(means)], format="csr")
    k_means = KMeans(count, n_init=max(1, min(10, 200 // count)), random_state=seed)
    if start is not None:
        members = membership_matrix(start[firsts]).T * sizes
        centres = (members @ memberships).toarray() / np.bincount(start)[:, None]
        k_means.set_params(init=centres, n_init=1)
    return k_means.fit_predict(memberships, sample_weight=sizes).astype(np.intp)[blocks]
