import networkx as nx
import numpy as np
import pytest
from graph_gallery import graphs, quick
from hypothesis import given

import graphfit as gf

KARATE = nx.Graph(nx.karate_club_graph().edges)


def groups_of(result):
    return [set(np.flatnonzero(result.labels == label)) for label in range(len(result.sizes))]


@pytest.mark.parametrize("unit", [1, 1e-12, 1e12])
def test_the_karate_club_reaches_its_proven_optimum(unit):
    result = gf.communities(unit * nx.to_numpy_array(KARATE))
    assert result.modularity == pytest.approx(0.4198, abs=1e-4)  # Brandes and others, 2008
    assert result.sizes.tolist() == [12, 11, 6, 5]


@quick
@given(graphs(25))
def test_every_vertex_has_a_connected_community_and_the_score_is_right(A):
    result, network = gf.communities(A), nx.Graph(A)
    parts = [network.subgraph(group) for group in groups_of(result)]
    assert sum(map(len, parts)) == A.shape[0]
    assert all(map(nx.is_connected, parts))
    assert result.densities == pytest.approx(list(map(nx.density, parts)))
    assert (np.diff(result.labels[result.order]) >= 0).all()
    expected = nx.community.modularity(network, groups_of(result)) if A.nnz else 0
    assert result.modularity == pytest.approx(expected, abs=1e-9)


def test_resolution_sets_the_size():
    counts = [len(gf.communities(KARATE, resolution=value).sizes) for value in (0.4, 1, 3)]
    assert counts[0] < counts[1] < counts[2]


@pytest.mark.parametrize(
    "options", [{"density": 0.4}, {"method": "blocking"}, {"propagate": True}, {"min_size": 3}]
)
def test_any_option_of_blocking_chooses_it(options):
    assert gf.communities(KARATE, **options).method == "blocking"


@pytest.mark.parametrize("other", [{"method": "modularity"}, {"resolution": 2}])
def test_options_of_both_methods_are_refused(other):
    with pytest.raises(ValueError, match="does not apply"):
        gf.communities(KARATE, 0.5, **other)
