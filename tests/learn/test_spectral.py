import numpy as np
import pytest
from scipy import linalg, sparse

import graphfit as gf

AWKWARD = {
    "no edges": np.zeros((12, 12)),
    "complete": np.ones((12, 12)),
    "cycle": np.roll(np.eye(12), 1, 0) + np.roll(np.eye(12), -1, 0),
    "pieces": linalg.block_diag(np.ones((5, 5)), np.ones((4, 4)), np.eye(3)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_graphs_give_every_cluster_and_finite_coordinates(name):
    for count in (1, 2, 3, 7, 12):
        labels = gf.GraphClustering(count, graph="precomputed").fit_predict(AWKWARD[name])
        assert set(labels) == set(range(count))
    suggested = gf.GraphClustering(graph="precomputed").fit(AWKWARD[name])
    assert set(suggested.labels_) == set(range(suggested.n_clusters_))
    for method in ("map", "eigenmap", "diffusion", "lle"):
        model = gf.GraphEmbedding(3, method=method, graph="precomputed").fit(AWKWARD[name])
        assert np.isfinite(model.embedding_).all()
        np.testing.assert_array_equal(
            model.transform(sparse.csr_array(AWKWARD[name])), model.embedding_
        )


def test_counts_beyond_the_distinct_rows_are_refused():
    rows = np.tile(np.eye(3), (5, 1))
    for model in (gf.GraphClustering(4), gf.GraphEmbedding(3)):
        with pytest.raises(ValueError, match="3 distinct rows"):
            model.fit(rows)


@pytest.mark.parametrize("method", ["eigenmap", "diffusion", "lle"])
def test_embeddings_match_dense_eigenvectors(method):
    rows = np.random.default_rng(0).standard_normal((100, 4))
    model = gf.GraphEmbedding(3, method=method).fit(rows)
    if method == "lle":
        values, vectors = linalg.eigh((model.graph_.laplacian @ model.graph_.laplacian).toarray())
    else:
        weights = model.graph_.affinity.toarray()
        degrees = np.diag(weights.sum(axis=1))
        values, vectors = linalg.eigh(degrees - weights, degrees)
    expected = vectors[:, 1:4] / abs(vectors[0, 0])
    expected *= np.sign(expected[np.abs(expected).argmax(axis=0), range(3)])
    expected *= (1 - values[1:4] / 2) ** 10 if method == "diffusion" else 1
    np.testing.assert_allclose(model.eigenvalues_, values[1:4], rtol=1e-6)
    np.testing.assert_allclose(model.embedding_, expected, atol=1e-6)


def test_more_components_than_dimensions_each_get_a_place():
    cliques = linalg.block_diag(*[np.ones((size, size)) for size in range(3, 11)])
    places = gf.GraphEmbedding(method="eigenmap", graph="precomputed").fit_transform(cliques)
    assert len(np.unique(places.round(6), axis=0)) == 8
    np.testing.assert_allclose(gf.laplacian(cliques) @ places, 0, atol=1e-9)


def test_transform_gives_the_embedding_on_copies_and_near_twins():
    rows = np.random.default_rng(0).standard_normal((80, 3))
    rows = np.vstack([rows, rows[:5], rows[5:10] + 1e-3])
    model = gf.GraphEmbedding(method="eigenmap").fit(rows)
    assert model.graph_.n_copies >= 10
    np.testing.assert_array_equal(model.transform(rows), model.embedding_)
    np.testing.assert_allclose(model.transform(rows + 1e-4), model.embedding_, atol=0.01)
