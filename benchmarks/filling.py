"""GraphImputer beside scikit-learn's imputers, with a tenth of all cells hidden.

Run ``python benchmarks/filling.py DATA``. docs/review-benchmarks.md describes the folder.
"""

import argparse
import warnings

import numpy as np
from measuring import print_table, timed
from scipy.stats import gmean
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.preprocessing import scale
from tables import load_table

from graphfit import GraphImputer

TABLES = (
    *("iris", "sonar", "machine", "glass", "heart", "ionosphere", "housing", "pima", "vehicle"),
    *("vowel", "abalone", "pendigits", "magic", "letter", "california", "shuttle"),
)
HIDDEN_SHARE = 0.1


def measure(folder, name, most_rows):
    """Mean squared errors on standardised columns, and times, of graphfit and the two peers."""
    X, generator = load_table(folder, name)[0], np.random.default_rng(7)
    X = scale(X[generator.permutation(len(X))[:most_rows]])
    imputers = GraphImputer(), IterativeImputer(random_state=0), KNNImputer()
    results = []
    for _ in range(5 if X.size < 5000 else 1):
        is_hidden = generator.random(X.shape) < HIDDEN_SHARE
        runs = [timed(m.fit_transform, np.where(is_hidden, np.nan, X)) for m in imputers]
        results.append([(((filled - X)[is_hidden] ** 2).mean(), time) for filled, time in runs])
    return X.shape, *np.mean(results, axis=0).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--rows", type=int, default=5000, help="Larger tables are sampled.")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    GraphImputer().fit_transform([[0, 1], [1, np.nan], [2, 5]])  # compiles
    rows = []
    for name in arguments.tables:
        shape, errors, times = measure(arguments.folder, name, arguments.rows)
        ratios = errors[0] / errors[1:].min(), *(times[0] / times[1:])
        rows.append([name, "{:,} x {}".format(*shape), *errors, *ratios])
    rows.append(["geometric mean", "", *gmean([row[2:] for row in rows])])
    peers = "IterativeImputer", "KNNImputer"
    ratios = "Error over the better", *(f"Time over {peer}'s" for peer in peers)
    print_table(["Table", "Size", "graphfit", *peers, *ratios], rows, digits=2)


if __name__ == "__main__":
    main()
