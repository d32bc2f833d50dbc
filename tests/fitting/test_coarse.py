"""Large tables, which are first solved on points of 16 bits if wide, and of 32 if narrow."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import graphfit as gf
from graphfit.fitting.models.linear import LinearSpace
from graphfit.kernels.workers import Workers
from graphfit.search import neighbours, tiles
from graphfit.search.neighbours import build_cloud

N_ROWS, WIDTH = 700, 75


@pytest.fixture(autouse=True)
def small_tables_too(monkeypatch):
    monkeypatch.setattr(tiles, "_LEAST_SKETCHED_POINTS", 100)


def wide(kind="plain"):
    generator = np.random.default_rng(0)
    rows = generator.standard_normal((N_ROWS, WIDTH)) / np.arange(1, WIDTH + 1) ** 0.7
    if kind == "tight groups":
        return rows[np.arange(N_ROWS) % 20] + 1e-3 * rows
    if kind == "flat":
        return np.cos(generator.random((N_ROWS, 2)) @ generator.normal(0, 4, (2, WIDTH)))
    if kind.endswith("outlier"):
        rows[3] *= 1e30 if kind == "far outlier" else 1e6
    if kind == "twins":
        rows[:50] = rows[50:100] + 1e-5 * rows[100:150]
    if kind == "constant columns":
        rows[:, ::20] = 7
    return rows + (1e6 if kind == "offset" else 0)


KINDS = {
    "plain": True,
    "offset": True,
    "constant columns": True,
    "twins": True,
    "outlier": True,
    "flat": True,
    "far outlier": False,
    "tight groups": False,
}


@pytest.mark.parametrize(("kind", "is_coarse"), KINDS.items())
def test_a_cloud_is_coarse_only_where_its_neighbours_stay_right(kind, is_coarse):
    rows = wide(kind)
    with Workers(2) as workers:
        cloud = build_cloud(rows, 10, workers, exact=False, coarse=True)
    assert cloud.is_coarse == is_coarse
    distances = cdist(rows[cloud.rows], rows[cloud.rows])
    found = np.sqrt(cloud.squared_distances) * cloud.unit
    np.testing.assert_allclose(found, np.take_along_axis(distances, cloud.neighbours, 1), 1e-9)
    np.testing.assert_allclose(found, np.sort(distances)[:, 1:11], rtol=0.02)


@pytest.mark.parametrize("model", ["soft", "hard"])
@pytest.mark.parametrize("kind", ["plain", "offset", "constant columns", "twins", "flat"])
def test_a_coarse_start_ends_where_a_fine_one_does(kind, model, monkeypatch):
    rows = wide(kind)
    proven, quick = gf.fit_graph(rows, model), gf.fit_graph(rows, model, certify=False)
    assert gf.verify(proven)
    assert gf.verify(quick)
    assert proven.certificate.status == "optimal"
    monkeypatch.setattr(tiles, "_LEAST_SKETCHED_POINTS", 10 * N_ROWS)
    best = gf.fit_graph(rows, model).certificate.objective
    assert proven.certificate.objective == pytest.approx(best, rel=1e-4)
    assert quick.certificate.objective < 1.02 * best


def test_an_outlier_does_not_spoil_the_rest_of_a_fit_with_no_proof():
    rows = wide("outlier")
    quick, proven = (gf.fit_graph(rows, "hard", certify=c).adjacency for c in (False, True))
    assert abs(quick - proven).sum() < 0.1 * proven.sum()


def test_with_no_proof_the_points_stay_coarse_and_the_objective_is_exact(monkeypatch):
    monkeypatch.delattr(LinearSpace, "refine")
    rows = wide()
    graph = gf.fit_graph(rows, certify=False, tol=0.05)
    weights = graph.adjacency.toarray()
    residuals = weights.sum(axis=1)[:, None] * rows - weights @ rows
    assert graph.certificate.objective == pytest.approx(np.square(residuals).sum(), rel=1e-11)


@pytest.mark.parametrize("size", [1e-30, 1, 1e37])
def test_float32_is_read_in_place_and_gives_the_graph_of_its_float64(size):
    singles = (size * wide()).astype(np.float32)
    singles[0, 0], singles[1] = 0, singles[0]
    singles[1, 0] = -0.0
    doubles = singles.astype(np.float64)
    one = gf.fit_graph(singles, certify=False, n_jobs=1)
    other = gf.fit_graph(doubles, certify=False, n_jobs=2)
    assert (one.adjacency != other.adjacency).nnz == 0
    assert one.n_copies == 1
    np.testing.assert_array_equal(singles, doubles)
    np.testing.assert_array_equal(one.points, doubles, strict=True)


def test_float32_that_is_not_finite_is_named():
    singles = wide().astype(np.float32)
    singles[5, 2] = np.inf
    with pytest.raises(ValueError, match=r"infinity at row 5.*column 2"):
        gf.fit_graph(singles, certify=False)


def test_a_coarse_fit_can_be_taken_up_again_and_proven(tmp_path):
    rows, path = wide().astype(np.float32), tmp_path / "fit.npz"
    quick = gf.fit_graph(rows, certify=False, checkpoint=path)
    proven = gf.fit_graph(rows, checkpoint=path)
    assert gf.verify(proven)
    assert proven.certificate.lower_bound < quick.certificate.objective
    assert proven.certificate.objective < quick.certificate.objective


def narrow(kind="plain"):
    return wide(kind)[:, :7]


@pytest.fixture
def precisions(monkeypatch):
    """The precisions in which a fit begins, with float32 allowed for small tables too."""
    seen, coarsened = [], neighbours.Cloud.coarsened

    def watched(cloud, workers):
        seen.append((coarse := coarsened(cloud, workers)).points.dtype)
        return coarse

    monkeypatch.setattr(neighbours, "_LEAST_COARSE_POINTS", 100)
    monkeypatch.setattr(neighbours.Cloud, "coarsened", watched)
    return seen


@pytest.mark.parametrize("model", ["soft", "hard"])
@pytest.mark.parametrize("kind", ["plain", "offset", "flat", "outlier", "twins"])
def test_a_start_in_float32_ends_where_one_in_float64_does(kind, model, precisions, monkeypatch):
    rows = narrow(kind)
    proven, quick = gf.fit_graph(rows, model, tol=1e-6), gf.fit_graph(rows, model, certify=False)
    assert precisions == [np.float64 if kind == "twins" else np.float32] * 2
    assert gf.verify(proven)
    assert gf.verify(quick)
    monkeypatch.setattr(neighbours, "_LEAST_COARSE_POINTS", 10 * N_ROWS)
    best = gf.fit_graph(rows, model, tol=1e-6).certificate
    assert proven.certificate.status == best.status == "optimal"
    assert proven.certificate.objective == pytest.approx(best.objective, rel=1e-6)
    assert quick.certificate.objective < 1.02 * best.objective


def test_a_fit_in_float32_can_be_taken_up_again_and_proven(precisions, tmp_path):
    rows, path = narrow(), tmp_path / "fit.npz"
    quick = gf.fit_graph(rows, certify=False, checkpoint=path)
    proven = gf.fit_graph(rows, checkpoint=path)
    assert precisions[0] == np.float32
    assert quick.adjacency.dtype == np.float64
    assert gf.verify(proven)
    assert proven.certificate.objective < quick.certificate.objective
