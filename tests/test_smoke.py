"""One pass through every library that graphfit needs. CI runs it on their lowest versions too."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import graphfit as gf
from graphfit.cli.app import app

KINDS = np.arange(90) % 3
POINTS = np.random.default_rng(0).normal(size=(90, 6)) + 12 * np.eye(6)[KINDS]
NAMES = np.array(["ash", "birch", "cedar"])[KINDS]
WRITE_AND_READ = {
    "csv": (pd.DataFrame.to_csv, pd.read_csv),
    "xlsx": (pd.DataFrame.to_excel, pd.read_excel),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
}


def run(command):
    result = CliRunner().invoke(app, f"{command} --json", catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout[result.stdout.index("{") :])


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(POINTS).add_prefix("size_")
    table.to_csv("points.csv", index=False)
    return table


@pytest.mark.parametrize("suffix", WRITE_AND_READ)
def test_a_table_is_labelled(table, suffix):
    write, read = WRITE_AND_READ[suffix]
    table["tree"] = np.where(np.arange(90) < 30, NAMES, None)
    write(table, f"trees.{suffix}", index=False)
    run(f"label trees.{suffix} --target tree -o out.{suffix} --save-model model.npz")
    assert read(f"out.{suffix}")["tree"].tolist() == NAMES.tolist()
    assert gf.load_model("model.npz").predict(table.drop(columns="tree")).tolist() == NAMES.tolist()


def test_a_graph_is_fitted_verified_split_and_drawn():
    assert run("fit points.csv -o graph.npz")["status"] == "optimal"
    run("verify graph.npz")
    graph = gf.load_graph("graph.npz")
    gf.write_graph(graph.affinity, "graph.gml")
    run("partition graph.gml --parts 3 -o parts.csv --plot parts.html")
    assert pd.crosstab(pd.read_csv("parts.csv")["part"], KINDS).max().tolist() == [30] * 3
    run("communities graph.gml --plot communities.png")
    assert sorted(gf.nested_dissection(graph)) == list(range(90))


def test_rows_are_clustered_and_mapped():
    run("cluster points.csv --clusters 3 -o clusters.csv")
    assert pd.crosstab(pd.read_csv("clusters.csv")["cluster"], KINDS).max().tolist() == [30] * 3
    places = gf.GraphEmbedding().fit_transform(POINTS)
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort()[:, 1]
    assert (KINDS[nearest] == KINDS).all()


def test_gaps_are_filled(table):
    table.loc[::9, "size_0"] = np.nan
    table.to_csv("gaps.csv", index=False)
    run("fill gaps.csv -o filled.csv")
    assert np.abs(pd.read_csv("filled.csv")["size_0"] - POINTS[:, 0]).max() < 6


def test_text_is_encoded():
    texts = [
        "my parcel never came",
        "where is my delivery",
        "I forgot my password",
        "cannot log in",
    ]
    pd.DataFrame({"text": texts, "topic": ["post", None, "account", None]}).to_csv(
        "tickets.csv", index=False
    )
    run("label tickets.csv --target topic --text text -o topics.csv")
    assert pd.read_csv("topics.csv")["topic"].tolist() == ["post", "post", "account", "account"]
