import itertools
import math
import sys
import threading
import time
from importlib.util import find_spec

import networkx as nx
import numpy as np
import pytest
from graph_gallery import (
    complete,
    cycle,
    disjoint,
    graphs,
    grid,
    grid_points,
    isolated,
    path,
    quick,
    random_graph,
    star,
)
from hypothesis import given
from hypothesis import strategies as st

import graphfit as gf
from graphfit.core.adjacency import check_adjacency
from graphfit.partitioning import tournament
from graphfit.partitioning.bubbles import grow_bubbles


def needs(library):
    return pytest.mark.skipif(not find_spec(library), reason=f"{library} is not installed")


METIS = pytest.param("metis", marks=needs("pymetis"))
REQUIRED = ["auto", METIS, "spectral", "coordinate", "inertial", "circles", "levelset", "bubble"]
METHODS = [*REQUIRED, pytest.param("kahip", marks=needs("kahip"))]
AWKWARD = {
    "pieces": disjoint(grid(5, 6), cycle(9), path(2), isolated(6)),
    "no edges": isolated(30),
    "star": star(40),
    "complete": complete(29),
    "extreme weights": random_graph(45, 120, seed=0, spread=14),
}


def split(A, n_parts, method="auto", imbalance=0.03, **options):
    """Partition, and check all that the result promises against NetworkX."""
    n = A.shape[0]
    options.setdefault("coordinates", np.random.default_rng(0).integers(4, size=(n, 2)))
    result = gf.partition(A, n_parts, method, imbalance, **options)
    weights, labels = np.asarray(options.get("vertex_weights", np.ones(n))), result.labels
    assert set(labels) == set(range(n_parts))
    assert result.sizes.tolist() == np.bincount(labels).tolist()
    assert result.weights.tolist() == np.bincount(labels, weights).tolist()
    assert result.weights.max() <= (1 + imbalance) * math.ceil(weights.sum() / n_parts)
    assert 0 <= result.imbalance <= imbalance + 1e-15
    network = nx.Graph(A)
    crossing = [edge for edge in network.edges(data="weight") if len(set(labels[[*edge[:2]]])) > 1]
    assert result.cut == pytest.approx(sum(edge[2] for edge in crossing), rel=1e-12, abs=0)
    assert result.boundary.tolist() == sorted({v for edge in crossing for v in edge[:2]})
    parts = (network.subgraph(np.flatnonzero(labels == p).tolist()) for p in range(n_parts))
    assert result.connected.tolist() == list(map(nx.is_connected, parts))
    return result


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_graphs_stay_balanced_and_silent(name, method, capfd):
    A = AWKWARD[name]
    for n_parts in (1, 2, 3, 5, 7, A.shape[0] - 1, A.shape[0]):
        split(A, n_parts, method, effort=0.05)
    assert not capfd.readouterr().out


