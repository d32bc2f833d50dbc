import json
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

import graphfit as gf
from graphfit.cli.app import main

WINE = load_wine(as_frame=True).frame.iloc[::3]
X = WINE.drop(columns="target")


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    WINE.to_csv("wine.csv", index=False)

    def fit(arguments, file="wine.csv --ignore target"):
        monkeypatch.setattr(sys, "argv", f"graphfit fit {file} {arguments}".split())
        with pytest.raises(SystemExit) as exit:
            main()
        printed = capsys.readouterr().out
        return exit.value.code or (json.loads(printed) if "--json" in arguments else printed)

    return fit


@pytest.mark.parametrize(
    ("arguments", "build"),
    [
        ("", lambda **shared: gf.fit_graph(X, **shared)),
        ("--alpha 0.3 --tol 1e-6", lambda **shared: gf.fit_graph(X, alpha=0.3, tol=1e-6, **shared)),
        ("--model hard --metric cosine", lambda **s: gf.fit_graph(X, "hard", metric="cosine", **s)),
        ("--model knn -k 3 --jobs 1", lambda **shared: gf.knn_graph(X, 3, **shared)),
        (
            "--model epsilon --radius 4 --weights gaussian --sigma 2",
            lambda **shared: gf.epsilon_graph(X, 4, weights="gaussian", sigma=2, **shared),
        ),
    ],
)
def test_the_saved_graph_is_the_librarys(fit, arguments, build):
    summary = fit(f"{arguments} -o wine.npz --json")
    saved, expected = gf.load_graph("wine.npz"), build(scale="auto", merge=0.1)
    assert_allclose(saved.adjacency.toarray(), expected.adjacency.toarray(), atol=1e-3)
    assert saved.columns == tuple(X.columns)
    assert (summary["rows"], summary["edges"]) == (len(X), saved.n_edges)
    assert summary["columns"]["target"] == "left out: as asked"


def test_the_summary(fit):
    facts = {line[:14].strip(): line[14:].strip() for line in fit("").splitlines()}
    assert {"rows", "duplicates", "edges", "average degree", "objective", "seconds"} <= set(facts)
    assert facts["status"] == "optimal"
    assert float(facts["gap"]) <= 1e-4


@pytest.mark.parametrize("name", ["out.mtx", "out.edges"])
def test_text_formats_hold_the_objective(fit, name):
    summary = fit(f"--scale none --merge 0 --model hard -o {name} --json")
    residuals = gf.read_graph(name).laplacian @ X.to_numpy()
    assert (residuals**2).sum() == pytest.approx(summary["objective"])


def test_near_twins_are_merged_by_default(fit):
    np.save("twins.npy", np.vstack([X, X * 1.0001]))
    merged = fit("--model knn --json", "twins.npy")
    assert (merged["duplicates"], merged["near_twins"]) == (0, len(X))
    assert fit("--model knn --json --merge 0", "twins.npy")["near_twins"] == 0


@pytest.mark.filterwarnings("default")
def test_a_time_limit_gives_the_graph_so_far(fit):
    assert fit("--time-limit 1e-6 --tol 1e-9 --json")["status"] == "stopped"


def test_plot(fit, tmp_path):
    fit("--model knn --plot wine.png")
    assert (tmp_path / "wine.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o out.xyz", "names no graph format"),
        ("-o out.graph", "whole-number weights"),
        ("-o nowhere/out.npz", "no folder"),
        ("--plot out.gif", "Use .png"),
        ("--model epsilon", "needs --radius"),
        ("--model knn --alpha 0.2", "--alpha does not apply"),
        ("", "absent.csv: No such file"),
    ],
)
def test_mistakes_are_found_before_the_table_is_read(fit, arguments, message):
    assert message in fit(arguments, "absent.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o wine.csv", "--overwrite"),
        ("-o old.npz --alpha 2", "alpha must be"),
        ("-o old.npz --ignore colour", "no column 'colour'"),
        ("-o old.npz --decimal dot", "--decimal must be"),
        ("-o old.npz --encoding klingon", "--encoding must be"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(fit, tmp_path, arguments, message):
    (tmp_path / "old.npz").write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    error = fit(arguments)
    assert message in error
    assert "\n" not in error
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_without_the_extra_the_error_gives_the_install_command(fit, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("graphfit.plotting")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "bokeh", None)
    assert 'pip install ".[plot]"' in fit("--plot wine.png")
