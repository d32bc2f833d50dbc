import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import cross_val_score
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

import graphfit as gf

ESTIMATORS = [gf.GraphClassifier, gf.GraphRegressor, gf.GraphClustering, gf.GraphEmbedding]
X, Y = load_iris(return_X_y=True)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_scikit_learn_checks(estimator):
    # A copy of a row would test the row's label, where a weight does not.
    reason = "A weight is not a number of copies."
    unmet = {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }
    check_estimator(estimator(), on_skip=None, expected_failed_checks=unmet)
    assert get_tags(estimator(graph="precomputed")).input_tags.pairwise
    assert "{" + "graph_" not in estimator.__doc__


@pytest.mark.parametrize(
    "settings",
    [
        {"graph": "hard", "graph_params": {"tol": 1e-3}},
        {"graph": "nondegree", "lift": "plane"},
        {"graph": "nondegree", "lift": "gaussian", "sigma": 1.0},
        {"graph": "knn", "n_neighbors": 5, "sigma": 1.0},
        {"graph": "epsilon", "radius": 0.6},
        {"metric": "cosine", "scale": "none"},
    ],
)
def test_every_graph_model_learns(settings):
    model = gf.GraphClassifier(**settings).fit(X[::2], Y[::2])
    assert model.graph_.model == settings.get("graph", "soft")
    assert model.score(X[1::2], Y[1::2]) > 0.88


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"graph_params": {"alpha": 0.2}}, "cannot hold 'alpha'"),
        ({"graph_params": {"model": "hard"}}, "cannot hold 'model'"),
        ({"graph_params": {"k": 3}, "graph": "knn"}, "cannot hold 'k'"),
        ({"graph": "hard", "alpha": 0.2}, "does not apply to the hard graph"),
    ],
)
def test_settings_that_clash_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        gf.GraphClassifier(**settings).fit(X, Y)


def test_a_precomputed_graph_is_cross_validated_by_rows_and_columns():
    affinity = gf.knn_graph(X, 15).affinity
    assert cross_val_score(gf.GraphClassifier("precomputed"), affinity, Y, cv=3).mean() > 0.9


def test_a_networkx_graph_is_an_adjacency():
    club = nx.karate_club_graph()
    sides = np.array([club.nodes[member]["club"] for member in club])
    model = gf.GraphClassifier("precomputed").fit(club, [sides[0], *[None] * 32, sides[33]])
    assert np.mean(model.predict(club) == sides) > 0.9


@pytest.mark.parametrize("library", [pd, pl])
def test_a_mixed_and_incomplete_frame_is_prepared(library):
    columns = {
        "id": list(range(150)),
        "petal": [None if row % 25 == 0 else value for row, value in enumerate(X[:, 3].tolist())],
        "size": np.where(X[:, 2] > 4.8, "long", "short").tolist(),
    }
    with pytest.warns(UserWarning, match=r"'id' was left out.*numeric=\['id'\]"):
        model = gf.GraphClassifier().fit(library.DataFrame(columns), Y)
    assert model.feature_names_in_.tolist() == ["id", "petal", "size"]
    assert model.graph_.columns == ("petal", "size=short")
    new = library.DataFrame({"id": [0, 1], "petal": [0.15, None], "size": ["tiny", "long"]})
    assert pickle.loads(pickle.dumps(model)).predict(new)[0] == 0


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_columns_are_kept_or_dropped_as_asked_and_later_matched_by_name(estimator):
    frame = pd.DataFrame({"pipe ID": np.arange(150), "a": X[:, 0], "b": X[:, 2], "grade": Y + 1})
    model = estimator(numeric=["pipe ID"], ignore=["a"], categorical=["grade"]).fit(frame, Y)
    assert model.graph_.columns == ("pipe ID", "b", "grade=1", "grade=2", "grade=3")
    answer = getattr(model, "predict", None) or model.transform
    later = frame.assign(b=frame.b + 0.01, note="new")[["note", "grade", "b", "pipe ID"]]
    np.testing.assert_array_equal(answer(later), answer(frame.assign(b=later.b)))


@pytest.mark.parametrize("kind", ["plain", "squared", "cosine", "neighbours"])
def test_distances_are_refused_and_their_conversion_is_not(kind):
    rows = np.random.default_rng(0).standard_normal((150, 4)) + 2 * np.eye(4)[Y]
    distances = pairwise_distances(rows, metric="cosine" if kind == "cosine" else "euclidean")
    distances = (distances + distances.T) ** (2 if kind == "squared" else 1)
    if kind == "neighbours":
        distances *= gf.knn_graph(rows, 10).adjacency.toarray()
    with pytest.raises(ValueError, match="holds distances"):
        gf.GraphClassifier("precomputed").fit(distances, Y)
    for width in (1, 30):  # similarities in a narrow range obey the triangle inequality too
        scaled = distances / np.median(distances[distances > 0]) / width
        model = gf.GraphClassifier("precomputed").fit(np.exp(-(scaled**2)) * (distances > 0), Y)
        assert model.n_tested_ == 150


def test_nan_in_an_array_is_located():
    rows = X.copy()
    rows[7, 2] = np.nan
    with pytest.raises(ValueError, match=r"NaN at row 7.*column 2"):
        gf.GraphClustering().fit(rows)


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e7)])
def test_units_do_not_matter(factor, shift):
    rows = np.random.default_rng(0).standard_normal((150, 20))

    def predict(rows):
        model = gf.GraphRegressor(scale="none").fit(rows[:100], np.arange(100.0) % 7)
        return model.predict(rows[100:])

    np.testing.assert_allclose(predict(rows * factor + shift), predict(rows), atol=0.02)
