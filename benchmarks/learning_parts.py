"""What each part of the default learner gains, on the tables that were not set aside.

python benchmarks/learning_parts.py DATA [--parts ablation noise trees intervals]
"""

import argparse
import time
from contextlib import nullcontext
from pathlib import Path
from statistics import geometric_mean
from unittest.mock import patch

import numpy as np
from learning_tasks import GROUPS, SET_ASIDE, TABLES, load_task
from measuring import print_table
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from graphfit.kernels.workers import Workers
from graphfit.learn import ensemble
from graphfit.learn.labels import N_FOLDS, Labels
from graphfit.learn.methods import gaussian_process
from graphfit.learn.methods.trees import fit_trees
from graphfit.learn.metrics import learned

WIDE = ("mnist5k", "ames", "banking77")
USED = [name for name in TABLES if name not in SET_ASIDE]
FEW, MANY = ("2 a class",), ("10%", "50%")


def without_part(name):
    return patch.object(ensemble, "PARTS", [part for part in ensemble.PARTS if part != name])


def without_metric(word):
    return patch.object(learned, "METRICS", [m for m in learned.METRICS if word not in m])


# How to turn each part off, and the settings in which it takes part.
SWITCHES = {
    "the learned metric": (
        patch.object(ensemble.Ensemble, "_learn_metric", lambda e, _: e._learner.plain),
        FEW + MANY,
    ),
    "the relevance metric": (without_metric("relevance"), MANY),
    "the discriminant metric": (without_metric("discriminant"), MANY),
    **{name: (without_part(name), MANY) for name in ensemble.PARTS},
    "balanced scores": (patch.object(gaussian_process, "_FEW_LABELS_ODDS", -1e9), FEW),
}


def mean_error(task, setting, rows=None, **settings):
    masks = task.splits(setting)[: {"2 a class": 4, "10%": 2, "50%": 1}[setting]]
    rows = task.X if rows is None else rows
    fits = [task.estimator(n_jobs=1, **settings).fit(rows, task.hide(mask)) for mask in masks]
    errors = [task.error(fit.transduction_[~m], m) for fit, m in zip(fits, masks, strict=True)]
    return np.mean(errors) + 1 / len(task.y)  # so that a ratio with no errors is defined


def ablation(data):
    tasks = [load_task(data, name, 500) for name in USED if name not in WIDE]

    def errors(switch, settings):
        with switch:
            return {(t, s): mean_error(t, s) for t in tasks for s in t.settings if s in settings}

    whole, rows = errors(nullcontext(), FEW + MANY), []
    for name, (switch, settings) in SWITCHES.items():
        ratios = [error / whole[key] for key, error in errors(switch, settings).items()]
        rows.append([name, ", ".join(settings), geometric_mean(ratios), max(ratios)])
    print_table(["Error without", "Labels", "Geometric mean", "Largest"], rows, 2)


def noise(data):
    rows = []
    for name in ("glass", "ionosphere", "iris", "pima", "vehicle", "housing"):
        task = load_task(data, name)
        extra = np.random.default_rng(0).standard_normal(task.X.shape)
        tables, rules = (task.X, np.column_stack([task.X, extra])), (None, "auto")
        rows.append(
            [name, *(mean_error(task, "50%", t, feature_weights=r) for t in tables for r in rules)]
        )
    means = [geometric_mean(column) for column in list(zip(*rows, strict=True))[1:]]
    headings = ["Half labelled", "clean, None", "clean, auto", "noisy, None", "noisy, auto"]
    print_table(headings, [*rows, ["geometric mean", *means]], 3)


def trees(data):
    """Both grow a booster for each fold, which the held-out scores need, and average them."""
    rows, settings = [], {"learning_rate": 0.05, "max_iter": 150, "max_depth": 4}
    settings |= {"min_samples_leaf": 5, "max_features": 0.3, "random_state": 0}
    for name in ("iris", "vehicle", "credit_data", "hpc_data", "housing"):
        task = load_task(data, name)
        points, mask, has_classes = task.scaled(), task.splits("50%")[0], not task.is_regression
        targets = np.eye(task.y.max() + 1)[task.y] if has_classes else task.y[:, None]
        labels = Labels.of(
            np.flatnonzero(mask),
            targets[mask],
            np.ones(mask.sum()),
            points,
            has_classes=has_classes,
        )
        fit_trees(points, labels[:20], Workers(1)).trees(points)  # loads the kernels
        start = time.process_time()
        own = fit_trees(points, labels, Workers(1)).trees(points)
        middle, peer = time.process_time(), 0
        for seen in (labels.rows[labels.folds != fold] for fold in range(N_FOLDS)):
            kind = HistGradientBoostingClassifier if has_classes else HistGradientBoostingRegressor
            model = kind(**settings).fit(points[seen], task.y[seen])
            peer += (
                model.predict_proba(points) if has_classes else model.predict(points)[:, None]
            ) / N_FOLDS
        ratio = (time.process_time() - middle) / (middle - start)
        answers = (s.argmax(axis=1) if has_classes else s[:, 0] for s in (own, peer))
        rows.append([name, *(task.error(a[~mask], mask) for a in answers), f"{ratio:.0f}"])
    print_table(
        ["Half labelled", "graphfit's trees", "scikit-learn's", "Its time over ours"], rows, 3
    )


def intervals(data):
    rows = []
    for name in (*GROUPS["numeric values"], *GROUPS["mixed values"]):
        task = load_task(data, name, 2000)
        mask = task.splits("30%")[0]
        found = task.estimator().fit(task.X, task.hide(mask)).answer()[~mask]
        is_inside = ((found.low <= task.y[~mask]) & (task.y[~mask] <= found.high)).to_numpy()
        quarters = np.array_split(np.argsort(found.value.to_numpy()), 4)
        rows.append([name, is_inside.mean(), *(is_inside[q].mean() for q in quarters)])
    print_table(
        ["Inside the 90% interval", "all", "lowest quarter", "second", "third", "highest"], rows, 2
    )


PARTS = {part.__name__: part for part in (ablation, noise, trees, intervals)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments.data)


if __name__ == "__main__":
    main()
