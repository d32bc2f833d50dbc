"""The estimators' errors beside other libraries', on the same splits.

python benchmarks/learning.py DATA [--parts errors clusters] [--tables iris] [--cache FOLDER]
"""

import argparse
from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from joblib import Memory
from learning_peers import peer_errors
from learning_tasks import SETTINGS, TABLES, load_task
from measuring import print_table
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import graphfit as gf

_LARGE = 2000


def own_answers(task, setting, labelled):
    """The default estimator's answers for the other rows, their sureness, and its own error."""
    if setting == "unseen":
        model, rows = task.estimator().fit(task.X[labelled], task.y[labelled]), task.X[~labelled]
        if task.is_regression:
            return *model.predict(rows, return_std=True), model.estimated_error_**2
        chances = model.predict_proba(rows)
        return model.classes_[chances.argmax(axis=1)], chances.max(axis=1), model.estimated_error_
    # So few labels never weight the columns, so one graph serves every split.
    graph = shared_graph(task) if setting == "2 a class" else "soft"
    model = task.estimator(graph=graph).fit(task.X, task.hide(labelled))
    sureness = model.transduction_std_ if task.is_regression else model.label_distributions_.max(1)
    estimate = model.estimated_error_ ** (2 if task.is_regression else 1)
    return model.transduction_[~labelled], sureness[~labelled], estimate


@cache
def shared_graph(task):
    return gf.fit_graph(task.X, scale="auto", merge=0.1)


def own_errors(task, setting):
    """The mean error, the estimator's own estimate of it, and how well its sureness fits."""
    splits = task.splits(setting)
    answers, sureness, estimates = zip(
        *(own_answers(task, setting, s) for s in splits), strict=True
    )
    error = np.mean([task.error(*pair) for pair in zip(answers, splits, strict=True)])
    misses = np.concatenate(answers) - np.concatenate([task.y[~split] for split in splits])
    if task.is_regression:
        fit = np.mean(np.abs(misses) < 1.96 * np.concatenate(sureness))
    else:
        fit = calibration_error(np.concatenate(sureness), misses == 0)
    return {"graphfit": error, "own estimate": np.mean(estimates), "calibration": fit}


def calibration_error(confidences, hits):
    """The mean gap between confidence and accuracy, over ten bins of equal size."""
    bins = np.array_split(np.argsort(confidences), 10)
    return np.mean([abs(confidences[rows].mean() - hits[rows].mean()) for rows in bins])


def errors(tasks, peers):
    for setting in SETTINGS:
        results = {
            task.name: own_errors(task, setting) | peers(task, setting)
            for task in tasks
            if task.splits(setting)
        }
        columns = list(max(results.values(), key=len, default=()))
        rows = [[name, *(found.get(c, "") for c in columns)] for name, found in results.items()]
        ratios = [
            geometric_mean(r["graphfit"] / r[column] for r in results.values() if column in r)
            for column in columns[3:]
        ]
        print_table([setting, *columns], [*rows, ["graphfit over peer", "", "", "", *ratios]])


def clusters(tasks, _):
    def scores(rows, points, truth):
        count = len(np.unique(truth))
        peer = SpectralClustering(count, affinity="nearest_neighbors", random_state=0)
        own = gf.GraphClustering(count).fit(rows)
        suggested = gf.GraphClustering(graph=own.graph_).fit(rows).n_clusters_
        found = own.labels_, peer.fit_predict(points)
        return [*(adjusted_rand_score(truth, labels) for labels in found), count, suggested]

    rows = [[t.name, *scores(t.X, t.scaled(), t.y)] for t in tasks if not t.is_regression]
    rows.append(["mean", *np.mean([row[1:3] for row in rows], axis=0), "", ""])
    for name, (points, truth) in {
        "two moons": make_moons(1000, noise=0.07, random_state=0),
        "nested circles": make_circles(1000, noise=0.05, factor=0.5, random_state=0),
    }.items():
        rows.append([name, *scores(points, points, truth)])
    print_table(["Rand index", "graphfit", "SpectralClustering", "classes", "suggested"], rows)


def halves(task):
    """Masks that label half of the rows, in complementary pairs."""
    generator = np.random.default_rng(1)
    masks = [
        generator.permutation(len(task.y)) % 2 == 0 for _ in range(1 if len(task.y) > 600 else 3)
    ]
    return masks + [~mask for mask in masks]


def mean_error(task, rows, masks, **settings):
    fits = (task.estimator(**settings).fit(rows, task.hide(mask)) for mask in masks)
    return np.mean(
        [task.error(fit.transduction_[~m], m) for fit, m in zip(fits, masks, strict=True)]
    )


def noise(tasks, _):
    rows = []
    for task in (task for task in tasks if len(task.y) < _LARGE):
        extra = np.random.default_rng(0).standard_normal(task.X.shape)
        tables = task.X, np.column_stack([task.X, extra])
        found = [
            mean_error(task, table, halves(task), feature_weights=rule)
            for table in tables
            for rule in (None, "auto")
        ]
        rows.append([task.name, *found])
    means = [geometric_mean(column) for column in list(zip(*rows, strict=True))[1:]]
    headings = ["Half labelled", "clean, None", "clean, auto", "noisy, None", "noisy, auto"]
    print_table(headings, [*rows, ["geometric mean", *means]])
    print(f"auto removes {(means[2] - means[3]) / (means[2] - means[0]):.0%} of the added error.\n")


def scales(tasks, _):
    kinds = ("auto", "standard", "none")
    rows = [
        [t.name, *(mean_error(t, t.X, halves(t), scale=s, feature_weights=None) for s in kinds)]
        for t in tasks
    ]
    print_table(["Half labelled", *kinds], rows)


def queries(tasks, _):
    """From two labels a class, label five batches as suggested or at random."""
    rows = []
    for task in (task for task in tasks if not task.is_regression and len(task.y) < _LARGE):
        graph, found = shared_graph(task), defaultdict(list)
        generator = np.random.default_rng(0)
        for start in task.splits("2 a class")[:6]:
            for way in ("suggested", "random"):
                labelled = start.copy()
                for _ in range(6):
                    tested = labelled.copy()
                    model = gf.GraphClassifier(graph).fit(task.X, task.hide(labelled))
                    drawn = generator.choice(np.flatnonzero(~labelled), 8, replace=False)
                    labelled[model.rows_to_label(8) if way == "suggested" else drawn] = True
                found[way].append(task.error(model.transduction_[~tested], tested))
        rows.append([task.name, *map(np.mean, found.values())])
    print_table(["40 more labels", "suggested", "random"], rows)


PARTS = {part.__name__: part for part in (errors, clusters, noise, scales, queries)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--cache", type=Path, help="keep the peers' slow results here")
    arguments = parser.parse_args()
    tasks = [load_task(arguments.data, name) for name in arguments.tables]
    peers = Memory(arguments.cache, verbose=0).cache(peer_errors)
    for part in arguments.parts:
        PARTS[part](tasks, peers)


if __name__ == "__main__":
    main()
