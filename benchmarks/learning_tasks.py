"""The tables, splits and error measure that the learning benchmarks share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler
from tables import load_table

import graphfit as gf

GROUPS = {
    "numeric classes": (
        *("glass", "heart", "ionosphere", "iris", "letter", "magic", "mnist5k"),
        *("pendigits", "pima", "shuttle", "sonar", "vehicle", "vowel"),
    ),
    "numeric values": ("abalone", "california", "housing", "machine"),
    "mixed classes": ("credit_data", "hpc_data", "mlc_churn", "spam7"),
    "mixed values": ("ames", "diamonds", "sacramento", "wage"),
    "text": ("banking77",),
}
TABLES = tuple(name for names in GROUPS.values() for name in names)
# Every third table. These were left out of the experiments that chose the defaults.
SET_ASIDE = TABLES[1:-1:3]
REPORT_TABLES = (
    *("pima", "sonar", "iris", "vehicle", "ionosphere", "glass", "heart"),
    *("abalone", "housing", "machine"),
)
SETTINGS = {
    "numeric classes": ("2 a class", "10%", "50%"),
    "text": ("1 a class", "3 a class", "10 a class"),
}
# The report leaves glass raw, and pixels and text vectors already share a unit.
RAW = {"glass", "mnist5k", "banking77"}
_LARGE = 2000


@dataclass(frozen=True, eq=False)
class Task:
    """A table, with its classes numbered from 0 or its values as they are."""

    name: str
    group: str
    X: np.ndarray | pd.DataFrame
    y: np.ndarray

    @property
    def is_regression(self) -> bool:
        return self.group.endswith("values")

    @property
    def settings(self) -> tuple[str, ...]:
        return SETTINGS.get(self.group, ("10%", "50%"))

    def estimator(self, **settings: object) -> gf.GraphRegressor | gf.GraphClassifier:
        return (gf.GraphRegressor if self.is_regression else gf.GraphClassifier)(**settings)

    def scaled(self) -> np.ndarray:
        """The columns as the peers get them: standardised numbers, and 0 or 1 for a category."""
        if self.name in RAW:
            return self.X
        frame = pd.DataFrame(self.X)
        numbers = frame.select_dtypes("number")
        scaled = StandardScaler().fit_transform(numbers.fillna(numbers.median()))
        rest = frame.drop(columns=numbers.columns)
        return np.column_stack([scaled, pd.get_dummies(rest)]) if rest.shape[1] else scaled

    def hide(self, labelled: np.ndarray) -> np.ndarray:
        """The target, with the rows outside the mask marked as unlabelled."""
        return np.where(labelled, self.y, np.nan if self.is_regression else -1)

    def error(self, predicted: np.ndarray, labelled: np.ndarray) -> float:
        """The unlabelled rows' error rate, or their mean squared error over the variance."""
        truth = self.y[~labelled]
        if self.is_regression:
            return float(np.mean((predicted - truth) ** 2) / self.y.var())
        return float(np.mean(predicted != truth))

    def splits(self, setting: str) -> list[np.ndarray]:
        """Masks of the labelled rows, for a setting such as "10%" or "2 a class"."""
        generator, n_rows = np.random.default_rng(0), len(self.y)
        count = 3 if n_rows > _LARGE else 10
        if setting.endswith("%"):
            size = round(n_rows * float(setting[:-1]) / 100)
            return [generator.permutation(n_rows) < size for _ in range(count)]
        members = [np.flatnonzero(self.y == label) for label in np.unique(self.y)]
        size, count = int(setting.split()[0]), count * (1 if self.group == "text" else 2)
        draws = [
            np.concatenate([generator.permutation(rows)[:size] for rows in members])
            for _ in range(count)
        ]
        return [np.isin(np.arange(n_rows), draw) for draw in draws]


def load_task(folder: Path, name: str, max_rows: int | None = None) -> Task:
    """A table of the data folder, or a sample of its rows. The text vectors are always whole."""
    group = next(group for group, names in GROUPS.items() if name in names)
    if group == "text":
        X = np.load(folder / "texts" / f"{name}.npy").astype(np.float64)
        target = pd.read_csv(folder / "texts" / f"{name}.csv.gz")["category"].to_numpy()
    elif group.startswith("mixed"):
        X = pd.read_csv(folder / "mixed" / f"{name}.csv.gz")
        target = X.pop(X.columns[-1]).to_numpy()
    else:
        X, target = load_table(folder, name)
    if max_rows and len(target) > max_rows and group != "text":
        kept = np.random.default_rng(0).permutation(len(target)) < max_rows
        X, target = X[kept], target[kept]
    if group.endswith("values"):
        return Task(name, group, X, target.astype(float))
    return Task(name, group, X, np.unique(target, return_inverse=True)[1])
