from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from graphfit import Graph, fit_graph, load_graph, verify
from graphfit.core.archive import write_archive


@pytest.fixture(scope="module")
def graph():
    X = np.random.default_rng(0).normal(size=(40, 3)) * [1, 10, 100]
    return fit_graph(pd.DataFrame(np.r_[X, X[:2]], columns=["a", "b", "größe"]), scale="standard")


def test_views_agree_with_the_dense_matrix(graph):
    W = graph.adjacency.toarray()
    np.testing.assert_allclose(graph.degrees, W.sum(axis=1))
    np.testing.assert_allclose(graph.laplacian.toarray(), np.diag(W.sum(axis=1)) - W, atol=1e-14)
    source, target, weight = graph.edges
    assert (source < target).all()
    assert (W[source, target] == weight).all()
    assert graph.n_edges == len(weight) == np.count_nonzero(W) // 2
    assert repr(graph).startswith("<Graph: soft, 42 vertices, 2 tied as copies")


def test_affinity_damps_by_the_tenth_distinct_neighbour(graph):
    distances = cdist(graph.points, graph.points)
    bandwidths = np.sort(distances[:, :40])[:, 10]
    damping = np.maximum(np.exp(-(distances**2) / np.outer(bandwidths, bandwidths)), 1e-6)
    np.testing.assert_allclose(graph.affinity.toarray(), graph.adjacency.toarray() * damping)


def test_a_saved_graph_opens_whole(graph, tmp_path):
    graph.save(tmp_path / "graph.npz")
    loaded = load_graph(tmp_path / "graph.npz")
    assert (loaded.adjacency != graph.adjacency).nnz == 0
    assert loaded.adjacency.indices.dtype == np.int32
    np.testing.assert_equal(vars(loaded.scaling), vars(graph.scaling))
    np.testing.assert_equal(vars(loaded.witness), vars(graph.witness))
    for name in {field.name for field in fields(Graph)} - {"adjacency", "scaling", "witness"}:
        np.testing.assert_equal(getattr(loaded, name), getattr(graph, name))


def test_format_version_1_still_opens():
    graph = load_graph(Path(__file__).parents[1] / "data" / "graph-v1.npz")
    assert (graph.model, graph.metric, graph.columns) == ("hard", "euclidean", ("x", "y"))
    assert graph.parameters == {"alpha": 0.0, "tol": 1e-8, "merge": 0.0}
    assert graph.representatives.tolist() == [0, 1, 2, 0]
    path = [[0, 1, 0, 1], [1, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 0]]
    np.testing.assert_allclose(graph.adjacency.toarray(), path, atol=1e-6)
    rows = graph.points * graph.scaling.divisor + graph.scaling.offset
    np.testing.assert_allclose(rows, [[0, 0], [1, 2], [2, 4], [0, 0]], atol=1e-12)
    assert graph.certificate.status == "optimal"
    assert graph.certificate.objective == pytest.approx(64 / 11)
    np.testing.assert_allclose(graph.bandwidths**2, np.array([4, 1, 4, 4]) * 32 / 11)
    assert graph.witness is None


@pytest.mark.parametrize("name", ["graph-v2.npz", "graph-v2-gaussian.npz"])
def test_format_version_2_still_opens_and_verifies(name):
    graph = load_graph(Path(__file__).parents[1] / "data" / name)
    assert graph.representatives.tolist() == [0, 1, 2, 0]
    assert verify(graph).faults == ()
    assert verify(graph).gap < 1e-8


def test_damaged_and_foreign_files_are_named(graph, tmp_path):
    path = tmp_path / "graph.npz"
    graph.save(path)
    whole = path.read_bytes()
    middle = len(whole) // 2
    for content in (b"", b"a,b\n", whole[:middle], whole[:middle] + bytes(8) + whole[middle + 8 :]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"graph\.npz"):
            load_graph(path)
    for arrays in ({"x": np.ones(3)}, {"header": np.array([{}], object)}):
        np.savez(path, **arrays)
        with pytest.raises(ValueError, match=r"graph\.npz"):
            load_graph(path)
    write_archive(path, "graph", 99, {}, {})
    with pytest.raises(ValueError, match="pgrade"):
        load_graph(path)


def test_a_failed_save_leaves_the_old_file(graph, tmp_path, monkeypatch):
    path = tmp_path / "graph.npz"
    path.write_bytes(b"old")

    def fail(*arguments, **options):
        raise OSError("disk full")

    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(OSError, match="disk full"):
        graph.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
