import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_wine
from typer.testing import CliRunner

import graphfit as gf
from graphfit.cli.app import app

WINE = load_wine(as_frame=True).frame
pytestmark = pytest.mark.filterwarnings("ignore:The estimate of dimension")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    WINE.to_csv("wine.csv", index=False)
    start = "dimension wine.csv --ignore target "
    return lambda more: CliRunner().invoke(app, start + more, catch_exceptions=False).stdout


@pytest.mark.parametrize(("flag", "scale"), [("", "standard"), ("--scale none", "none")])
def test_it_agrees_with_the_library(run, flag, scale):
    expected = gf.intrinsic_dimension(WINE.drop(columns="target"), scale=scale)
    summary = json.loads(run(f"--json {flag}"))
    assert summary["dimension"] == pytest.approx(expected.dimension, abs=0.005)
    assert summary["interval"] == pytest.approx(expected.interval, abs=0.005)
    assert summary["average_degree"] == pytest.approx(expected.average_degree, abs=0.005)
    assert summary["caution"] == f"may be {expected.caution}"


def test_it_saves_what_it_prints(run):
    printed = run("-o found.json")
    saved = json.loads(Path("found.json").read_text())
    assert "{:g} to {:g}".format(*saved["interval"]) in printed
    run("-o found.csv")
    assert pd.read_csv("found.csv")["dimension"].tolist() == [saved["dimension"]]


@pytest.mark.parametrize(("name", "message"), [("wine.csv", "is the input"), ("a.png", ".json")])
def test_a_wrong_output_is_refused(run, name, message):
    with pytest.raises(ValueError, match=message):
        run(f"-o {name}")
    assert len(pd.read_csv("wine.csv")) == len(WINE)
