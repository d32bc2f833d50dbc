"""The searches for 10 nearest neighbours that a fit is timed beside."""

import faiss
import numpy as np
from measuring import timed
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

_SAMPLED_QUERIES = 1000
# A search whose sample is over this many times slower than the best cannot be the fastest.
_HOPELESS = 3


def _faiss(X, singles, n_queries):
    faiss.knn(singles[:n_queries], singles, 11)


def _tree(X, singles, n_queries):
    cKDTree(X).query(X[:n_queries], 11, workers=-1)


def _brute(X, singles, n_queries):
    NearestNeighbors(n_neighbors=11, algorithm="brute").fit(singles).kneighbors(singles[:n_queries])


EXACT = {"faiss": _faiss, "cKDTree": _tree, "scikit-learn": _brute}


def contenders(X):
    """The exact searches that could be the fastest on X, each as a call."""
    singles, guesses = X.astype(np.float32), {}
    for name, search in EXACT.items():
        setup = timed(search, X, singles, 1, repeats=2)[1]
        queries = timed(search, X, singles, _SAMPLED_QUERIES)[1] - setup
        guesses[name] = setup + max(queries, 0) * len(X) / _SAMPLED_QUERIES
    return {
        name: lambda search=search: search(X, singles, len(X))
        for name, search in EXACT.items()
        if guesses[name] <= max(_HOPELESS * min(guesses.values()), 0.5)
    }


def pynndescent_seconds(X):
    """The time of an approximate search, after its kernels are compiled."""
    from pynndescent import NNDescent

    singles = X.astype(np.float32)
    NNDescent(singles[:2000], n_neighbors=11, n_jobs=-1)
    return timed(NNDescent, singles, n_neighbors=11, n_jobs=-1, repeats=2)[1]