@pytest.mark.parametrize("method", REQUIRED)
@quick
@given(graphs(60, spreads=(0, 1, 10)), st.data())
def test_bound_holds_with_vertex_weights(method, A, data):
    n = A.shape[0]
    n_parts = data.draw(st.integers(1, min(n, 8)))
    # Dealing out equal totals makes sure that a balanced partition exists.
    rng = np.random.default_rng(n + n_parts)
    hidden = rng.permutation(n) % n_parts
    weights = rng.integers(0, data.draw(st.sampled_from([2, 10])), n)
    loads = np.bincount(hidden, weights).astype(int)
    weights[np.unique(hidden, return_index=True)[1]] += loads.max() + 1 - loads
    imbalance, refine = data.draw(st.sampled_from([0, 0.03, 0.5])), data.draw(st.booleans())
    split(A, n_parts, method, imbalance, vertex_weights=weights, refine=refine, effort=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_a_strip_is_cut_across(method):
    A, points = grid(6, 36), grid_points(6, 36)
    for n_parts in (2, 3):
        options = {"coordinates": points, "imbalance": 0}
        assert split(A, n_parts, method, **options).cut <= 2 * 6 * (n_parts - 1)
        assert split(A, n_parts, method, refine=True, **options).cut == 6 * (n_parts - 1)


def test_spectral_splits_at_the_weighted_median_of_the_fiedler_vector():
    A = random_graph(60, 300, seed=3)
    weights = np.arange(60) % 3 + 1
    order = np.argsort(np.linalg.eigh(gf.laplacian(A).toarray())[1][:, 1])
    result = split(A, 2, "spectral", 0.1, vertex_weights=weights)
    assert np.count_nonzero(np.diff(result.labels[order])) == 1
    assert np.ptp(result.weights) <= 3


@pytest.mark.parametrize("method", ["inertial", "circles"])
def test_geometry_follows_a_tilted_strip(method):
    points = grid_points(6, 36) @ [[0.8, 0.6], [-0.6, 0.8]] + 1e6
    assert split(grid(6, 36), 2, method, coordinates=points).cut <= 7


def test_circles_cut_between_rings_that_no_line_parts():
    radii, angles = grid_points(60, 8).T
    points = (
        np.exp(radii / 10)[:, None] * np.c_[np.cos(angles * np.pi / 4), np.sin(angles * np.pi / 4)]
    )
    tube = nx.to_scipy_sparse_array(nx.grid_2d_graph(60, 8, periodic=(False, True)))
    assert split(tube, 2, "inertial", coordinates=points).cut >= 60
    assert split(tube, 2, "circles", coordinates=points).cut <= 16


def test_bubbles_grow_by_levels_from_their_centres():
    points = grid_points(15, 15)
    rounds = list(grow_bubbles(check_adjacency(grid(15, 15)), np.ones(225), 4))
    assert len(rounds) > 1
    for centres, labels, levels in rounds:
        steps = np.abs(points[:, None] - points[centres]).sum(axis=2)
        assert (levels == steps.min(axis=1)).all()
        assert (levels == steps[np.arange(225), labels]).all()


@pytest.mark.parametrize("seed", range(5))
def test_auto_finds_the_optimum_of_a_small_graph(seed):
    A = random_graph(14, 40, seed, spread=1)
    dense = A.toarray()
    sides = (np.isin(np.arange(14), side) for side in itertools.combinations(range(14), 7))
    assert split(A, 2).cut == pytest.approx(min(side @ dense @ ~side for side in sides))


@needs("pymetis")
def test_auto_beats_metis_and_repeats_itself_on_any_number_of_threads():
    A = grid(32, 32)
    first, second = split(A, 16, n_jobs=1), split(A, 16, n_jobs=3)
    assert first.cut <= 1.03 * 192 < split(A, 16, "metis").cut  # 192 is a 4 x 4 chessboard
    assert (first.labels == second.labels).all()


def test_auto_needs_no_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymetis", None)
    assert split(grid(32, 32), 16).cut <= 1.03 * 192
    assert split(disjoint(grid(9, 9), cycle(81), star(81)), 3).cut == 0
    for A in AWKWARD.values():
        for n_parts in (2, 7, A.shape[0] - 1):
            split(A, n_parts, effort=0.05)


def test_an_interruption_stops_the_other_threads(monkeypatch):
    started, calls = threading.Event(), []

    def endless_cycle(*arguments):
        if threading.current_thread() is threading.main_thread():
            started.wait(60)
            raise KeyboardInterrupt
        for _ in zip(range(60_000), arguments[-1], strict=False):
            started.set()
            calls.append(time.sleep(0.001))

    monkeypatch.setattr(tournament, "cycle", endless_cycle)
    with pytest.raises(KeyboardInterrupt):
        gf.partition(grid(8, 8), 2, n_jobs=2)
    assert 0 < len(calls) < 60_000


@pytest.mark.parametrize("method", ["auto", METIS, "spectral"])
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_weights_of_any_scale_steer_the_cut(method, scale):
    A = cycle(40).tolil()
    A[3, 4] = A[4, 3] = A[23, 24] = A[24, 23] = 0.001
    assert split(A.tocsr() * scale, 2, method).cut == pytest.approx(0.002 * scale, abs=0)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_vertex_weights_of_any_scale_are_balanced(scale):
    weights = scale * np.random.default_rng(0).uniform(1, 2, 400)
    result = split(grid(20, 20), 4, vertex_weights=weights, effort=0.1)
    assert result.weights.max() < 1.05 * weights.sum() / 4


@pytest.mark.parametrize("method", METHODS)
def test_heavy_vertices(method, capfd):
    weights = np.ones(64)
    weights[:7] = 1000
    assert split(grid(8, 8), 8, method, 0.2, vertex_weights=weights, effort=0.1).sizes.min() >= 1
    assert not capfd.readouterr().out


@quick
@given(st.lists(st.integers(1, 30), min_size=3, max_size=8), st.integers(2, 3))
def test_an_error_only_where_no_packing_exists(weights, n_parts):
    labellings = itertools.product(range(n_parts), repeat=len(weights))
    best = min(np.bincount(labels, weights).max() for labels in labellings)
    arguments = (path(len(weights)), n_parts, "levelset", 0)
    if best <= math.ceil(sum(weights) / n_parts):
        split(*arguments, vertex_weights=weights)
    else:
        with pytest.raises(ValueError, match="Raise the imbalance"):
            split(*arguments, vertex_weights=weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_parts": 0}, "at least 1"),
        ({"n_parts": 2.5}, "whole number"),
        ({"n_parts": 5}, "4 or fewer"),
        ({"method": "best"}, "method must be one of"),
        ({"imbalance": 3}, "imbalance must be"),
        ({"effort": 1e9}, "at most"),
        ({"random_state": -1}, "random_state"),
        ({"method": "circles"}, "needs a position"),
        ({"method": "inertial", "coordinates": [1, 2, np.nan, 4]}, "vertex 2"),
        ({"vertex_weights": [1, 1]}, "each of 4"),
        ({"vertex_weights": [1, -1, 1, 1]}, "at least 0"),
        ({"vertex_weights": [0, 0, 0, 0]}, "largest vertex weight"),
        ({"vertex_weights": np.ones((4, 2))}, "balanced on one"),
        ({"vertex_weights": [1, 9, 1, 1]}, "Vertex 1"),
        ({"vertex_weights": [2, 2, 2, 0]}, "no way"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ValueError, match=message):
        gf.partition(path(4), **{"n_parts": 2, **options})


@pytest.mark.parametrize(("method", "library"), [("kahip", "kahip"), ("metis", "pymetis")])
def test_a_missing_library_is_named(monkeypatch, method, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ValueError, match=f"pip install {library}"):
        gf.partition(path(4), 2, method)
