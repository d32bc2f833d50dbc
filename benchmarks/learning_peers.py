"""Other libraries' learners. Each takes a task and returns a function of the labelled mask."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neighbors import NearestNeighbors


def linear(task):
    """Logistic or ridge regression. Unit vectors are so short that they need a weak penalty."""
    points, strength = task.scaled(), 100 if task.group == "text" else 1
    model = (
        RidgeCV(np.logspace(-2, 3, 11)) if task.is_regression else LogisticRegression(C=strength)
    )

    def answer(labelled):
        with warnings.catch_warnings(action="ignore"):
            return model.fit(points[labelled], task.y[labelled]).predict(points[~labelled])

    return answer


def catboost(task):
    """CatBoost with its defaults, told which columns are categories."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    frame = pd.DataFrame(task.X).rename(columns=str)
    categories = list(frame.select_dtypes(exclude="number"))
    frame = frame.fillna(dict.fromkeys(categories, "missing"))
    kind = CatBoostRegressor if task.is_regression else CatBoostClassifier

    def answer(labelled):
        model = kind(cat_features=categories, verbose=0, thread_count=1, allow_writing_files=False)
        return model.fit(frame[labelled], task.y[labelled]).predict(frame[~labelled]).ravel()

    return answer


def laplace(task):
    """graphlearning's Laplace learning, on its Gaussian 10-NN graph."""
    import graphlearning

    return _on_graph(task, graphlearning.ssl.laplace(_graph(task)))


def poisson(task):
    """graphlearning's Poisson learning, by the solver that copes with a graph in pieces."""
    import graphlearning

    return _on_graph(task, graphlearning.ssl.poisson(_graph(task), solver="gradient_descent"))


@cache
def _graph(task):
    import graphlearning

    # Exact neighbours, where graphlearning would search approximately.
    points = task.scaled()
    distances, neighbours = NearestNeighbors().fit(points).kneighbors(points, 11)
    return graphlearning.weightmatrix.knn(
        points, 10, knn_data=(neighbours, np.maximum(distances, 1e-12))
    )


def _on_graph(task, model):
    def answer(labelled):
        classes, codes = np.unique(task.y[labelled], return_inverse=True)
        with warnings.catch_warnings(action="ignore"):
            return classes[model.fit_predict(np.flatnonzero(labelled), codes)[~labelled]]

    return answer


PEERS = {peer.__name__: peer for peer in (linear, catboost, laplace, poisson)}


def applies(peer, task, setting):
    """Whether a peer is run. CatBoost takes many minutes on hundreds of columns."""
    if peer == "catboost":
        return setting.endswith("%") and task.X.shape[1] < 100
    return peer == "linear" or not task.is_regression
