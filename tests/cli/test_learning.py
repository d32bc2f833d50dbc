import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from typer.testing import CliRunner

from graphfit.cli.app import app
from graphfit.learn.reviewing.columns import holds_classes

SAVED = Path(__file__).parent / "saved_models"


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture
def flowers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    iris = load_iris()
    frame = pd.DataFrame(iris.data, columns=["a", "b", "c", "d"]).astype(str)
    frame.insert(0, "id", [f"{row:03}" for row in range(150)])
    return frame.assign(species=iris.target_names[iris.target])


def write_with_gaps(frame, column):
    frame.assign(**{column: frame[column].where(frame.index % 4 == 0)}).to_csv(
        "in.csv", index=False
    )
    return frame.index % 4 > 0


def test_label_fills_classes_and_keeps_every_other_cell(flowers):
    is_empty = write_with_gaps(flowers, "species")
    summary = run(
        "label", "in.csv", "--target", "Species", "-o", "out.csv", "--save-model", "m.npz"
    )
    out = read("out.csv")
    assert (summary["task"], summary["filled"]) == ("classification", is_empty.sum())
    assert 0 <= summary["estimated_error"] < 0.2
    assert out.iloc[:, :5].to_numpy().tolist() == flowers.iloc[:, :5].to_numpy().tolist()
    assert (out.species == flowers.species).mean() > 0.9
    assert ((out.species_filled == "True") == is_empty).all()
    assert out.species_confidence.astype(float).between(1 / 3, 1).all()

    flowers[["d", "c", "b", "a"]].to_csv("new.csv", index=False)
    run("predict", "new.csv", "--model", "m.npz", "-o", "new_out.csv")
    assert read("new_out.csv").species.tolist() == out.species.tolist()
    run("predict", "in.csv", "--model", "m.npz", "-o", "again.csv")
    assert read("again.csv").iloc[:, :8].equals(out.iloc[:, :8])


def test_label_regresses_a_quantity(flowers):
    is_empty = write_with_gaps(flowers, "c")
    summary = run("label", "in.csv", "--target", "c", "-o", "out.csv")
    out = pd.read_csv("out.csv")
    misses = (out.c - flowers.c.astype(float))[is_empty]
    assert summary["task"] == "regression"
    assert misses.std() == pytest.approx(summary["estimated_error"], rel=0.5)
    assert ((out.c_std > 0) == is_empty).all()


def test_in_a_file_minus_one_is_a_class(flowers):
    flowers["species"] = np.repeat(["-1", "0", "07"], 50)
    write_with_gaps(flowers, "species")
    assert run("label", "in.csv", "--target", "species", "-o", "out.csv")["classes"] == 3
    assert (read("out.csv").species == flowers.species).mean() > 0.9
    assert (
        run("label", "in.csv", "--target", "species", "--task", "regression")["task"]
        == "regression"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "kind"], "kind"),
        (["--target", "blank"], "no labelled row"),
        (["--target", "species", "-o", "in.csv"], "is the input"),
        (["--target", "species", "-o", "o.csv", "--save-model", "o.csv"], "file of its own"),
        (["--target", "a", "--balanced"], "for classes"),
    ],
)
def test_label_refuses_and_writes_nothing(flowers, arguments, message):
    write_with_gaps(flowers.assign(blank=""), "species")
    before = Path("in.csv").read_bytes()
    with pytest.raises(ValueError, match=message):
        run("label", "in.csv", *arguments)
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_whole_numbers_are_classes_unless_their_order_matters():
    generator = np.random.default_rng(0)
    points = generator.random((600, 2))
    levels = np.floor(20 * points[:, 0] + generator.standard_normal(600))
    cells = generator.permutation(25)[(5 * points).astype(int) @ [1, 5]]
    assert not holds_classes(pd.Series(levels), points)[0]
    assert holds_classes(pd.Series(cells), points)[0]
    assert not holds_classes(pd.Series([120, 950, 310]), points[:3])[0]


@pytest.mark.parametrize(("name", "column"), [("classes", "species"), ("values", "c")])
def test_a_model_saved_in_format_1_gives_the_answers_it_gave(flowers, name, column):
    expected = pd.read_csv(SAVED / f"{name}_v1.csv")
    expected.iloc[:, :-2].to_csv("new.csv", index=False)
    summary = run("predict", "new.csv", "--model", SAVED / f"{name}_v1.npz", "-o", "out.csv")
    assert summary["target"] == column
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected, atol=2e-4)


def test_predict_refuses_a_file_that_is_no_model(flowers):
    write_with_gaps(flowers, "species")
    Path("cut.npz").write_bytes((SAVED / "values_v1.npz").read_bytes()[:900])
    for model, message in (("in.csv", "not a model"), ("cut.npz", "truncated")):
        with pytest.raises(ValueError, match=message):
            run("predict", "in.csv", "--model", model)


def test_cluster_and_embed_add_columns(flowers):
    flowers.to_csv("in.csv", index=False)
    summary = run("cluster", "in.csv", "--ignore", "species", "--clusters", 3, "-o", "out.csv")
    assert summary["sizes"] == read("out.csv").cluster.value_counts().tolist()
    assert read("out.csv").cluster[:50].nunique() == 1
    run("embed", "in.csv", "--ignore", "species", "-d", 3, "-o", "out.csv")
    assert list(read("out.csv"))[-3:] == ["embedding_1", "embedding_2", "embedding_3"]


def test_demo_recovers_hidden_labels():
    summary = run("demo")
    assert summary["status"] == "optimal"
    assert summary["accuracy"]["graphfit"] > 0.85
    assert 0.5 < summary["accuracy"]["LabelSpreading"] < 1


def test_the_flags_of_fit_choose_the_graph(flowers):
    write_with_gaps(flowers, "species")
    flags = ["--model", "nondegree", "--lift", "sphere", "--tol", 0.01, "--checkpoint", "c.npz"]
    summary = run(
        "label", "in.csv", "--target", "species", "--feature-weights", "covariance", *flags
    )
    assert summary["model"] == "nondegree"
    assert min(summary["feature_weights"], key=summary["feature_weights"].get) == "b"
    assert run("cluster", "in.csv", "--model", "knn", "-k", 5)["model"] == "knn"
