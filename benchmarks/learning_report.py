"""Table 1 of Musco's report: harmonic interpolation on each graph, beside the printed values.

python benchmarks/learning_report.py DATA [--tables iris] [--models soft hard]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from learning_tasks import REPORT_TABLES, load_task
from measuring import print_table
from tables import PRINTED

import graphfit as gf

MODELS = {
    "soft": {"model": "soft"},
    "hard": {"model": "hard"},
    **{lift: {"model": "nondegree", "lift": lift} for lift in ("plane", "sphere", "gaussian")},
}
N_RUNS = 100


def hold_outs(task):
    """Masks of the labelled rows: random 90%, or for abalone ten rounds of two folds."""
    generator, n_rows = np.random.default_rng(0), len(task.y)
    if task.name != "abalone":
        return [generator.permutation(n_rows) >= round(n_rows / 10) for _ in range(N_RUNS)]
    folds = [generator.permutation(n_rows) < n_rows / 2 for _ in range(10)]
    return folds + [~fold for fold in folds]


def measure(task, settings):
    """Seconds to fit, the mean error, its standard error, and the average degree."""
    points = task.scaled()
    start = time.perf_counter()
    graph = gf.fit_graph(points, **settings)
    seconds = time.perf_counter() - start
    learner = task.estimator(graph=graph, method="harmonic")
    errors = np.array(
        [
            task.error(learner.fit(points, task.hide(mask)).transduction_[~mask], mask)
            for mask in hold_outs(task)
        ]
    ) * (1 if task.is_regression else 100)
    return seconds, errors.mean(), errors.std(ddof=1) / np.sqrt(len(errors)), graph.average_degree


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", default=REPORT_TABLES)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments = parser.parse_args()
    tasks = [load_task(arguments.data, name) for name in arguments.tables]
    for model in arguments.models:
        gf.fit_graph(tasks[0].scaled(), **MODELS[model])  # loads the kernels
        rows = []
        for task in tasks:
            seconds, error, spread, degree = measure(task, MODELS[model])
            printed = [str(value) for value in PRINTED.get(model, {}).get(task.name, [""] * 3)]
            digits = 3 if task.is_regression else 2
            found = f"{seconds:.2f}", f"{error:.{digits}f} ± {spread:.{digits}f}", f"{degree:.2f}"
            rows.append(
                [task.name, *(cell for pair in zip(found, printed, strict=True) for cell in pair)]
            )
        print_table([model, "seconds", "printed", "error", "printed", "degree", "printed"], rows)


if __name__ == "__main__":
    main()
