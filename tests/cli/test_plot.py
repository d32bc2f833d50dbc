import json
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from sklearn.datasets import load_iris
from typer.testing import CliRunner

import graphfit as gf
from graphfit.cli.app import app
from graphfit.plotting import files

IRIS = load_iris(as_frame=True).frame.iloc[::3]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    IRIS.to_csv("iris.csv", index=False)
    graph = gf.knn_graph(IRIS.iloc[:, :4], 4)
    for name in ("iris.npz", "iris.mtx", "edges.csv"):
        gf.write_graph(graph, name)


@pytest.fixture
def figures(monkeypatch):
    saved = []
    monkeypatch.setattr(files.Figure, "savefig", lambda figure, *_, **__: saved.append(figure))
    return saved


def plot(arguments):
    result = CliRunner().invoke(app, f"plot {arguments} --json", catch_exceptions=False)
    return json.loads(result.stdout)


def test_the_colour_column_is_not_a_feature(figures):
    assert plot("iris.csv --color TARGET -o out.png")["features"] == 4
    assert [text.get_text() for text in figures[0].axes[0].get_legend().texts] == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("arguments", "label"),
    [
        ("iris.csv --kind convergence", "sweeps"),
        ("iris.npz --kind residuals", "principal component 1"),
        ("edges.csv --edge-list --kind degrees", "neighbours"),
        ("iris.mtx --kind spectrum", "rank"),
    ],
)
def test_kinds(figures, arguments, label):
    plot(f"{arguments} -o out.png")
    assert figures[0].axes[0].get_xlabel() == label


@pytest.mark.parametrize("arguments", ["", "--rows iris.csv --color 1"])
def test_blocks_are_the_same_edges_in_another_order(figures, arguments):
    plot(f"iris.mtx --kind blocks {arguments} -o out.png")
    before, after = (ax.images[0].get_array() for ax in figures[0].axes)
    assert before.sum() == after.sum()
    assert (before != after).any()


def test_given_coordinates(figures):
    IRIS.iloc[:, :2].to_csv("iris.xyz", sep=" ", header=False, index=False)
    plot("iris.mtx --coordinates iris.xyz -o out.png")
    dots = figures[0].axes[0].collections[1].get_offsets()
    assert sorted(dots.tolist()) == sorted(IRIS.iloc[:, :2].to_numpy().tolist())


def test_a_vertex_attribute_is_a_colour(figures):
    nx.write_gml(nx.karate_club_graph(), "club.gml")
    plot("club.gml --color CLUB -o out.png")
    legend = figures[0].axes[0].get_legend()
    assert [text.get_text() for text in legend.texts] == ["Mr. Hi", "Officer"]


def test_coordinates_and_rows_are_matched_by_name(figures):
    Path("path.csv").write_text("source,target\nann,bob\nbob,cy\n")
    Path("places.csv").write_text("vertex,x,y\ncy,2,20\nann,0,5\nbob,1,10\n")
    plot("path.csv --edge-list --coordinates places.csv --rows places.csv --color y -o out.png")
    edges, dots = figures[0].axes[0].collections
    assert [ends.tolist() for ends in edges.get_segments()] == [
        [[0, 5], [1, 10]],
        [[1, 10], [2, 20]],
    ]
    legend = figures[0].axes[0].get_legend()
    colours = {
        t.get_text(): key.get_color()
        for t, key in zip(legend.texts, legend.legend_handles, strict=True)
    }
    for (_, y), colour in zip(dots.get_offsets(), dots.get_facecolors(), strict=True):
        assert to_hex(colour) == colours[f"{y:g}"]


def test_a_page_has_the_rows():
    pd.DataFrame({"who": [f"flower {i}" for i in range(50)], "size": range(50)}).to_csv("rows.csv")
    plot("iris.mtx --rows rows.csv --color size -o out.html")
    assert "flower 49" in Path("out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("edges.csv -o out.png", "--edge-list"),
        ("iris.npz --color target -o out.png", "--rows"),
        ("iris.npz --rows edges.csv -o out.png", "50 vertices"),
        ("iris.npz --kind convergence -o out.png", "while fitting"),
        ("iris.mtx --kind residuals -o out.png", "graph with points"),
        ("iris.npz --kind degrees -o out.html", "Use .png"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(ValueError, match=message):
        plot(arguments)
    assert not list(Path().glob("out.*"))
