import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.datasets import load_digits, make_blobs
from sklearn.manifold import trustworthiness

import graphfit as gf
from graphfit.learn.methods import maps


def purity(places, classes):
    return np.mean(classes[KDTree(places).query(places, 6)[1][:, 1:]] == classes[:, None])


@pytest.fixture(params=["openTSNE", "scikit-learn"])
def library(request, monkeypatch):
    if request.param == "openTSNE":
        pytest.importorskip("openTSNE")
    else:
        monkeypatch.setattr(maps, "find_spec", lambda name: None)


def test_digits_keep_their_neighbours_and_new_ones_join_them(library):
    rows, digits = load_digits(return_X_y=True)
    model = gf.GraphEmbedding().fit(rows[:400])
    assert purity(model.embedding_, digits[:400]) > 0.95
    assert trustworthiness(rows[:400], model.embedding_) > 0.98
    nearest = KDTree(model.embedding_).query(model.transform(rows[400:600]))[1]
    assert np.mean(digits[nearest] == digits[400:600]) > 0.8
    np.testing.assert_array_equal(model.transform(rows[:400]), model.embedding_)


@pytest.mark.parametrize("n_rows", [3, 4, 30])
def test_tiny_tables_are_mapped_the_same_every_time(library, n_rows):
    rows = np.random.default_rng(0).standard_normal((n_rows, 3))
    places = gf.GraphEmbedding().fit_transform(rows)
    assert len(np.unique(places.round(3), axis=0)) == n_rows
    np.testing.assert_array_equal(places, gf.GraphEmbedding().fit_transform(rows))


def test_the_components_of_a_large_graph_stay_apart():
    rows, group = make_blobs(1200, 5, centers=12, center_box=(-900, 900), random_state=3)
    model = gf.GraphEmbedding(graph="knn").fit(rows)
    assert model.graph_.n_components == 12
    assert purity(model.embedding_, group) > 0.99


def test_a_network_is_mapped(library):
    network = nx.disjoint_union(nx.ring_of_cliques(6, 10), nx.complete_graph(10))
    places = gf.GraphEmbedding(graph="precomputed").fit_transform(network)
    assert purity(places, np.arange(70) // 10) > 0.95


def test_categories_do_not_break_the_map_into_specks():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((500, 2)), columns=["x", "y"])
    frame = frame.assign(**{name: random.choice(list("pqrs"), 500) for name in "ab"})
    mixes = frame.groupby(["a", "b"]).ngroup().to_numpy()
    assert purity(gf.GraphEmbedding(scale="standard").fit_transform(frame), mixes) > 0.95
    places = gf.GraphEmbedding().fit_transform(frame)
    assert purity(places, mixes) < 0.7
    assert trustworthiness(frame[["x", "y"]], places) > 0.9


def test_a_row_between_two_groups_joins_the_heavier():
    coordinates = np.array([[0.0, 0], [1, 0], [60, 0]])
    place = maps.place_on_map(sparse.csr_array([[0.4, 0.3, 0.3]]), coordinates)
    assert 0 < place[0, 0] < 1


@pytest.mark.parametrize(("count", "method"), [(1, "map"), (3, "map"), (5, "eigenmap")])
def test_any_number_of_dimensions(count, method):
    rows, group = make_blobs(90, 4, random_state=1)
    model = gf.GraphEmbedding(count).fit(rows)
    assert (model.method_, model.embedding_.shape) == (method, (90, count))
    assert purity(model.embedding_, group) > 0.95
