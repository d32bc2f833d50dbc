"""The estimators' time and memory, beside the time of the graph that they fit.

python benchmarks/learning_speed.py DATA [--cases letter blobs weights]
"""

import argparse
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from learning_tasks import Task, load_task
from measuring import in_fresh_process, peak_gigabytes, print_table, timed
from sklearn.datasets import make_blobs
from tables import SMALL

import graphfit as gf

CASES = {
    "letter": [
        ("letter", "classifier, 10% labelled", 0.1),
        ("letter", "classifier, 90% labelled", 0.9),
    ],
    "blobs": [
        ("blobs", "classifier, 1% labelled", 0.01),
        ("blobs", "clustering", None),
    ],
}


def hidden(task, share):
    return task.hide(np.random.default_rng(0).random(len(task.y)) < share)


def run(data, name, share):
    """The graph's seconds, the estimator's, and the process's peak memory in GB."""
    if name == "blobs":
        task = Task(name, *make_blobs(100_000, 8, centers=10, cluster_std=2.5, random_state=0))
    else:
        task = load_task(data, name)
    estimator = gf.GraphClustering() if share is None else task.estimator()
    y = hidden(task, share or 1)
    estimator.fit(task.X[:2000], task.y[:2000])  # loads the kernels
    graph = timed(gf.fit_graph, task.X, scale="auto", merge=0.1, repeats=2)[1]
    whole = timed(estimator.fit, task.X, y, repeats=2)[1]
    return graph, whole, peak_gigabytes()


def cost_of_weights(data):
    ratios = {"clean": [], "with noise columns": []}
    for task in (load_task(data, name) for name in SMALL):
        noisy = np.column_stack([task.X, np.random.default_rng(0).standard_normal(task.X.shape)])
        for found, rows in zip(ratios.values(), (task.X, noisy), strict=True):
            fits = (task.estimator(feature_weights=rule).fit for rule in ("auto", None))
            auto, plain = (timed(f, rows, hidden(task, 0.5), repeats=3)[1] for f in fits)
            found.append(auto / plain)
    rows = [[name, geometric_mean(found), max(found)] for name, found in ratios.items()]
    print_table(['Time with "auto" weights over None', "geometric mean", "largest"], rows, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--cases", nargs="+", choices=[*CASES, "weights"], default=[*CASES, "weights"]
    )
    arguments = parser.parse_args()
    rows = []
    for name, work, share in (row for c in arguments.cases for row in CASES.get(c, ())):
        graph, whole, peak = in_fresh_process(run, arguments.data, name, share)
        rows.append([name, work, graph, whole, whole / graph, peak])
    print_table(["Table", "Work", "Graph, s", "Whole fit, s", "Ratio", "Peak, GB"], rows, 2)
    if "weights" in arguments.cases:
        cost_of_weights(arguments.data)


if __name__ == "__main__":
    main()
