"""The tables, splits and error measure that the learning benchmarks share."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold
from sklearn.preprocessing import StandardScaler
from tables import load_table

import graphfit as gf

REPORT_TABLES = (
    *("pima", "sonar", "iris", "vehicle", "ionosphere", "glass", "heart"),
    *("abalone", "housing", "machine"),
)
TABLES = (*REPORT_TABLES, "pendigits", "mnist5k")
REGRESSION = {"abalone", "housing", "machine", "california"}
# The report leaves glass raw, and pixels already share a unit.
RAW = {"glass", "mnist5k"}
SETTINGS = ("90%", "10%", "2 a class", "unseen")
_LARGE = 2000


@dataclass(frozen=True, eq=False)
class Task:
    """A table with its classes numbered from 0, or its target scaled to unit variance."""

    name: str
    X: np.ndarray
    y: np.ndarray

    @property
    def is_regression(self) -> bool:
        return self.name in REGRESSION

    def estimator(self, **settings: object) -> gf.GraphRegressor | gf.GraphClassifier:
        return (gf.GraphRegressor if self.is_regression else gf.GraphClassifier)(**settings)

    def scaled(self) -> np.ndarray:
        """The columns as the report scaled them, which the peers get too."""
        return self.X if self.name in RAW else StandardScaler().fit_transform(self.X)

    def hide(self, labelled: np.ndarray) -> np.ndarray:
        """The target, with the rows outside the mask marked as unlabelled."""
        return np.where(labelled, self.y, np.nan if self.is_regression else -1)

    def error(self, predicted: np.ndarray, labelled: np.ndarray) -> float:
        """The error rate or mean squared error of predictions for the unlabelled rows."""
        truth = self.y[~labelled]
        return float(
            np.mean((predicted - truth) ** 2 if self.is_regression else predicted != truth)
        )

    def splits(self, setting: str, seed: int = 0) -> list[np.ndarray]:
        """Masks of the labelled rows."""
        n_rows = len(self.y)
        large = n_rows > _LARGE
        if setting == "2 a class":
            if self.is_regression:
                return []
            generator = np.random.default_rng(seed)
            members = [np.flatnonzero(self.y == label) for label in np.unique(self.y)]
            draws = [
                [generator.choice(rows, 2, replace=False) for rows in members]
                for _ in range(10 if large else 40)
            ]
            return [np.isin(np.arange(n_rows), draw) for draw in draws]
        folding = RepeatedKFold if self.is_regression else RepeatedStratifiedKFold
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            folds = list(folding(n_splits=10, n_repeats=2, random_state=seed).split(self.X, self.y))
        count = 4 if large else 10 if setting == "unseen" else 20
        side = 1 if setting == "10%" else 0
        return [np.isin(np.arange(n_rows), fold[side]) for fold in folds[:count]]


def load_task(folder: Path, name: str) -> Task:
    features, target = load_table(folder, name)
    if name in REGRESSION:
        y = (target - target.mean()) / target.std()
    else:
        y = np.unique(target, return_inverse=True)[1]
    return Task(name, features, y)
