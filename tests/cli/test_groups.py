import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from graphfit.cli.app import app
from graphfit.plotting import files


@pytest.fixture(autouse=True)
def homes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random, is_flat = np.random.default_rng(0), np.arange(120) < 70
    area = np.where(is_flat, 50, 200) + random.normal(0, 8, 120)
    price = 1000 * area + random.normal(0, 4000, 120)
    price[5] = 150_000
    table = {
        "area": area.round(1),
        "price": [f"${amount:,.0f}" for amount in price],
        "age": random.normal(30, 5, 120).round(1),
        "kind": np.where(is_flat, "flat", "house"),
    }
    pd.DataFrame(table).to_csv("homes.csv", index=False)


@pytest.fixture
def figures(monkeypatch):
    saved = []
    monkeypatch.setattr(files.Figure, "savefig", lambda figure, *_, **__: saved.append(figure))
    return saved


def run(line):
    printed = CliRunner().invoke(app, line, catch_exceptions=False).stdout
    return json.loads(printed) if "--json" in line else printed


def test_cluster_describes_the_groups_and_names_them_on_the_map(figures):
    summary = run("cluster homes.csv --json --plot map.png")
    assert summary["sizes"] == [70, 50]
    assert summary["stability"] > 0.9
    assert 72 <= summary["groups"][1]["typical_row"] <= 121
    assert sorted(text.get_text()[:2] for text in figures[0].axes[0].texts) == ["0:", "1:"]
    printed = run("cluster homes.csv -n 2")
    assert "kind is house in 100% (others 0%)" in printed
    assert "price averages $" in printed


def test_embed_colours_by_a_column_that_it_leaves_out(figures):
    summary = run("embed homes.csv --color price --plot map.png -o map.csv --json")
    assert (summary["method"], summary["features"]) == ("map", 3)
    dots = figures[0].axes[0].collections[-1]
    written = pd.read_csv("map.csv")
    np.testing.assert_allclose(
        np.sort(dots.get_offsets()[:, 0]), np.sort(written.embedding_1), atol=1e-6
    )
    assert dots.get_array().max() > 200_000


def test_outliers_names_the_spreadsheets_row_and_the_column():
    assert run("outliers homes.csv -o odd.csv --json")["worst"][0]["row"] == 7
    written = pd.read_csv("odd.csv")
    assert written.outlier_score.argmax() == 5
    assert "price is $150,000" in written.outlier_differences[5]
    assert written.outlier_differences.notna().tolist() == (written.outlier == 1).tolist()
    assert "row 7" in run("outliers homes.csv --contamination 0.01")
