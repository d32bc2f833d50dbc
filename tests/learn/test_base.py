import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import graphfit as gf

ESTIMATORS = [gf.GraphClassifier, gf.GraphRegressor, gf.GraphClustering, gf.GraphEmbedding]
X, Y = load_iris(return_X_y=True)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_scikit_learn_checks(estimator):
    check_estimator(estimator(), on_skip=None)
    check_dataframe_column_names_consistency(estimator.__name__, estimator())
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
    model = gf.GraphClassifier().fit(library.DataFrame(columns), Y)
    assert model.feature_names_in_.tolist() == ["id", "petal", "size"]
    assert model.graph_.columns == ("petal", "size=short")
    new = library.DataFrame({"id": [0, 1], "petal": [0.15, None], "size": ["tiny", "long"]})
    assert pickle.loads(pickle.dumps(model)).predict(new)[0] == 0


def test_nan_in_an_array_is_located():
    rows = X.copy()
    rows[7, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 2"):
        gf.GraphClustering().fit(rows)


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e7)])
def test_units_do_not_matter(factor, shift):
    rows = np.random.default_rng(0).standard_normal((150, 20))

    def predict(rows):
        model = gf.GraphRegressor(scale="none").fit(rows[:100], np.arange(100.0) % 7)
        return model.predict(rows[100:])

    np.testing.assert_allclose(predict(rows * factor + shift), predict(rows), atol=0.02)
