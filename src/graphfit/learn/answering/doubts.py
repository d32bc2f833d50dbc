"""How likely each given label is wrong, judged by the answer with that label hidden."""

import numpy as np
from scipy import ndimage, stats
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.metrics import pairwise_distances_chunked
from sklearn.metrics.pairwise import euclidean_distances

from graphfit.core.arrays import Floats, Integers
from graphfit.learn.answering.calibration import is_only_label

_USUAL_SLIP_RATE = 0.02
_SUREST_SHARE = 1 / 3
_LEAST_SURE = 0.7
# The weights of the held-out probabilities and of the two distances, before any evidence.
_DEFAULT_WEIGHTS, _WEIGHT_SPREADS = np.array([1.0, 0, 0]), np.array([0.5, 5, 5])
_MAX_FITTED_CELLS = 200_000
_MAX_COMPARED_LABELS = 3000
_MEGABYTES_A_CHUNK = 32

_WINDOW = 101
_TAIL_DEGREES = 4
_WRONG_SPREAD = 10.0
_LEAST_VALUES = 10


def class_doubts(held_out: Floats, codes: Integers, points: Floats | None = None) -> Floats:
    """The probability that each label is a slip, which lands on any other class alike.

    The graph gives next to nothing to every class that is not among a row's neighbours, whether it
    is a similar class or an absurd one. Distances to the class's other labels tell the two apart.
    A multinomial logit weighs these kinds of evidence.

    Parameters
    ----------
    held_out : ndarray of shape (n_labelled, n_classes)
        Calibrated probabilities, with each row's own label hidden.
    codes : ndarray of shape (n_labelled,)
    points : ndarray of shape (n_labelled, n_features), optional
    """
    n_classes, is_alone = held_out.shape[1], is_only_label(codes)
    evidence = np.log(held_out + 1e-300)[:, :, None]
    if points is not None and not is_alone.all():
        points = points - points.mean(axis=0)
        distances = _to_class_means(points, codes, n_classes), _to_nearest(points, codes, n_classes)
        evidence = np.dstack([evidence, *map(_closeness, distances)])
    is_given = codes[:, None] == np.arange(n_classes)
    tested = np.flatnonzero(~is_alone)[:: 1 + held_out.size // _MAX_FITTED_CELLS]
    tested_evidence, tested_given = evidence[tested], is_given[tested]
    default, spreads = _DEFAULT_WEIGHTS[: evidence.shape[2]], _WEIGHT_SPREADS[: evidence.shape[2]]
    rate = _slip_rate(held_out[~is_alone], codes[~is_alone])

    def explanations(support: Floats) -> tuple[Floats, Floats]:
        return rate * (1 - support) / max(n_classes - 1, 1), (1 - rate) * support

    def loss(weights: Floats) -> float:
        support = softmax(tested_evidence @ weights, axis=1)[tested_given]
        fit = np.log(sum(explanations(support))).sum()
        return float((((weights - default) / spreads) ** 2).sum() / 2 - fit)

    bounds = [(0, None)] * len(default)
    weights = minimize(loss, default, method="L-BFGS-B", bounds=bounds, options={"eps": 1e-6}).x
    support = softmax(evidence @ weights, axis=1)[is_given]
    # Nothing can speak for the only label of a class, except that no other class fits.
    support[is_alone] = 1 - held_out[is_alone].max(axis=1)
    as_slip, as_sound = explanations(support)
    return as_slip / (as_slip + as_sound + 1e-300)


def _slip_rate(held_out: Floats, codes: Integers) -> float:
    """How often labels disagree with the surest answers, where little else explains it."""
    confidence = held_out.max(axis=1)
    n_sure = min(round(_SUREST_SHARE * len(codes)), (confidence > _LEAST_SURE).sum())
    surest = np.argsort(-confidence, kind="stable")[:n_sure]
    n_slips = (held_out[surest].argmax(axis=1) != codes[surest]).sum()
    return float((n_slips + 1) / (len(surest) + 1 / _USUAL_SLIP_RATE))


def _to_class_means(points: Floats, codes: Integers, n_classes: int) -> Floats:
    """Squared distances to the mean of each class, without the row itself."""
    counts = np.bincount(codes, minlength=n_classes)
    sums = np.zeros((n_classes, points.shape[1]))
    np.add.at(sums, codes, points)
    distances = euclidean_distances(points, sums / np.maximum(counts, 1)[:, None], squared=True)
    own = counts[codes]
    distances[np.arange(len(codes)), codes] *= (own / np.maximum(own - 1, 1)) ** 2
    return distances


def _to_nearest(points: Floats, codes: Integers, n_classes: int) -> Floats:
    """Distances to the nearest other label of each class, among a sample if there are many."""
    order = np.argsort(codes, kind="stable")
    places = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    compared = order[(places < 2) | (places % (1 + len(codes) // _MAX_COMPARED_LABELS) == 0)]
    classes, firsts = np.unique(codes[compared], return_index=True)

    def nearest(chunk: Floats, start: int) -> Floats:
        chunk[start + np.arange(len(chunk))[:, None] == compared] = chunk.max()
        return np.minimum.reduceat(chunk, firsts, axis=1)

    chunks = pairwise_distances_chunked(
        points, points[compared], reduce_func=nearest, working_memory=_MEGABYTES_A_CHUNK
    )
    found = np.vstack(list(chunks))
    distances = np.full((len(codes), n_classes), found.max())
    distances[:, classes] = found
    return distances


def _closeness(distances: Floats) -> Floats:
    """0 for the closest class, and -1 for one that is typically far."""
    excess = distances - distances.min(axis=1, keepdims=True)
    return -excess / (np.median(excess[excess > 0]) if excess.any() else 1)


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
        return np.full(len(values), _USUAL_SLIP_RATE)
    usual = np.empty(len(values))
    usual[order] = ndimage.median_filter(misses[order], min(_WINDOW, len(values)), mode="reflect")
    # An exact fit nearby must not make a small miss look gross.
    scales = np.maximum(usual, 0.25 * misses.mean()) / stats.t.ppf(0.75, _TAIL_DEGREES)
    as_sound = (1 - _USUAL_SLIP_RATE) * stats.t.pdf(misses, _TAIL_DEGREES, scale=scales)
    # A slip is as far off as another row's value would be, or further.
    slips = np.maximum(_WRONG_SPREAD * scales, values.std())
    as_slip = _USUAL_SLIP_RATE * stats.cauchy.pdf(misses, scale=slips)
    return as_slip / (as_slip + as_sound)
