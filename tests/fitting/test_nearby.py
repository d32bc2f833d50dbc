"""The climb that looks for violating pairs, against the scores of all pairs."""

import numpy as np
import pytest

from graphfit.fitting.solver.candidates import Pairs
from graphfit.fitting.solver.incidence import Incidence
from graphfit.fitting.solver.nearby import search_nearby
from graphfit.kernels.workers import Workers
from graphfit.search.layout import padded
from graphfit.search.neighbours import build_cloud


def scores_of(points, residuals, z):
    steps = points[:, None] - points
    costs = 2 * ((residuals[:, None] - residuals) * steps).sum(axis=2) - z[:, None] - z
    lengths = (steps**2).sum(axis=2)
    return np.divide(costs, lengths, out=np.full_like(costs, np.inf), where=lengths > 0)


def marked(pairs, n_points):
    marks = np.zeros((n_points, n_points), bool)
    marks[tuple(pairs)] = True
    return marks | marks.T


def climb(rows, n_threads=2):
    """The points' rows, and the pairs that are known and found, with every pair's score."""
    rng = np.random.default_rng(1)
    with Workers(n_threads) as workers:
        cloud = build_cloud(rows, 6, workers)
        points, known = cloud.points, Pairs.listed(cloud.neighbours, workers.arena)
        joined = marked(known, len(rows)) / 8
        residuals = padded(joined.sum(axis=1)[:, None] * points - joined @ points)
        z = cloud.squared_distances[:, 0] * rng.random(len(rows))
        graph = Incidence.of(known, len(rows), workers)
        found = search_nearby(points, residuals, z, known, graph, workers)
    return cloud.rows, known, found, scores_of(points, residuals, z)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("width", [3, 8, 13, 20])
def test_where_every_point_is_in_reach_the_best_eight_are_listed(width, precision):
    rng = np.random.default_rng(width)
    points, residuals = (padded(rng.normal(size=(31, width))) for _ in range(2))
    z, hub = rng.random(31), np.zeros(30, np.int32)
    with Workers(1) as workers:
        known = Pairs.between(np.r_[hub, 3:20], np.r_[1:31, 12:29], workers.arena)
        graph = Incidence.of(known, 31, workers, 1.0 * (known.source == 0))
        swept = padded(points[:, :width], precision)
        found = search_nearby(swept, residuals, z, known, graph, workers)
    scores = scores_of(points, residuals, z)
    scores[0] = scores[:, 0] = np.inf
    best = (scores < 0) & (scores <= np.sort(scores)[:, 7, None])
    assert (scores < 0).sum(axis=1).max() > 8
    assert (best & marked(known, 31)).any()
    np.testing.assert_array_equal(marked(found, 31), (best | best.T) & ~marked(known, 31))


def test_most_points_find_their_steepest_violation():
    _, known, found, scores = climb(np.random.default_rng(0).normal(size=(1500, 6)))
    assert (scores[tuple(found)] < 0).all()
    assert not marked(known, 1500)[tuple(found)].any()
    scores[marked(known, 1500)] = np.inf
    violating = np.flatnonzero(scores.min(axis=1) < 0)
    assert len(violating) > 1000
    assert marked(found, 1500)[violating, scores[violating].argmin(axis=1)].mean() > 0.5


def test_pairs_are_found_between_parts_that_no_edge_joins():
    rng, groups = np.random.default_rng(0), np.arange(900) % 6
    rows, known, found, _ = climb(rng.normal(size=(900, 10)) + 9 * np.eye(10)[groups])
    groups = groups[rows]
    assert (groups[known.source] == groups[known.target]).all()
    assert len({*zip(groups[found.source], groups[found.target], strict=True)}) >= 6 + 10


def test_the_pairs_do_not_depend_on_the_threads():
    rows = np.random.default_rng(0).normal(size=(1203, 5))
    np.testing.assert_array_equal(climb(rows, 1)[2], climb(rows, 3)[2])
