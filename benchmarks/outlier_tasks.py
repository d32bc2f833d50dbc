"""Tables with known outliers: rows of a rare class, and rows with a planted error."""

from pathlib import Path

import numpy as np
import pandas as pd
from tables import load_table

RARE_CLASS = (
    "glass", "vehicle", "heart", "ionosphere", "pima", "vowel",
    "pendigits", "letter", "magic", "shuttle", "mnist5k",
)  # fmt: skip
PLANTED = ("vehicle", "housing", "abalone", "pendigits", "california")
PLANTED_MIXED = ("credit_data", "mlc_churn", "hpc_data", "diamonds", "sacramento", "ames")
MOST_ROWS = 2000
SHARE = 0.03


def load_mixed(folder, name):
    """A table with categories, with its target as one more column."""
    return pd.read_csv(Path(folder) / "mixed" / f"{name}.csv.gz")


def with_rare_class(features, target, random):
    """The larger half of the classes, and a few rows from the others."""
    by_size = pd.Series(target).value_counts().sort_index().sort_values(kind="stable").index
    is_usual = np.isin(target, by_size[len(by_size) // 2 :])
    usual = random.permutation(np.flatnonzero(is_usual))[:MOST_ROWS]
    rare = random.permutation(np.flatnonzero(~is_usual))[: max(8, round(SHARE * len(usual)))]
    rows = np.concatenate([usual, rare])
    return features[rows], ~is_usual[rows]


def with_planted_errors(frame, random):
    """A few rows each get one cell from another row, the most different of five."""
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=random).reset_index(drop=True)
    clean, is_wrong = frame.copy(), np.zeros(len(frame), bool)
    for row in random.permutation(len(frame)):
        column = random.integers(frame.shape[1])
        cells = clean.iloc[:, column]
        others = cells.dropna().sample(5, random_state=random)
        others = others[others != cells[row]]
        if len(others) and pd.notna(cells[row]):
            farthest = (others - cells[row]).abs().argmax() if cells.dtype.kind in "if" else 0
            frame.iloc[row, column], is_wrong[row] = others.iloc[farthest], True
        if is_wrong.sum() >= SHARE * len(frame):
            break
    return frame, is_wrong


def outlier_tasks(folder, seed=0):
    """Each task's kind, name, table and true outliers."""
    random = np.random.default_rng(seed)
    for name in RARE_CLASS:
        yield "rare class", name, *with_rare_class(*load_table(folder, name), random)
    for name in PLANTED:
        frame = pd.DataFrame(load_table(folder, name)[0])
        yield "planted error", name, *with_planted_errors(frame, random)
    for name in PLANTED_MIXED:
        yield "planted error", name, *with_planted_errors(load_mixed(folder, name), random)
