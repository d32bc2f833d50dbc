import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import graphfit as gf
from graphfit.learn.methods.clusters import agreement

SHAPES = {
    "moons": make_moons(400, noise=0.06, random_state=0),
    "circles": make_circles(400, noise=0.05, factor=0.5, random_state=0),
    "blobs": make_blobs([200, 100, 50, 50, 30], 6, random_state=0),
    "many blobs": make_blobs(900, 8, centers=45, cluster_std=0.3, random_state=0),
}


@pytest.mark.parametrize("name", SHAPES)
def test_finds_the_clusters_and_their_count(name):
    rows, truth = SHAPES[name]
    model = gf.GraphClustering().fit(rows)
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    assert model.stability_ > 0.9
    assert model.n_clusters_ not in model.next_counts_
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    assert np.mean(model.predict(rows + 0.01) == model.labels_) > 0.99
    counted = gf.GraphClustering(model.n_clusters_, graph=model.graph_).fit(rows)
    assert adjusted_rand_score(truth, counted.labels_) > 0.95


def test_noise_is_reported_as_unstable_and_resolution_steers_the_count():
    rows = np.random.default_rng(0).standard_normal((400, 5))
    model = gf.GraphClustering().fit(rows)
    assert model.stability_ < 0.7
    coarser, finer = (
        gf.GraphClustering(resolution=model.resolution_ * factor, graph=model.graph_).fit(rows)
        for factor in (1 / 3, 3)
    )
    assert coarser.n_clusters_ < model.n_clusters_ < finer.n_clusters_


def test_the_discriminant_metric_parts_the_irises_that_overlap():
    rows, species = load_iris(return_X_y=True)
    assert adjusted_rand_score(species, gf.GraphClustering(3).fit_predict(rows)) > 0.75


def test_fewer_clusters_than_far_groups_joins_the_nearest():
    rows, group = make_blobs(200, centers=[(0, 0), (15, 0), (90, 90), (90, 105)], random_state=0)
    assert adjusted_rand_score(group // 2, gf.GraphClustering(2).fit_predict(rows)) == 1


def test_neither_row_order_nor_threads_matter():
    rows = np.random.default_rng(1).standard_normal((200, 3))
    graph = gf.knn_graph(rows), gf.knn_graph(rows[::-1])
    forward = gf.GraphClustering(graph=graph[0], n_jobs=1).fit_predict(rows)
    backward = gf.GraphClustering(graph=graph[1], n_jobs=2).fit_predict(rows[::-1])
    assert adjusted_rand_score(forward, backward[::-1]) == 1


def test_a_network_is_clustered():
    network = nx.planted_partition_graph(8, 12, 0.8, 0.02, seed=0)
    labels = gf.GraphClustering(graph="precomputed").fit_predict(network)
    assert adjusted_rand_score(np.arange(96) // 12, labels) == 1


def test_unrelated_categories_do_not_make_clusters_but_related_ones_do():
    random = np.random.default_rng(0)
    rows, truth = make_blobs(600, centers=[(0, 0), (9, 0), (0, 9)], random_state=0)
    unrelated = {name: random.choice(list("pqrs"), 600) for name in "abc"}
    labels = gf.GraphClustering().fit_predict(
        pd.DataFrame(rows).add_prefix("x").assign(**unrelated)
    )
    assert adjusted_rand_score(truth, labels) > 0.95
    strays = random.integers(3, size=(8, 600))
    answers = np.array(list("pqr"))[np.where(random.random((8, 600)) < 0.7, truth, strays)]
    survey = pd.DataFrame(answers.T).add_prefix("q").assign(age=random.normal(40, 9, 600))
    assert adjusted_rand_score(truth, gf.GraphClustering(3).fit_predict(survey)) > 0.85


def test_groups_are_described_in_the_tables_own_units_and_words():
    random = np.random.default_rng(0)
    is_flat = np.arange(100) < 60
    price = np.where(is_flat, 2000, 9000) + 100 * np.tile([-2, -1, 0, 1, 2], 20)
    homes = pd.DataFrame(
        {
            "price": [f"${amount:,}" for amount in price],
            "kind": np.where(is_flat, "flat", "house"),
            "luck": random.permutation(np.linspace(0, 1, 100)),
        },
        index=[f"home {number}" for number in range(100)],
    )
    homes.loc["home 62", "price"] = None  # a filled cell is no part of a mean
    groups = gf.GraphClustering(2).fit(homes).describe(homes)
    assert groups["size"].tolist() == [60, 40]
    assert homes.kind[groups.typical_row].tolist() == ["flat", "house"]
    assert "price averages $9,000 (others $2,000)" in groups.traits[1]
    assert "kind is flat in 100% (others 0%)" in groups.traits[0]
    assert set(groups.name[1].split(", ")) == {"high price", "kind house"}


def test_mistakes():
    rows = SHAPES["moons"][0][:50]
    with pytest.raises(ValueError, match="Give one of them"):
        gf.GraphClustering(2, resolution=1).fit(rows)
    with pytest.raises(ValueError, match="resolution must be"):
        gf.GraphClustering(resolution=0).fit(rows)
    with pytest.raises(ValueError, match="table that was fitted"):
        gf.GraphClustering().fit(rows).describe(rows[:9])


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=8, max_size=30))
def test_agreement_is_the_adjusted_rand_index(pairs):
    first, second = np.array(pairs).T
    assert agreement(first, second) == pytest.approx(adjusted_rand_score(first, second))
