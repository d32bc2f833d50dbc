"""Table 1 of Musco's report: harmonic interpolation on each graph, beside the printed values.

python benchmarks/learning_report.py DATA [--tables iris] [--models soft hard]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from learning_tasks import REPORT_TABLES, load_task, print_table

import graphfit as gf

MODELS = {
    "soft": {"model": "soft"},
    "hard": {"model": "hard"},
    **{lift: {"model": "nondegree", "lift": lift} for lift in ("plane", "sphere", "gaussian")},
}
# Seconds on 2009 hardware, error and average degree. The Gaussian columns are garbled in print.
PRINTED = {
    "soft": {
        "pima": (222.0, 27.92, 10.69),
        "sonar": (22.7, 8.40, 13.04),
        "iris": (2.84, 3.53, 6.80),
        "vehicle": (74.65, 22.54, 11.45),
        "ionosphere": (87.13, 5.46, 11.80),
        "glass": (10.77, 26.90, 8.11),
        "heart": (7.38, 18.78, 11.02),
        "abalone": (1582.0, 0.479, 12.7),
        "housing": (23.84, 0.128, 10.14),
        "machine": (5.95, 0.179, 7.92),
    },
    "plane": {
        "pima": (25.6, 27.13, 8.49),
        "sonar": (3.71, 9.95, 13.43),
        "iris": (0.86, 8.27, 5.01),
        "vehicle": (6.60, 31.24, 3.88),
        "ionosphere": (10.41, 4.60, 14.21),
        "glass": (1.04, 32.86, 4.27),
        "heart": (1.15, 20.44, 8.18),
        "abalone": (95.81, 0.743, 7.20),
        "housing": (3.11, 0.195, 5.06),
        "machine": (2.04, 0.162, 5.92),
    },
    "sphere": {
        "pima": (44.4, 27.36, 10.12),
        "sonar": (4.03, 9.40, 13.37),
        "iris": (0.71, 6.27, 5.26),
        "vehicle": (6.73, 31.43, 5.07),
        "ionosphere": (15.78, 5.94, 16.31),
        "glass": (1.08, 33.86, 4.47),
        "heart": (1.68, 19.85, 8.67),
        "abalone": (72.60, 0.586, 7.51),
        "housing": (2.39, 0.147, 5.29),
        "machine": (3.01, 0.150, 5.86),
    },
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
