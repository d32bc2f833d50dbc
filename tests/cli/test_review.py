"""The loop of labelling, reviewing and running again, and the command fill."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from typer.testing import CliRunner

import graphfit as gf
from graphfit.cli.app import app
from graphfit.learn.reviewing.columns import holds_classes

N_ROWS, N_LABELS = 240, 80
FAST = ["--model", "knn", "--feature-weights", "none"]
READERS = {".csv": pd.read_csv, ".xlsx": pd.read_excel, ".parquet": pd.read_parquet}


def text_of(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def run(*arguments):
    return json.loads(text_of(*arguments, "--json"))


def label(file, output, *flags, target="kind"):
    return run("label", file, "--target", target, "-o", output, *FAST, *flags)


def cells_of(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, groups = make_blobs(N_ROWS, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
    frame = pd.DataFrame(X.round(3), columns=["x", "y"])
    frame["kind"] = np.array(["ash", "birch", "cedar"])[groups]
    hide(frame, "kind").to_csv("in.csv", index=False)
    return frame


def hide(frame, column):
    return frame.assign(**{column: frame[column].where(frame.index < N_LABELS)})


@pytest.mark.usefixtures("truth")
def test_a_run_on_its_own_output_changes_nothing():
    flags = ["--precision", 0.9, "--ask", 7]
    first, second = label("in.csv", "one.csv", *flags), label("one.csv", "two.csv", *flags)
    assert Path("one.csv").read_bytes() == Path("two.csv").read_bytes()
    assert (second["labelled"], second["features"], second["added"]) == (N_LABELS, 2, [])
    assert second["estimated_error"] == first["estimated_error"]
    assert second["asked_and_unanswered"] == 7


def test_corrected_and_confirmed_cells_become_labels_in_any_order_of_rows(truth):
    label("in.csv", "one.csv", "--precision", 0.9, "--ask", 3)
    table = cells_of("one.csv")
    table.loc[[100, 101], "kind"] = "yew"
    table.loc[[110, 111, 112], "kind_filled"] = ["", "FALSE", "0"]
    table.loc[[0, 120], "kind"] = ""
    table.loc[N_ROWS] = ["0", "6", *[""] * (table.shape[1] - 2)]
    table[::-1].to_csv("one.csv", index=False)
    summary = label("one.csv", "two.csv")
    after = cells_of("two.csv")[::-1].reset_index(drop=True)
    assert (summary["labelled"], summary["corrected"]) == (N_LABELS + 4, 2)
    assert list(after) == list(table)
    labels = [*range(1, N_LABELS), 100, 101, 110, 111, 112]
    assert after.index[after.kind_filled != "True"].tolist() == labels
    assert after.kind[labels].equals(table.kind[labels])
    assert after.kind[[0, 120, N_ROWS]].tolist() == [*truth.kind[[0, 120]], "cedar"]
    assert (after[["kind_ask", "kind_accepted"]] == "").all(axis=None)
    assert label("two.csv", "three.csv")["labelled"] == N_LABELS + 4


def as_codes(frame):
    return frame.kind.map({"ash": "07", "birch": "-1", "cedar": "12"})


@pytest.mark.parametrize(
    ("values", "first", "second"),
    [
        (as_codes, ".csv", ".xlsx"),
        (lambda f: f.kind == "ash", ".parquet", ".csv"),
        (lambda f: (f.x + 9).map("{:.1f}%".format), ".csv", ".xlsx"),
        (lambda f: (900 * f.x + 7000).map("${:,.0f}".format), ".csv", ".parquet"),
        (lambda f: (100 * f.x).round().astype("Int64"), ".parquet", ".csv"),
        (lambda f: f.x.astype(np.float32) / 7, ".parquet", ".parquet"),
        (lambda f: f.x / 7, ".xlsx", ".csv"),
        (lambda f: pd.to_datetime((30 * f.x).round() + 19_000, unit="D"), ".xlsx", ".csv"),
        (lambda f: pd.to_datetime(30 * f.x, unit="D").dt.strftime("%d/%m/%Y"), ".csv", ".csv"),
    ],
)
def test_answers_are_known_again_in_every_form_and_format(truth, values, first, second):
    frame = hide(truth.assign(kind=values(truth)), "kind").infer_objects()
    writer = {".csv": frame.to_csv, ".xlsx": frame.to_excel, ".parquet": frame.to_parquet}[first]
    writer("in" + first, index=False)
    files = ["in" + first, "one" + first, "two" + second, "three" + second]
    summaries = [label(file, output) for file, output in pairwise(files)]
    assert [(s["labelled"], s["corrected"]) for s in summaries] == [(N_LABELS, 0)] * 3
    before, after = (READERS[first](file).kind for file in files[:2])
    assert after.notna().all()
    assert after[:N_LABELS].tolist() == before[:N_LABELS].tolist()


@pytest.mark.usefixtures("truth")
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="kind_suggested"), "cannot be told from a correction"),
        (lambda t: t.rename(columns=lambda n: n.replace("kind_", "tree_")), "its old name"),
        (lambda t: t.replace({"kind_filled": {"True": "ok"}}), "'ok' in row 82"),
    ],
)
def test_marks_that_cannot_be_read_are_refused(change, message):
    label("in.csv", "one.csv")
    change(cells_of("one.csv")).to_csv("one.csv", index=False)
    with pytest.raises(ValueError, match=message):
        label("one.csv", "two.csv")


@pytest.mark.usefixtures("truth")
def test_a_tidied_header_and_a_renamed_class_make_no_new_labels():
    label("in.csv", "one.csv")
    table = cells_of("one.csv").replace({"kind": {"ash": "rowan"}})
    table.rename(columns=lambda name: name.replace("_", " ").title()).to_csv("one.csv", index=False)
    summary = label("one.csv", "two.csv")
    assert (summary["labelled"], summary["features"], summary["added"]) == (N_LABELS, 2, [])
    assert cells_of("two.csv").Kind.equals(table.kind)


def test_a_users_column_with_one_of_our_names_is_kept(truth):
    hide(truth, "kind").assign(kind_confidence=0.5).to_csv("in.csv", index=False)
    assert "kind_filled_2" in label("in.csv", "one.csv")["added"]
    assert label("one.csv", "two.csv")["labelled"] == N_LABELS
    assert (pd.read_csv("two.csv").kind_confidence == 0.5).all()


def test_accepted_and_asked_rows_and_a_slip_are_marked(truth):
    given = hide(truth, "kind")
    slip = int((given.x - given.y)[:N_LABELS].idxmax())
    given.loc[slip, "kind"] = "cedar"
    given.to_csv("in.csv", index=False)
    summary = label("in.csv", "out.csv", "--precision", 0.9, "--ask", 6)
    out = pd.read_csv("out.csv")
    assert 100 < summary["accepted"] == out.kind_accepted.sum()
    assert (out.kind == truth.kind)[out.kind_accepted].mean() > 0.9
    assert out.kind_filled[out.kind_accepted | out.kind_ask.notna()].all()
    assert (out.kind_ask.dropna().sort_values().index + 2).tolist() == summary["label_next"]
    assert (out.kind_doubt.idxmax(), out.kind[slip]) == (slip, "cedar")
    worst = {"row": slip + 2, "label": "cedar", "suggested": "birch", "doubt": out.kind_doubt[slip]}
    assert summary["doubtful_labels"][0] == worst
    assert not out.kind_doubt[N_LABELS:].any()

    lines = text_of("label", "in.csv", "--target", "kind", "--precision", 0.99).splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["filled", "estimated", "accepted"]
    assert "too few labels" in lines[2]
    assert ["gap" in line for line in lines].count(True) == 1


def test_each_repeated_target_is_filled_and_numbers_get_intervals(truth):
    truth["size"] = 3 * truth.x + np.random.default_rng(0).normal(size=N_ROWS)
    hide(hide(truth, "kind"), "size").to_csv("in.csv", index=False)
    summary = label("in.csv", "out.csv", "--target", "size", "--coverage", 0.8)
    assert [t["task"] for t in summary["targets"]] == ["classification", "regression"]
    out, truth = pd.read_csv("out.csv")[N_LABELS:], truth[N_LABELS:]
    assert (out.kind == truth.kind).mean() > 0.95
    assert 0.65 < truth["size"].between(out.size_low, out.size_high).mean() < 0.95
    assert "160 missing cells" in label("out.csv", "again.csv")["columns"]["size"]


@pytest.mark.usefixtures("truth")
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "kind", "--precision", 95], "such as 0.95"),
        (["--target", "x", "--precision", 0.9], "for classes"),
        (["--target", "kind", "--coverage", 0.9], "for numbers"),
        (["--target", "kind", "--task", "regression"], "holds text"),
        (["--target", "kind", "--target", "x", "--save-model", "m.npz"], "one column"),
    ],
)
def test_an_option_with_no_meaning_is_refused(flags, message):
    with pytest.raises(ValueError, match=message):
        run("label", "in.csv", *flags)


def test_predict_keeps_corrections_and_serves_a_model_from_python(truth):
    gf.GraphClassifier("knn").fit(truth[["x", "y"]], truth.kind).save("m.npz", target="kind")
    run("predict", "in.csv", "--model", "m.npz", "-o", "one.csv")
    table = cells_of("one.csv")
    table.loc[100, "kind"] = "yew"
    table.to_csv("one.csv", index=False)
    run("predict", "one.csv", "--model", "m.npz", "-o", "two.csv")
    assert cells_of("two.csv").kind.equals(table.kind)
    assert label("two.csv", "three.csv")["labelled"] == N_LABELS + 1


def test_predict_takes_the_columns_of_an_array_by_position(truth):
    gf.GraphRegressor("knn").fit(truth[["x", "y"]].to_numpy(), truth.x.to_numpy()).save("m.npz")
    truth[["x", "y"]].to_csv("new.csv", index=False)
    run("predict", "new.csv", "--model", "m.npz", "--coverage", 0.8, "-o", "out.csv")
    assert pd.read_csv("out.csv").eval("target_low < x + 0.1 and x - 0.1 < target_high").all()
    truth[["x"]].to_csv("new.csv", index=False)
    with pytest.raises(ValueError, match="array of 2 columns"):
        run("predict", "new.csv", "--model", "m.npz")


def test_a_column_of_text_alone_is_enough(truth):
    words = {"ash": "refund the payment", "birch": "reset my password", "cedar": "track a parcel"}
    truth["text"] = [f"please {words[kind]} for order {n}" for n, kind in enumerate(truth.kind)]
    hide(truth, "kind")[["text", "kind"]].to_csv("in.csv", index=False)
    label("in.csv", "out.csv", "--text-model", "tfidf", "--save-model", "m.npz")
    assert pd.read_csv("out.csv").kind.equals(truth.kind)
    Path("new.csv").write_text("text\nI want a refund of my payment\ntrack my parcel for me\n")
    run("predict", "new.csv", "--model", "m.npz", "-o", "out.csv")
    assert pd.read_csv("out.csv").kind.tolist() == ["ash", "cedar"]


def test_sorted_rows_are_never_matched_with_the_vectors_of_others(truth):
    np.save("vectors.npy", truth[["x", "y"]])
    hide(truth, "kind")[["kind"]].assign(id=truth.index).to_csv("in.csv", index=False)
    assert label("in.csv", "one.csv", "--vectors", "vectors.npy")["features"] == 2
    assert label("one.csv", "two.csv", "--vectors", "vectors.npy")["features"] == 2
    assert (cells_of("two.csv").kind == truth.kind).mean() > 0.95
    cells_of("two.csv").sort_values("kind_confidence").to_csv("two.csv", index=False)
    with pytest.raises(ValueError, match="have been sorted"):
        label("two.csv", "three.csv", "--vectors", "vectors.npy")


def test_amounts_and_ages_are_regressed_even_where_nothing_predicts_them():
    generator = np.random.default_rng(0)
    noise = generator.random((900, 2))
    assert not holds_classes(pd.Series(500 * generator.geometric(0.05, 900)), noise)[0]
    assert not holds_classes(pd.Series(generator.integers(18, 80, 900)), noise)[0]
    assert holds_classes(pd.Series(generator.choice(range(10_003, 99_000, 2917), 900)), noise)[0]


def test_fill_writes_each_gap_in_its_columns_form_and_nothing_else(truth):
    truth["price"] = (100 * truth.x + 1000).map("${:,.0f}".format)
    truth["name"] = [f"N-{number}" for number in range(N_ROWS)]
    is_gap = np.random.default_rng(0).random(truth.shape) < 0.08
    truth.mask(is_gap).to_csv("in.csv", index=False)
    summary = run("fill", "in.csv", "-o", "out.csv")
    before, after = cells_of("in.csv"), cells_of("out.csv")
    assert summary["filled"] == dict(zip(truth, is_gap.sum(axis=0)[:4].tolist(), strict=False))
    assert summary["not_filled"] == {"name": is_gap[:, 4].sum()}
    assert ((after[list(truth)] != before).to_numpy() == is_gap & (truth.columns != "name")).all()
    assert after.price.str.fullmatch(r"\$[\d,]+").all()
    assert (after.kind == truth.kind)[is_gap[:, 2]].mean() > 0.85
    assert (after.graphfit_filled.str.contains("kind") == is_gap[:, 2]).all()

    assert "nothing" in text_of("fill", "out.csv", "-o", "again.csv")
    assert Path("again.csv").read_bytes() == Path("out.csv").read_bytes()
    with pytest.raises(ValueError, match="must not be taken for labels"):
        label("out.csv", "labelled.csv")
