import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from sklearn.datasets import make_blobs

import graphfit as gf
from graphfit import plotting
from graphfit.fitting.progress import Progress

POINTS = np.random.default_rng(0).random((30, 2)) * [3, 2] + 10


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def graph():
    return gf.knn_graph(POINTS, 4, weights="gaussian", scale="standard")


def test_edges_join_the_unscaled_points_and_darken_with_weight(graph, ax):
    lines = plotting.plot_graph(graph, ax=ax).collections[0]
    source, target, weight = graph.edges
    assert_allclose(lines.get_segments(), np.stack([POINTS[source], POINTS[target]], axis=1))
    opacities = lines.get_colors()[np.argsort(weight), 3]
    assert (np.diff(opacities) >= 0).all()
    assert 0 < opacities[0] < opacities[-1] / 2


def test_each_vertex_has_its_legend_colour_and_names_stay_text(graph, ax):
    names = ["_hidden", r"$\bad{$", None]
    plotting.plot_graph(graph, pd.Series(names * 10, name=r"$\bad$"), ax=ax)
    ax.figure.draw_without_rendering()
    legend, dots = ax.get_legend(), ax.collections[1]
    keys = {t.get_text(): h for t, h in zip(legend.texts, legend.legend_handles, strict=True)}
    for point, name in zip(POINTS, names * 10, strict=True):
        drawn = dots.get_facecolors()[np.abs(dots.get_offsets() - point).sum(axis=1).argmin()]
        assert f"#{bytes(np.rint(255 * drawn[:3]).astype('u1')).hex()}" == (
            keys[name or "(missing)"].get_color()
        )


def test_amounts_get_a_colour_scale(graph, ax):
    plotting.plot_graph(graph, POINTS[:, 0], ax=ax)
    assert ax.collections[1].get_clim() == (POINTS[:, 0].min(), POINTS[:, 0].max())


def test_residual_arrows(ax):
    graph = gf.knn_graph(POINTS, 4)
    arrows = plotting.plot_residuals(graph, ax=ax).collections[-1]
    expected = -(graph.laplacian @ POINTS) / graph.degrees[:, None]
    assert_allclose(np.column_stack([arrows.U, arrows.V]), expected, atol=1e-12)


def test_degrees_of_a_star(ax):
    bars = plotting.plot_degrees(nx.star_graph(3), ax=ax).patches
    assert {round(bar.get_center()[0]): bar.get_height() for bar in bars} == {1: 3, 2: 0, 3: 1}


def test_spectrum_of_a_path(ax):
    line = plotting.plot_spectrum(nx.path_graph(9), ax=ax).lines[0]
    assert_allclose(line.get_ydata(), 1 - np.cos(np.pi * np.arange(9) / 8), atol=1e-9)


def test_convergence_shows_a_gap_of_zero_on_its_log_scale(ax):
    history = [Progress(0.1, 8, 1, 2, 1, 0.5), Progress(0.2, 16, 2, 1, 1, 0)]
    sweeps, gaps = plotting.plot_convergence(history, ax=ax).lines[0].get_data()
    assert (list(sweeps), gaps[0]) == ([8, 16], 0.5)
    assert 0 < gaps[1] < 1e-12


def test_adjacency_in_another_order(graph, ax):
    order = np.argsort(POINTS[:, 0])
    image = plotting.plot_adjacency(graph, order, ax=ax).images[0].get_array()
    assert_array_equal(image > 0, graph.adjacency[order][:, order].toarray() > 0)


@pytest.mark.parametrize("layout", ["hops", "spectral"])
def test_a_grid_is_laid_out_flat(layout):
    grid = nx.grid_2d_graph(12, 9)
    positions = plotting.graph_positions(grid, layout)
    assert np.corrcoef(pdist(positions), pdist(list(grid)))[0, 1] > 0.9


