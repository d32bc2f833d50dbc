"""A default fit's time, beside the time of a proven graph of the same rows.

python benchmarks/learning_speed.py DATA [--cases "letter, 10%"]
"""

import argparse
from pathlib import Path

from learning_tasks import load_task
from measuring import print_table, timed

import graphfit as gf

CASES = (
    *("iris, 2 a class", "vehicle, 10%", "vehicle, 50%", "housing, 50%", "abalone, 50%"),
    *("pendigits, 10%", "letter, 10%", "mnist5k, 10%", "banking77, 3 a class"),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", nargs="+", default=CASES)
    arguments = parser.parse_args()
    warming, rows = load_task(arguments.data, "pendigits", 2500), []
    warming.estimator().fit(warming.X, warming.hide(warming.splits("50%")[0]))  # loads the kernels
    for case in arguments.cases:
        name, setting = case.split(", ")
        task = load_task(arguments.data, name)
        y, repeats = task.hide(task.splits(setting)[0]), 3 if len(task.y) < 1000 else 1
        graph = timed(gf.fit_graph, task.X, scale="auto", merge=0.1, repeats=repeats)[1]
        whole = timed(task.estimator().fit, task.X, y, repeats=repeats)[1]
        rows.append([case, f"{len(y):,}", graph, whole])
    print_table(["Table", "Rows", "Graph alone, s", "Whole fit, s"], rows, 2)


if __name__ == "__main__":
    main()
