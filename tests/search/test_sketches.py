import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import graphfit as gf
from graphfit.kernels.workers import Workers
from graphfit.search import sketches
from graphfit.search import tiles as packing
from graphfit.search.layout import padded, spatial_order
from graphfit.search.sampling import Sample
from graphfit.search.scan import PairScanner
from graphfit.search.tiles import pack

WORKERS = Workers(2)


@pytest.fixture(autouse=True, scope="module")
def sketch_small_tables_too():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing, "_LEAST_SKETCHED_POINTS", 0)
        yield


def fading(generator, n_points, width, decay=0.85):
    """Rows whose variance falls from each principal axis to the next, along no column."""
    rows = generator.standard_normal((n_points, width)) * (decay ** np.arange(width) + 0.01)
    return rows @ np.linalg.qr(generator.standard_normal((width, width)))[0] / 8


@given(st.integers(0, 10**6), st.integers(64, 150), st.sampled_from([0.3, 0.85]), st.booleans())
def test_a_product_of_sketches_is_at_least_that_of_their_rows(seed, width, decay, same):
    generator = np.random.default_rng(seed)
    v = padded(fading(generator, 130, width, decay))
    u = v if same else padded(generator.standard_normal((130, width)) / 100 + v[:, :width])
    tiles = pack(u, v, np.zeros(130), width, WORKERS)
    short = sketches.Sketcher(WORKERS).sketch(tiles, rough=False)
    assert short.rows.shape[1] < tiles.rows.shape[1] / 2

    def products(operands, signed, unsigned):
        columns = operands.columns.transpose(0, 2, 1).reshape(operands.rows.shape).copy()
        found = operands.rows.view(signed).astype(int) @ columns.view(unsigned).T
        found += operands.biases[:, None] if operands.is_short else 0
        return found * np.outer(operands.steps, operands.steps.astype(float))

    whole = products(sketches.Sketches.of(tiles, WORKERS), np.int16, np.int16)
    assert (products(short, np.int8, np.uint8) >= whole).all()


def test_rows_that_fill_every_dimension_get_no_sketch():
    v = padded(np.random.default_rng(0).standard_normal((1000, 100)) / 8)
    tiles = pack(v, v, np.zeros(1000), 100, WORKERS)
    assert sketches.Sketcher(WORKERS).sketch(tiles, rough=False).rows is tiles.rows


@pytest.mark.parametrize(("sample", "least_found"), [(None, 1), (Sample(np.inf), 0.9)])
def test_a_scan_through_sketches_finds_the_violations(sample, least_found):
    generator = np.random.default_rng(0)
    v = padded(fading(generator, 900, 101))
    v = padded(v[spatial_order(v, WORKERS)])
    u = padded(0.1 * v[:, :101] + 0.002 * generator.standard_normal((900, 101)))
    own = (u * v).sum(axis=1)
    scores = own[:, None] + own - u @ v.T - v @ u.T + np.diag(np.full(900, np.inf))
    z = np.full(900, np.quantile(scores, 0.001) / 2)
    scanner = PairScanner(v, 101, WORKERS)
    partners = scanner.lowest(u, z, 40, np.zeros(900), 0.01, None, sample)[0].partners
    found = np.zeros((900, 901), bool)
    found[np.arange(900)[:, None], partners] = True
    assert found[:, :900][scores < 2 * z[0]].mean() >= least_found
    assert scores[found[:, :900]].max() < 2.05 * z[0]


def test_neighbours_through_sketches_are_exact():
    rows = fading(np.random.default_rng(0), 700, 120)
    expected = np.sort(cdist(rows, rows))[:, 10]
    np.testing.assert_allclose(gf.knn_graph(rows).bandwidths, expected, rtol=3e-4)


def test_a_wide_fit_is_proven_on_any_threads_and_is_close_with_no_proof():
    rows = fading(np.random.default_rng(0), 2500, 120, 0.93)
    one, two = (gf.fit_graph(rows, n_jobs=count) for count in (1, 2))
    assert one.certificate.status == "optimal"
    assert gf.verify(one)
    assert (one.adjacency != two.adjacency).nnz == 0
    quick = gf.fit_graph(rows, certify=False).certificate
    assert quick.objective < 1.01 * one.certificate.lower_bound