@pytest.mark.parametrize("layout", ["hops", "spectral"])
def test_components_do_not_overlap(layout):
    parts = [nx.cycle_graph(9), nx.empty_graph(1), nx.complete_graph(3), nx.path_graph(2)] * 2
    union = nx.disjoint_union_all(parts)
    positions = plotting.graph_positions(union, layout)
    for part in map(list, nx.connected_components(union)):
        low, high = positions[part].min(axis=0), positions[part].max(axis=0)
        assert ((positions >= low) & (positions <= high)).all(axis=1).sum() == len(part)


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.pdf"])
def test_the_same_picture_gives_the_same_file(graph, tmp_path, name):
    plotting.save_picture(graph, tmp_path / name, title=r"$\bad$")
    first = (tmp_path / name).read_bytes()
    plotting.save_picture(graph, tmp_path / name, title=r"$\bad$")
    assert (tmp_path / name).read_bytes() == first


@pytest.mark.parametrize("name", ["a.png", "a.html"])
def test_graphs_with_no_edges_or_one_column(tmp_path, name):
    for A in (nx.empty_graph(1), gf.knn_graph([[0], [1], [3]], 1)):
        plotting.save_picture(A, tmp_path / name)
        assert (tmp_path / name).stat().st_size > 1000


def test_mistakes(graph, ax):
    with pytest.raises(ValueError, match="one label for each of the 30"):
        plotting.plot_graph(graph, [1, 2], ax=ax)
    with pytest.raises(ValueError, match="must be finite"):
        plotting.plot_graph(graph, positions=POINTS * np.nan, ax=ax)
    with pytest.raises(ValueError, match="each of the 30 vertices once"):
        plotting.plot_adjacency(graph, np.zeros(30, int), ax=ax)
    with pytest.raises(ValueError, match="no progress"):
        plotting.plot_convergence([], ax=ax)


def test_a_wide_table_is_mapped_and_its_groups_are_named_where_they_lie(ax):
    rows, group = make_blobs(150, 6, random_state=0)
    names = np.array(["$a$", "b", "c"])[group]
    graph = gf.knn_graph(rows)
    plotting.plot_graph(graph, names, ax=ax)
    places = plotting.graph_positions(graph)
    assert_array_equal(places, gf.GraphEmbedding(graph=graph).fit_transform(rows))
    nearest = KDTree(places).query([text.get_position() for text in ax.texts])[1]
    assert [text.get_text() for text in ax.texts] == names[nearest].tolist() == ["$a$", "b", "c"]


def test_groups_that_are_mixed_are_not_named(ax):
    rows = np.random.default_rng(0).random((300, 2))
    assert not plotting.plot_graph(gf.knn_graph(rows, 3), np.arange(300) % 3, ax=ax).texts


def test_edges_are_drawn_unless_they_would_make_a_hairball():
    mesh = nx.grid_2d_graph(50, 50)
    tidy, tangled = np.array(list(mesh)), np.random.default_rng(0).random((2500, 2))
    drawn = [
        len(plotting.plot_graph(mesh, ax=Figure().subplots(), **options).collections) == 2
        for options in (
            {"positions": tidy},
            {"positions": tangled},
            {"positions": tangled, "edges": True},
            {"positions": tidy, "edges": False},
        )
    ]
    assert drawn == [True, False, True, False]


@pytest.mark.parametrize(("n_given", "outlined"), [(4, "given"), (26, "filled")])
def test_the_fewer_of_the_given_and_filled_labels_are_outlined(graph, ax, n_given, outlined):
    given = np.arange(30) < n_given
    dots = plotting.plot_graph(graph, np.arange(30) % 2, given=given, ax=ax).collections[1]
    marked = dots.get_offsets()[np.array(dots.get_linewidths()) > 0]
    expected = POINTS[given == (outlined == "given")]
    assert_allclose(np.sort(marked[:, 0]), np.sort(expected[:, 0]))
    assert ax.get_legend().texts[2].get_text() == outlined
