import networkx as nx
import numpy as np
import pytest
from graph_gallery import complete, disjoint, graphs, isolated, quick, random_graph, star
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity

import graphfit as gf
from graphfit.core.adjacency import check_adjacency
from graphfit.partitioning import similarity


def plain_blocks(A, density):
    """The algorithm on dense arrays: cut the hierarchy at each level, from the top down."""
    cosines = np.triu(cosine_similarity(A.toarray()), 1).round(12)
    for v in np.flatnonzero((cosines == 1).any(axis=1)):  # a later twin stands for v
        twin = cosines[v].argmax()
        cosines[v], cosines[:, v] = 0, cosines[:, v] == 1
        cosines[v, twin] = 1
    cosines.flat[np.argsort(-cosines, axis=None, kind="stable")[A.nnz :]] = 0
    blocks = []
    for level in np.unique(cosines[cosines > 0]):
        groups = csgraph.connected_components(cosines >= level, directed=False)[1]
        for members in (np.flatnonzero(groups == group) for group in set(groups)):
            size, block = len(members), frozenset(members)
            dense = size >= 3 and A[members][:, members].nnz / (size * (size - 1)) >= density
            if dense and not any(block <= higher for higher in blocks):
                blocks.append(block)
    return set(blocks)


@quick
@given(graphs(25, spreads=(0.5,)), st.sampled_from([0.2, 0.4, 0.7]))
def test_matches_the_dense_algorithm(A, density):
    result = gf.communities(A, density)
    blocks = [np.flatnonzero(result.labels == label) for label in range(len(result.sizes))]
    assert set(map(frozenset, blocks)) == plain_blocks(A, density)
    assert result.sizes.tolist() == sorted(map(len, blocks), reverse=True)
    network = nx.Graph(A)
    expected = [nx.density(network.subgraph(block.tolist())) for block in blocks]
    assert result.densities == pytest.approx(expected)


def test_planted_groups_are_found_and_ordered():
    sizes = [40, 25, 15]
    A = nx.to_scipy_sparse_array(nx.random_partition_graph(sizes, 0.7, 0.02, seed=0))
    shuffle = np.random.default_rng(0).permutation(80)
    result = gf.communities(A[shuffle][:, shuffle], 0.6)
    assert sorted(result.order) == list(range(80))
    assert result.labels[result.order].tolist() == np.repeat(range(3), sizes).tolist()
    assert (result.labels == np.repeat(range(3), sizes)[shuffle]).all()


def test_propagation_reaches_the_fringe_but_not_other_components():
    network = nx.barbell_graph(8, 0)
    nx.add_path(network, [0, 16, 17, 18])
    nx.add_path(network, [15, 19, 20])
    A = disjoint(nx.to_scipy_sparse_array(network), isolated(1))
    cores, result = gf.communities(A, 0.95), gf.communities(A, 0.95, propagate=True)
    assert (cores.labels[16:] == -1).all()
    assert (result.core == (cores.labels >= 0)).all()
    assert adjusted_rand_score(result.labels, [0] * 8 + [1] * 8 + [0, 0, 0, 1, 1, 2]) == 1
    assert result.labels[-1] == -1


def test_a_hub_does_not_make_all_pairs():
    result = gf.communities(disjoint(star(100_000), complete(6)), 0.4)  # 5e9 pairs share the hub
    assert np.flatnonzero(result.labels == 0).tolist() == list(range(100_000, 100_006))
    assert result.sizes.tolist() == [6]


def test_cosines_stay_exact_around_hubs(monkeypatch):
    monkeypatch.setattr(similarity, "_PAIR_BUDGET", 20_000)
    monkeypatch.setattr(similarity, "_PAIR_BUDGET_PER_ENTRY", 1)
    A = check_adjacency(disjoint(random_graph(100, 1500, seed=0, spread=1), complete(60)))
    source, target, cosines = similarity.most_similar_pairs(A, 2000)
    assert cosines == pytest.approx(cosine_similarity(A.toarray())[source, target])
    assert gf.communities(A, 0.9).labels[100:].tolist() == [0] * 60


def test_no_edges():
    result = gf.communities(isolated(3), propagate=True)
    assert result.labels.tolist() == [-1, -1, -1]
    assert not len(result.sizes)


@pytest.mark.parametrize("density", [0, 40, np.nan, "high"])
def test_bad_density(density):
    with pytest.raises(ValueError, match="density must be"):
        gf.communities(complete(4), density)
