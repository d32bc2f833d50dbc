"""Cross-validation for tables in which most rows have no label."""

from typing import Any

import numpy as np
import pandas as pd

from graphfit.core.arrays import Integers
from graphfit.core.checks import check_count
from graphfit.learn.targets import has_label, read_labels, unlabelled_marks


def labeled_folds(
    y: Any, n_splits: int = 5, *, unlabeled: Any = "auto"
) -> list[tuple[Integers, Integers]]:
    """Splits that test on labelled rows only, and always train with the unlabelled ones.

    Pass the result as ``cv`` to `GridSearchCV` or `cross_val_score`. Any ``scoring`` then works.

    Parameters
    ----------
    y : array of shape (n_rows,)
    n_splits : int, default=5
        Each class, or each range of values, is dealt evenly among the splits.
    unlabeled : default="auto"
        As for `GraphClassifier`. Pass None for a regression in which -1 is a value.

    Examples
    --------
    >>> sorted(test.tolist() for _, test in labeled_folds(["a", None, "b", "b", None, "a"], 2))
    [[0, 3], [2, 5]]
    """
    labels = read_labels(y, len(y))
    known = np.flatnonzero(has_label(labels, unlabelled_marks(labels, unlabeled)))
    if not 2 <= check_count("n_splits", n_splits) <= len(known):
        raise ValueError(
            f"n_splits must be from 2 to the number of labelled rows, {len(known)}, not {n_splits}."
        )
    known = np.random.default_rng(0).permutation(known)
    dealt = known[np.argsort(pd.factorize(labels[known], sort=True)[0], kind="stable")]
    tests = [np.sort(dealt[split::n_splits]) for split in range(n_splits)]
    return [(np.delete(np.arange(len(labels)), test), test) for test in tests]
