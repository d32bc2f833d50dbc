"""The benchmark tables: loading them from a data folder, and what the report found on them."""

from pathlib import Path

import numpy as np
import pandas as pd

SMALL = ("iris", "sonar", "glass", "heart", "ionosphere", "pima", "vehicle", "machine", "housing")
LARGE = ("abalone", "pendigits", "letter", "california", "mnist5k")
# The report leaves glass unscaled, and pixels share one unit.
_UNSCALED = ("glass", "mnist5k")
# Table 1 of Musco's report: seconds on 2009 to 2011 hardware, error and average degree.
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
