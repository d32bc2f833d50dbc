"""The estimators' errors beside other learners', on the same splits.

python benchmarks/learning.py DATA RESULTS [--run graphfit knn catboost] [--tables iris]

Each learner's results are kept in RESULTS/LEARNER.json, and only missing ones are computed. To
record another version of graphfit, run this script under it with `--run baseline`.
"""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from learning_peers import PEERS, applies
from learning_tasks import GROUPS, SET_ASIDE, TABLES, load_task
from measuring import print_table

OWN = {"graphfit": {}, "baseline": {}, "knn": {"graph": "knn"}}
RIVALS = ("baseline", "knn", "catboost", "linear", "graphlearning")


def own_results(task, labelled, settings):
    """The error, the estimator's own estimate of it, and the number of labels."""
    model = task.estimator(n_jobs=1, **settings).fit(task.X, task.hide(labelled))
    estimate = model.estimated_error_
    return {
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
    for task in tasks:
        for setting in task.settings:
            key = f"{task.name}, {setting}"
            if key not in results and (learner not in PEERS or applies(learner, task, setting)):
                results[key] = measure(learner, task, setting)
                file.write_text(json.dumps(results).replace("}, ", "},\n ") + "\n")


def read(folder):
    """Each learner's results. "graphlearning" is the better of its two methods, in hindsight."""
    results = {file.stem: json.loads(file.read_text()) for file in folder.glob("*.json")}
    methods = [results.get(name, {}) for name in ("laplace", "poisson")]
    results["graphlearning"] = {
        key: min((m[key] for m in methods if key in m), key=lambda found: found["error"])
        for key in methods[0]
    }
    return results


def report(results):
    own = results["graphfit"]

    def over(rival, keys, measure="error"):
        theirs = results.get(rival, {})
        ratios = [own[key][measure] / theirs[key][measure] for key in keys if key in theirs]
        return geometric_mean(ratios) if ratios else ""

    def keys_of(tables, setting=""):
        return [k for t in tables for k in own if k.startswith(f"{t}, ") and k.endswith(setting)]

    for title, tables in (("Set aside", SET_ASIDE), ("All tables", TABLES)):
        rows = []
        for group, names in GROUPS.items():
            keys = keys_of([name for name in names if name in tables])
            for setting in dict.fromkeys(key.split(", ")[1] for key in keys):
                some = [key for key in keys if key.endswith(f", {setting}")]
                rows.append([f"{group}, {setting}", len(some), *(over(r, some) for r in RIVALS)])
        rows.append(["all", "", *(over(rival, keys_of(tables)) for rival in RIVALS)])
        print_table([title, "tables", *RIVALS], rows, 2)
    rows = [
        [
            key + " (set aside)" * (key.split(",")[0] in SET_ASIDE),
            *(f"{own[key][measure]:.4f}" for measure in ("error", "estimate")),
            *(over(rival, [key]) for rival in RIVALS),
        ]
        for key in keys_of(TABLES)
    ]
    print_table(["Table", "error", "estimate", *RIVALS], rows, 2)
    ratios = np.array([r["estimate"] / r["error"] for r in own.values() if r["labels"] >= 100])
    print(
        f"With 100 labels or more, the estimate is off by {np.abs(ratios - 1).mean():.0%} of the "
        f"error on average, and is {geometric_mean(ratios):.2f} times the error."
    )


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
    report(read(arguments.results))


if __name__ == "__main__":
    main()
