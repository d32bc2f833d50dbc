"""The errors of other libraries' learners on the benchmark's splits."""

import warnings
from collections.abc import Callable
from functools import partial

import graphlearning
import numpy as np
from learning_tasks import Task
from scipy import sparse
from scipy.sparse.linalg import cg
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC, SVR

NEIGHBOUR_COUNTS = (3, 5, 10, 20, 40)
SPREADING_ALPHAS = (0.2, 0.8, 0.99)
SVM_COSTS = (0.1, 1, 10, 100)
SVM_GAMMAS = (0.03, 0.1, 0.3, 1, 3)  # over the total variance of the columns
SVM_TUNING_ROWS = 2000


def peer_errors(task: Task, setting: str) -> dict[str, float]:
    """Each peer's mean error over the splits of one setting."""
    points, splits = task.scaled(), task.splits(setting)

    def mean_error(learner: Callable[[np.ndarray], np.ndarray]) -> float:
        return float(np.mean([task.error(learner(labelled), labelled) for labelled in splits]))

    def supervised(model: object, labelled: np.ndarray) -> np.ndarray:
        return model.fit(points[labelled], task.y[labelled]).predict(points[~labelled])

    if setting == "unseen":
        nearest = KNeighborsRegressor if task.is_regression else KNeighborsClassifier
        return {"5-NN": mean_error(partial(supervised, nearest(5, weights="distance")))}

    # Exact neighbours, where graphlearning would search approximately.
    search = NearestNeighbors().fit(points)
    distances, neighbours = search.kneighbors(points, max(NEIGHBOUR_COUNTS) + 1)
    knn_data = (neighbours, np.maximum(distances, 1e-12))
    graphs = {
        k: graphlearning.weightmatrix.knn(points, k, knn_data=knn_data) for k in NEIGHBOUR_COUNTS
    }
    on_graph = _poisson if setting == "2 a class" else _harmonic
    by_count = {k: mean_error(partial(on_graph, task, graph)) for k, graph in graphs.items()}
    forest = RandomForestRegressor if task.is_regression else RandomForestClassifier
    errors = {
        "harmonic": mean_error(partial(_harmonic, task, graphs[10])),
        "best k": min(by_count.values()),
        "SVM": mean_error(lambda mask: supervised(_tuned_svm(task, points, mask), mask)),
        "forest": mean_error(partial(supervised, forest(random_state=0))),
    }
    if not task.is_regression:
        errors["Poisson"] = mean_error(partial(_poisson, task, graphs[10]))
        links = search.kneighbors_graph(points, 10)
        errors["spreading"] = min(
            mean_error(partial(_spreading, task, links, alpha)) for alpha in SPREADING_ALPHAS
        )
    return errors


def _harmonic(task: Task, graph: sparse.csr_matrix, labelled: np.ndarray) -> np.ndarray:
    if not task.is_regression:
        return _with_graphlearning(graphlearning.ssl.laplace(graph), task, labelled)
    laplacian = graphlearning.graph(graph).laplacian()[~labelled]
    mean = task.y[labelled].mean()
    pull = -laplacian[:, labelled] @ (task.y[labelled] - mean)
    return mean + cg(laplacian[:, ~labelled], pull, rtol=1e-8)[0]


def _poisson(task: Task, graph: sparse.csr_matrix, labelled: np.ndarray) -> np.ndarray:
    # The solver of the method's paper, which also copes with a graph in several pieces.
    model = graphlearning.ssl.poisson(graph, solver="gradient_descent")
    return _with_graphlearning(model, task, labelled)


def _with_graphlearning(model: object, task: Task, labelled: np.ndarray) -> np.ndarray:
    classes, codes = np.unique(task.y[labelled], return_inverse=True)
    with warnings.catch_warnings(action="ignore"):
        return classes[model.fit_predict(np.flatnonzero(labelled), codes)[~labelled]]


def _spreading(
    task: Task, links: sparse.csr_matrix, alpha: float, labelled: np.ndarray
) -> np.ndarray:
    """`LabelSpreading(kernel="knn", n_neighbors=10)`, with the search done once."""
    model = LabelSpreading(kernel=lambda *_: links.copy(), alpha=alpha, max_iter=1000)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(task.X[:, :1], task.hide(labelled)).transduction_[~labelled]


def _tuned_svm(task: Task, points: np.ndarray, labelled: np.ndarray) -> SVC | SVR:
    """The RBF machine with the least 5-fold error on the labelled rows, or a sample of them."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labelled))[:SVM_TUNING_ROWS]
    squared, y = euclidean_distances(points[rows], squared=True), task.y[rows]
    machine = SVR if task.is_regression else SVC
    unit = 1 / points.var(axis=0).sum()
    losses = {}
    # Ties go to the first entry, so start from the library's defaults.
    for gamma in sorted(SVM_GAMMAS, key=lambda value: abs(np.log(value))):
        kernel = np.exp(-gamma * unit * squared)
        for train, test in KFold(min(5, len(rows))).split(rows):
            inner, outer = kernel[np.ix_(train, train)], kernel[np.ix_(test, train)]
            for cost in sorted(SVM_COSTS, key=lambda value: (value < 1, value)):
                guess = machine(kernel="precomputed", C=cost).fit(inner, y[train]).predict(outer)
                loss = (guess - y[test]) ** 2 if task.is_regression else guess != y[test]
                losses[gamma, cost] = losses.get((gamma, cost), 0) + loss.sum()
    gamma, cost = min(losses, key=losses.get)
    return machine(C=cost, gamma=gamma * unit)
