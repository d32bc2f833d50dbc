"""Loading the benchmark tables from a data folder."""

from pathlib import Path

import numpy as np
import pandas as pd

SMALL = ("iris", "sonar", "glass", "heart", "ionosphere", "pima", "vehicle", "machine", "housing")
LARGE = ("abalone", "pendigits", "letter", "california", "mnist5k")
# The report leaves glass unscaled, and pixels share one unit.
_UNSCALED = ("glass", "mnist5k")


def load_table(folder, name):
    """The raw features and the target of ``folder/tables/name.csv``, gzipped or not."""
    path = Path(folder) / "tables" / f"{name}.csv"
    frame = pd.read_csv(path if path.exists() else path.with_suffix(".csv.gz"))
    target = frame.pop("target").to_numpy()
    return np.ascontiguousarray(frame, dtype=np.float64), target


def reference_points(folder, name):
    """The features as the reference values use them: unit variance, except in two tables."""
    features, _ = load_table(folder, name)
    if name in _UNSCALED:
        return features
    deviations = features.std(axis=0)
    return (features - features.mean(axis=0)) / np.where(deviations > 0, deviations, 1)
