import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_gallery import grid, grid_points
from typer.testing import CliRunner

import graphfit as gf
from graphfit.cli.app import app
from graphfit.core.adjacency import as_graph

NAMES = ["Ann", "Bob", "Cy", "=1+1", "Zoë", "Lee, Jo", "Max", "Ned"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gf.write_graph(grid(4, 12), "mesh.graph.gz")
    edges = [(NAMES[i], NAMES[j]) for i, j in nx.barbell_graph(4, 0).edges]
    frame = pd.DataFrame(edges, columns=["From", "To"])
    frame.to_csv("friends.csv", sep=";", index=False, encoding="utf-16")


def run(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in line else result.stdout


def test_partition_writes_a_part_file():
    summary = run("partition mesh.graph.gz --parts 3 --json")
    assert (summary["cut"], summary["sizes"], summary["connected_parts"]) == (8, [16] * 3, 3)
    assert gf.cut_weight(grid(4, 12), np.loadtxt("mesh.graph.part.3", dtype=int)) == 8


def test_named_vertices_keep_their_names():
    assert "friends.csv.part.2.csv" in run("partition friends.csv --parts 2")
    parts = pd.read_csv("friends.csv.part.2.csv")
    assert parts.vertex.tolist() == [name.replace("=", "'=") for name in NAMES]
    assert parts.part.tolist() in ([0] * 4 + [1] * 4, [1] * 4 + [0] * 4)


def test_coordinates_come_from_a_file_or_a_saved_graph():
    np.savetxt("mesh.xyz", grid_points(4, 12))
    replace(as_graph(grid(4, 12)), points=grid_points(4, 12)).save("mesh.npz")
    for source in ("mesh.graph.gz --coordinates mesh.xyz", "mesh.npz"):
        assert run(f"partition {source} -k 2 --method inertial --json")["cut"] == 4


def test_vertex_weights_are_matched_by_name():
    loads = pd.DataFrame({"name": NAMES, "load": [7] + [1] * 7})[::-1]
    loads.to_csv("loads.csv", index=False)
    run("partition friends.csv -k 2 --vertex-weights loads.csv -o parts.txt")
    labels = np.loadtxt("parts.txt")
    assert (labels[1:] != labels[0]).all()
    loads.replace("Bob", "Rob").to_csv("loads.csv", index=False)
    with pytest.raises(ValueError, match="no row for the vertex 'Bob'"):
        run("partition friends.csv -k 2 --vertex-weights loads.csv")


def test_communities_writes_names_and_groups():
    assert run("communities friends.csv --density 0.9 --json")["sizes"] == [4, 4]
    groups = pd.read_csv("friends.communities.csv", index_col="vertex").community
    assert groups["Ann"] == groups["Cy"] != groups["Zoë"] == groups["Lee, Jo"]


def test_finding_no_community_is_explained():
    assert "--method modularity" in run("communities mesh.graph.gz --propagate -o groups.tsv")
    assert Path("groups.tsv").read_text().startswith("vertex\tcommunity\tcore\n1\t-1\t0\n")


def test_the_summary_says_that_a_file_was_directed():
    nx.write_gml(nx.path_graph(4, nx.DiGraph), "arcs.gml")
    assert "undirected" in run("partition arcs.gml --parts 2")


@pytest.mark.parametrize("command", ["partition --parts 2", "communities"])
def test_the_input_is_never_overwritten(command):
    before = Path("friends.csv").read_bytes()
    with pytest.raises(ValueError, match="it is the input"):
        run(f"{command} friends.csv -o ./friends.csv")
    assert Path("friends.csv").read_bytes() == before


def test_parts_are_drawn_at_their_coordinates(monkeypatch):
    drawn = []
    monkeypatch.setattr("graphfit.plotting.files.plot_graph", lambda *a, **k: drawn.append((a, k)))
    np.savetxt("mesh.xyz", grid_points(4, 12))
    summary = run("partition mesh.graph.gz -k 3 --coordinates mesh.xyz --plot parts.png --json")
    [((_, labels), options)] = drawn
    assert labels.tolist() == np.loadtxt("mesh.graph.part.3").tolist()
    assert np.array_equal(options["positions"], grid_points(4, 12))
    assert Path(summary["plot"]).read_bytes().startswith(b"\x89PNG")


def test_the_page_of_communities_names_the_vertices():
    run("communities friends.csv --plot friends.html")
    assert "Lee, Jo" in Path("friends.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", ["partition --parts 2", "communities"])
def test_a_bad_picture_is_refused_before_the_work(command):
    with pytest.raises(ValueError, match="Cannot draw"):
        run(f"{command} friends.csv -o groups.csv --plot groups.bmp")
    assert not Path("groups.csv").exists()
