import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from graphfit.fitting.solver.candidates import Pairs
from graphfit.kernels.arena import Arena
from graphfit.kernels.simd import FEATURES
from graphfit.kernels.workers import Workers
from graphfit.search.layout import padded, spatial_order
from graphfit.search.sampling import Filter, Sample
from graphfit.search.scan import PairScanner
from graphfit.search.tiles import pack


def plain_scores(u, v, z):
    scores = np.array([((u[i] - u) * (v[i] - v)).sum(axis=1) - z[i] - z for i in range(len(z))])
    np.fill_diagonal(scores, np.inf)
    return scores


@st.composite
def clouds(draw):
    """Clusters of very different sizes, which strain both the pruning and float32."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n_points, width = draw(st.sampled_from([2, 63, 65, 300, 1100])), draw(st.integers(1, 18))
    groups = rng.integers(draw(st.integers(1, 4)), size=n_points)
    sizes = 10.0 ** rng.integers(-draw(st.integers(1, 7)), 0, 4)
    v = padded(
        rng.uniform(-1, 1, (4, width))[groups]
        + sizes[groups, None] * rng.normal(size=(n_points, width))
    )
    with Workers() as workers:
        order = spatial_order(v, workers)
    return padded(v[order]), width, sizes[groups][order], rng


@given(clouds(), st.sampled_from([0.0, 0.03, 3.0]))
def test_the_pruned_scan_finds_all_that_the_plain_one_finds(cloud, noise):
    v, width, sizes, rng = cloud
    n_points, count = len(v), 6
    u = padded(0.1 * (v[:, :width] + noise * sizes[:, None] * rng.normal(size=(n_points, width))))
    z = 0.02 * width * sizes**2 * rng.random(n_points)
    first = rng.integers(n_points - 1, size=2 * n_points)
    known = Pairs.between(
        first, np.minimum(first + rng.integers(1, 4, len(first)), n_points - 1), Arena()
    )
    scores = plain_scores(u, v, z)
    scores[known] = scores[known[::-1]] = np.inf
    with Workers() as workers:
        found, complete = PairScanner(v, width, workers).lowest(
            u, z, count, np.zeros(n_points), 0.01, known.excluded(n_points, Arena())
        )
    expected = np.minimum(np.sort(np.c_[scores, np.zeros((n_points, count))])[:, :count], 0)
    assert complete
    assert ((found.partners >= 0) == (expected < 0)).all()
    np.testing.assert_allclose(found.scores, expected, rtol=0.011)
    rows, places = np.nonzero(found.partners >= 0)
    np.testing.assert_allclose(
        scores[rows, found.partners[rows, places]], found.scores[rows, places], rtol=0.011
    )


@given(clouds())
def test_nearest_neighbours(cloud):
    v, width, _, _ = cloud
    count, zeros = min(5, len(v) - 1), np.zeros(len(v))
    with Workers() as workers:
        found, _ = PairScanner(v, width, workers).lowest(v, zeros, count, zeros + np.inf, 1e-4)
    scores = plain_scores(v, v, zeros)
    actual = np.take_along_axis(scores, found.partners, axis=1)
    np.testing.assert_allclose(actual, np.sort(scores)[:, :count], rtol=3e-4)


def test_a_sample_of_a_tenth_finds_most_neighbours_and_fills_every_list():
    v, zeros = padded(np.random.default_rng(0).normal(size=(6401, 6))), np.zeros(6401)
    with Workers() as workers:
        v = padded(v[spatial_order(v, workers)])
        exact, *samples = (
            PairScanner(v, 6, workers).lowest(v, zeros, 5, zeros + np.inf, 1e-4, None, sample)[0]
            for sample in (None, Sample(640, 0), Sample(640, 1))
        )
    for found in samples:
        assert (found.partners >= 0).all()
        assert 0.7 < (found.partners[:, :, None] == exact.partners[:, None]).any(1).mean() < 1
    assert (samples[0].partners != samples[1].partners).any()


def test_successive_samples_share_the_near_cells_and_cover_the_rest_in_turn():
    rng = np.random.default_rng(0)
    with Workers() as workers:
        v = padded(rng.normal(size=(6400, 5)))
        v = padded(v[spatial_order(v, workers)])
        tiles = pack(padded(v + rng.normal(size=v.shape) / 3), v, np.zeros(6400), 5, workers)
    filters = [Filter.of(Sample(1600, number), tiles) for number in range(16)]
    chosen = np.array([each.wanted((0, 100), (0, 100)) for each in filters])
    np.testing.assert_array_equal(filters[0].wanted((7, 30), (41, 90)), chosen[0, 41:90, 7:30])
    times = chosen.sum(axis=0)[np.tril_indices(100, -2)]
    assert set(times) == {1, 16}
    assert 0.15 < np.mean(times == 16) < 0.3


@pytest.mark.parametrize(
    "features", [f for f in ("", "+avx2", "+avx2,+avxvnni") if set(f.split(",")) <= {"", *FEATURES}]
)
def test_a_processor_with_fewer_instructions_finds_the_same_neighbours(features, tmp_path):
    rng = np.random.default_rng(0)
    tables = rng.normal(size=(300, 7)), rng.normal(size=(4000, 70)) * 0.8 ** np.arange(70)
    np.savez(tmp_path / "tables.npz", *tables)
    code = (
        "import sys, numpy as np, graphfit as gf;"
        "narrow, wide = map(gf.knn_graph, np.load(sys.argv[1]).values());"
        "print([narrow.adjacency.indices.tolist(), wide.bandwidths.tolist()])"
    )
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    printed = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "tables.npz"],
        env=os.environ | settings | {"NUMBA_CACHE_DIR": str(tmp_path)},
    )
    indices, tenths = json.loads(printed)
    nearest = kneighbors_graph(tables[0], 10)
    assert indices == (nearest + nearest.T).sorted_indices().indices.tolist()
    distances = NearestNeighbors().fit(tables[1]).kneighbors(None, 10)[0]
    np.testing.assert_allclose(tenths, distances[:, -1], rtol=3e-4)
