"""The estimators' errors beside other learners', on the same splits.

python benchmarks/learning.py DATA RESULTS [--run graphfit knn catboost] [--tables iris]

Each learner's results are kept in RESULTS/LEARNER.json, and only missing ones are computed. To
record another version of graphfit, run this script under it with `--run baseline`.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from learning_peers import PEERS, applies
from learning_tasks import TABLES, load_task

OWN = {"graphfit": {}, "baseline": {}, "knn": {"graph": "knn"}}


def own_results(task, labelled, settings):
    """The error, the estimator's own estimate of it, and the processor's seconds."""
    start = time.process_time()
    model = task.estimator(n_jobs=1, **settings).fit(task.X, task.hide(labelled))
    estimate = model.estimated_error_
    return {
        "seconds": time.process_time() - start,
        "error": task.error(model.transduction_[~labelled], labelled),
        "estimate": estimate**2 / task.y.var() if task.is_regression else estimate,
        "labels": labelled.sum(),
    }


def measure(learner, task, setting):
    """A learner's mean results over the splits of one setting."""
    splits = task.splits(setting)
    if learner in PEERS:
        answer = PEERS[learner](task)
        found = [{"error": task.error(answer(labelled), labelled)} for labelled in splits]
    else:
        found = [own_results(task, labelled, OWN[learner]) for labelled in splits]
    return {key: float(f"{np.mean([split[key] for split in found]):.5g}") for key in found[0]}


def run(learner, tasks, file):
    results = json.loads(file.read_text()) if file.exists() else {}
    if learner not in PEERS:  # loads the kernels
        rows = np.random.default_rng(0).random((1500, 3))
        tasks[0].estimator().fit(rows, rows[:, 0].round())
    for task in tasks:
        for setting in task.settings:
            key = f"{task.name}, {setting}"
            if key not in results and (learner not in PEERS or applies(learner, task, setting)):
                results[key] = measure(learner, task, setting)
                file.write_text(json.dumps(results).replace("}, ", "},\n ") + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--run", nargs="*", choices=[*OWN, *PEERS], default=["graphfit"])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--max-rows", type=int, default=5000)
    arguments = parser.parse_args()
    arguments.results.mkdir(exist_ok=True)
    tasks = [load_task(arguments.data, name, arguments.max_rows) for name in arguments.tables]
    for learner in arguments.run:
        run(learner, tasks, arguments.results / f"{learner}.json")


if __name__ == "__main__":
    main()
