"""Which answers can be accepted unseen, by a bound on their precision from held-out labels.

Order the labelled rows by the confidence of their held-out answers, and look at the errors among
the first n, for up to 100 values of n. Each look is a binomial test that the error rate above that
confidence is under ``1 - precision``. The lowest confidence that passes is the threshold.

Looking many times gives luck many chances, so the tests share one budget: their levels are set so
that, if every row erred at exactly the forbidden rate, any look would pass with probability `RISK`
at most. That is the worst case as long as errors do not grow with confidence, and it is computed
exactly. Small n would spend much of the budget on few rows, so the levels grow as the root of n.
"""

import math
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import binom

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.wording import option
from graphfit.learn.answering.calibration import is_only_label
from graphfit.learn.answering.uncertainty import find_neglected

if TYPE_CHECKING:
    from graphfit.learn.estimators.classifier import GraphClassifier

RISK = 0.1
_LOOKS = 100
_HALVINGS = 8


def check_precision(precision: Any) -> float:
    """Require a share strictly between 0 and 1."""
    if not isinstance(precision, Real) or not 0 < float(precision) < 1:
        raise ValueError(
            f"{option('precision')} must be a share between 0 and 1, such as 0.95, not "
            f"{precision!r}. No number of labels can prove a precision of 1."
        )
    return float(precision)


def labels_needed(precision: float) -> int:
    """The fewest labels that can show `precision`, if all of them are right when hidden.

    >>> labels_needed(0.95), labels_needed(0.99)
    (45, 230)
    """
    return math.ceil(math.log(RISK) / math.log(precision))


def accepted_rows(classifier: "GraphClassifier", precision: float) -> Integers:
    """The unlabelled rows of a fitted classifier whose answers have `precision` together.

    The labels say nothing of a region that they avoid, so its rows are never among them.
    """
    held_out = classifier.held_out_
    is_right = (held_out.answers.argmax(axis=1) == held_out.truth) & ~is_only_label(held_out.truth)
    confidence = held_out.answers.max(axis=1)
    least = least_confidence(
        confidence[held_out.is_tested], is_right[held_out.is_tested], precision
    )
    is_accepted = (classifier.label_distributions_.max(axis=1) >= least) & ~classifier.unreached_
    is_accepted[held_out.rows] = False
    is_accepted[find_neglected(classifier.graph_.affinity, held_out.rows).rows] = False
    return np.flatnonzero(is_accepted)


def least_confidence(confidence: Floats, is_right: Booleans, precision: float) -> float:
    """The confidence from which answers have `precision`, or infinity if none is shown to.

    Parameters
    ----------
    confidence, is_right : ndarray of shape (n_labelled,)
        Of each labelled row's answer with its own label hidden.
    precision : float
    """
    if len(confidence) < labels_needed(check_precision(precision)):
        return math.inf
    looks = np.unique(np.ceil(np.linspace(0, len(confidence), _LOOKS + 1)[1:]).astype(int))
    thresholds = -np.sort(-confidence)[looks - 1]
    # A threshold admits every row that ties with it, so the errors of all of them count.
    errors = np.searchsorted(np.sort(-confidence[~is_right]), -thresholds, side="right")
    passed = thresholds[errors <= _allowed_errors(looks, 1 - precision)]
    return float(passed.min(initial=math.inf))


def _allowed_errors(looks: Integers, rate: float) -> Integers:
    """The most errors at which each look passes, or -1 if it never can."""

    def allowed(level: float) -> Integers:
        return binom.ppf(level * np.sqrt(looks / looks[-1]), looks, rate).astype(int) - 1

    low, high = 0.0, RISK
    if _chance_of_a_pass(looks, allowed(high), rate) <= RISK:
        return allowed(high)
    for _ in range(_HALVINGS):
        level = (low + high) / 2
        is_sound = _chance_of_a_pass(looks, allowed(level), rate) <= RISK
        low, high = (level, high) if is_sound else (low, level)
    return allowed(low)


def _chance_of_a_pass(looks: Integers, allowed: Integers, rate: float) -> float:
    """The probability that some look passes, if each row errs at `rate`."""
    steps = np.diff(looks, prepend=0)
    new_errors = {step: binom.pmf(np.arange(step + 1), step, rate) for step in set(steps)}
    # The distribution of the count of errors, over the runs that have not yet passed.
    running, passed = np.ones(1), 0.0
    for step, most in zip(steps, allowed, strict=True):
        running = np.convolve(running, new_errors[step])[: max(allowed.max(), 0) + 1]
        passed += running[: max(most + 1, 0)].sum()
        running[: max(most + 1, 0)] = 0
    return passed
