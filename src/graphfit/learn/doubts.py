"""How likely each given label is wrong, judged by the answer with that label hidden."""

import numpy as np
from scipy import ndimage, stats

from graphfit.core.arrays import Floats, Integers
from graphfit.learn.calibration import is_only_label

# Before any evidence, as if one label in this many had been found wrong.
_PRIOR_LABELS = 50
_SUREST_SHARE = 1 / 3
_WINDOW = 101
_TAIL_DEGREES = 4
_WRONG_SPREAD = 10.0
_LEAST_VALUES = 10


def class_doubts(held_out: Floats, codes: Integers) -> Floats:
    """The probability that each label is a slip, and not a hard case.

    A slip is taken to land on any other class alike. Slips are as common as the disagreements
    among the rows whose answer is surest, where little else explains them.

    Parameters
    ----------
    held_out : ndarray of shape (n_labelled, n_classes)
        Calibrated probabilities, with each row's own label hidden.
    codes : ndarray of shape (n_labelled,)
    """
    confidence, is_alone = held_out.max(axis=1), is_only_label(codes)
    is_sure = (confidence >= np.quantile(confidence, 1 - _SUREST_SHARE)) & ~is_alone
    n_slips = (held_out.argmax(axis=1) != codes)[is_sure].sum()
    slip_rate = (n_slips + 1) / (is_sure.sum() + _PRIOR_LABELS)
    # Nothing can speak for the only label of a class, except that no other class fits.
    support = np.where(is_alone, 1 - confidence, held_out[np.arange(len(codes)), codes])
    as_slip = slip_rate * (1 - support) / max(held_out.shape[1] - 1, 1)
    return as_slip / (as_slip + (1 - slip_rate) * support)


def value_doubts(held_out: Floats, values: Floats) -> Floats:
    """The probability that each value is a slip, which misses by far more than is usual.

    The usual miss is the median among the rows with similar answers, since larger amounts often
    have larger errors.

    Parameters
    ----------
    held_out, values : ndarray of shape (n_labelled,)
        Each row's answer with its own value hidden, and that value.
    """
    misses, order = np.abs(values - held_out), np.argsort(held_out, kind="stable")
    if len(values) < _LEAST_VALUES or not misses.sum() > 0:
        return np.full(len(values), 1 / _PRIOR_LABELS)
    usual = np.empty(len(values))
    usual[order] = ndimage.median_filter(misses[order], min(_WINDOW, len(values)), mode="reflect")
    # An exact fit nearby must not make a small miss look gross.
    sizes = misses / np.maximum(usual, 0.25 * misses.mean()) * stats.t.ppf(0.75, _TAIL_DEGREES)
    as_sound = stats.t.pdf(sizes, _TAIL_DEGREES)
    as_slip = stats.cauchy.pdf(sizes, scale=_WRONG_SPREAD)
    return as_slip / (as_slip + (_PRIOR_LABELS - 1) * as_sound)
