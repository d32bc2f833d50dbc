from dataclasses import replace
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import graphfit as gf

MOONS, SIDES = make_moons(200, noise=0.05, random_state=0)


@pytest.fixture(scope="module")
def graph():
    return gf.fit_graph(MOONS)


def cells(X, **obsm):
    return SimpleNamespace(X=X, n_vars=X.shape[1], obsm=obsm, obsp={}, uns={})


def test_networkx_both_ways(graph):
    assert (gf.from_networkx(graph.to_networkx()).adjacency != graph.adjacency).nnz == 0
    assert (gf.from_networkx(graph.to_networkx(affinity=True)).adjacency != graph.affinity).nnz == 0


def test_networkx_names_isolated_nodes_and_other_weights():
    G = nx.MultiGraph([("b", "a", {"calls": 2}), ("a", "b", {"calls": 3})])
    G.add_node("alone")
    graph = gf.from_networkx(G, weight="calls")
    assert graph.degrees.tolist() == [5, 5, 0]
    assert dict(graph.to_networkx().nodes(data="name")) == {0: "b", 1: "a", 2: "alone"}
    with pytest.raises(ValueError, match="No edge has the attribute 'cals'"):
        gf.from_networkx(G, weight="cals")


def test_edge_index(graph):
    index, weights = graph.to_edge_index()
    assert (index.dtype, weights.dtype) == (np.int64, np.float32)
    assert_array_equal(index, np.nonzero(graph.adjacency.toarray()))
    assert_allclose(weights, graph.adjacency.toarray()[tuple(index)], rtol=1e-6)


def test_affinity_in_spectral_clustering(graph):
    model = SpectralClustering(2, affinity="precomputed", random_state=0)
    assert adjusted_rand_score(SIDES, model.fit_predict(graph.affinity)) == 1


@pytest.mark.filterwarnings("ignore")  # graphlearning's own
@pytest.mark.parametrize("learner", ["laplace", "poisson"])
def test_affinity_in_graphlearning(graph, learner):
    import graphlearning

    model = getattr(graphlearning.ssl, learner)(graph.affinity)
    assert (model.fit_predict(np.arange(10), SIDES[:10]) == SIDES).mean() > 0.95


def test_the_notebook_summary(graph):
    summary = replace(graph, model="<b>")._repr_html_()
    assert f"<th>edges</th><td>{graph.n_edges:,}</td>" in summary
    assert "&lt;b&gt;" in summary


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_what_the_scanpy_stand_in_writes(metric):
    X = np.random.default_rng(0).normal(size=(40, 6))[[*range(40), 0]]
    adata = cells(np.zeros((41, 99)), X_pca=X)
    gf.scanpy_neighbors(adata, n_pcs=4, metric=metric, key_added="fit")
    weights, lengths = (
        adata.obsp[adata.uns["fit"][key]].toarray()
        for key in ("connectivities_key", "distances_key")
    )
    edges = gf.fit_graph(X[:, :4], metric=metric, merge=0.1).adjacency.toarray() > 0
    assert_array_equal(weights, weights.T)
    assert_array_equal(weights.max(axis=1), 1)
    assert_array_equal(weights > 0, edges)
    distances = cdist(X[:, :4], X[:, :4], metric)
    among_ten = distances <= np.sort(distances[:, :40], axis=1)[:, 10:11] + 1e-12
    near = edges & (among_ten | among_ten.T)
    assert_array_equal(lengths > 0, near)
    assert_allclose(lengths, near * distances, atol=1e-12)


def test_the_stand_in_reduces_wide_data_and_names_mistakes():
    adata = cells(np.random.default_rng(0).normal(size=(30, 60)))
    gf.scanpy_neighbors(adata, n_pcs=5)
    assert adata.obsm["X_pca"].shape == (30, 5)
    for options in ({"n_pcs": 9}, {"use_rep": "X_scvi"}, {"n_neighbors": 15}, {"knn": True}):
        with pytest.raises(ValueError, match=next(iter(options))):
            gf.scanpy_neighbors(adata, **options)


@pytest.mark.filterwarnings("ignore")  # scanpy's own
def test_real_scanpy_runs_on_the_stand_in(tmp_path):
    scanpy = pytest.importorskip("scanpy")
    X, groups = make_blobs(150, 60, centers=3, random_state=0)
    original = scanpy.AnnData(X)
    adata = gf.scanpy_neighbors(original, copy=True)
    assert not original.obsp
    assert not original.obsm
    scanpy.tl.leiden(adata, resolution=0.3, flavor="igraph", n_iterations=2)
    assert adjusted_rand_score(groups, adata.obs["leiden"]) == 1
    scanpy.tl.umap(adata)
    nearest = np.argsort(cdist(adata.obsm["X_umap"], adata.obsm["X_umap"]))[:, 1]
    assert_array_equal(groups[nearest], groups)
    scanpy.tl.paga(adata)
    assert adata.uns["paga"]["connectivities"].max() < 0.01  # where scanpy starts to draw links
    adata.write_h5ad(tmp_path / "cells.h5ad")
    assert scanpy.read_h5ad(tmp_path / "cells.h5ad").uns["neighbors"]["params"]["model"] == "soft"


@pytest.mark.filterwarnings("ignore")  # scanpy's own
def test_paga_follows_a_trajectory_and_links_no_far_stages():
    scanpy = pytest.importorskip("scanpy")
    rng = np.random.default_rng(0)
    time = np.sort(rng.uniform(0, 5, 500))
    X = rng.normal(0, 0.1, (500, 30))
    X[:, :2] += 2 * np.c_[np.cos(time), np.sin(time)]
    adata = scanpy.AnnData(X, {"stage": time.astype(int).astype(str)})
    adata.strings_to_categoricals()
    gf.scanpy_neighbors(adata)
    scanpy.tl.paga(adata, "stage")
    linked = adata.uns["paga"]["connectivities"].toarray() > 0
    assert_array_equal(linked, np.eye(5, k=1) + np.eye(5, k=-1))


@pytest.mark.filterwarnings("ignore")  # scanpy's own
@pytest.mark.parametrize("n_genes", [30, 120])
@pytest.mark.parametrize(
    ("form", "options"),
    [
        (np.asarray, {"random_state": 3}),
        (sparse.csr_matrix, {"n_pcs": 5}),
        (sparse.csr_matrix, {"n_pcs": 0}),
    ],
)
@pytest.mark.parametrize("has_pca", [False, True])
def test_the_stand_in_uses_the_points_that_scanpy_does(n_genes, form, options, has_pca):
    scanpy = pytest.importorskip("scanpy")
    rng = np.random.default_rng(0)
    X = form(rng.normal(size=(70, n_genes)) * np.linspace(1, 3, n_genes))
    adata = scanpy.AnnData(X, var={"highly_variable": np.arange(n_genes) % 2 == 0})
    if has_pca:
        adata.obsm["X_pca"] = rng.normal(size=(70, 8))
    ours = gf.scanpy_neighbors(adata, copy=True, **options)
    points = scanpy.tools._utils._choose_representation(adata, n_pcs=options.get("n_pcs"))
    points = points.toarray() if sparse.issparse(points) else points
    found = ours.obsp["distances"].tocoo()
    assert_allclose(found.data, cdist(points, points)[found.row, found.col], rtol=1e-4)
    assert (set(ours.obsm), set(ours.varm)) == (set(adata.obsm), set(adata.varm))
    assert ours.uns["neighbors"]["params"]["random_state"] == options.get("random_state", 0)
