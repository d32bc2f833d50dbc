"""Sharing an answer among candidates by their held-out error, without flattering the choice."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.optimize import nnls
from scipy.special import softmax

from graphfit.core.arrays import Floats
from graphfit.learn.labels import Labels
from graphfit.learn.methods.labelled_graph import Candidate

# A candidate's log odds fall by this times sqrt(n_labelled) times the log of its loss: the
# sampling error of that log shrinks as the same root.
_DECISIVENESS = 3.0
_LEAST_SHARE = 0.03
# Blending leans towards equal shares as strongly as this many labels could pull it away.
_PRIOR_LABELS = 5.0
_SHARPNESSES = np.geomspace(3, 26, 9)


class Setting(NamedTuple):
    """A `Candidate` whose scores are worked out only if it gets a share."""

    scores: Callable[[], Floats]
    held_out: Floats
    preference: float = 0.0  # the log of its prior odds


def as_judged(labels: Labels, held_out: Floats) -> Floats:
    """Held-out scores in the form in which to compare them: for classes, the best softmax of them.

    Scores that were fitted by least squares are timid, the more so the more noise they allow for.
    """
    if not (labels.has_classes and labels.give_evidence):
        return held_out
    tried = (softmax(factor * held_out, axis=1) for factor in _SHARPNESSES)
    return min(tried, key=lambda chances: labels.losses(chances).sum())


def odds(labels: Labels, held_out: Sequence[Floats], preferences: Sequence[float]) -> Floats:
    """The probability that each candidate is the best.

    There is a row for each label left out in turn, and a last row for none left out.
    """
    losses = np.column_stack([labels.losses(scores) for scores in held_out])
    totals = losses.sum(axis=0)
    others = np.maximum(np.vstack([totals - losses, totals]), 1e-12)
    evidence = _DECISIVENESS * np.sqrt(labels.testable.sum())
    return _without_small(softmax(np.array(preferences) - evidence * np.log(others), axis=1))


def choose(labels: Labels, settings: Sequence[Setting]) -> Candidate:
    """Average settings of one method by their odds. No label has a say in its own shares."""
    judged = [as_judged(labels, setting.held_out) for setting in settings]
    shares = odds(labels, judged, [setting.preference for setting in settings])
    shared = list(zip(shares.T, settings, strict=True))
    scores = [column[-1] * setting.scores() for column, setting in shared if column[-1]]
    held_out = [column[:-1, None] * setting.held_out for column, setting in shared]
    return Candidate(sum(scores[1:], scores[0]), sum(held_out[1:], held_out[0]))


def blend(labels: Labels, held_out: Sequence[Floats]) -> Floats:
    """The shares with the least held-out error, for methods whose errors may cancel."""
    roots = np.sqrt(labels.weights * labels.testable)[:, None]
    misses = np.array([(roots * (scores - labels.targets)).ravel() for scores in held_out])
    gram, count = misses @ misses.T, len(misses)
    # A few large misses are no more evidence than a few labels. Normal misses all count in full.
    losses = np.sum([labels.losses(scores) for scores in held_out], axis=0)
    n_effective = 3 * losses.sum() ** 2 / (losses @ losses + 1e-300)
    # Where no class was missed, the next one still might be.
    gram *= n_effective / (gram.mean() + (1.0 if labels.has_classes else 1e-12))
    # Charging (1 - sum)² in place of the constraint changes only the solution's scale.
    factor = linalg.cholesky(gram + _PRIOR_LABELS * (np.eye(count) - 1 / count) + 1)
    shares = nnls(factor, linalg.solve_triangular(factor, np.ones(count), trans="T"))[0]
    return _without_small(shares / shares.sum())


def blend_held_out(labels: Labels, held_out: Sequence[Floats], judged: Sequence[Floats]) -> Floats:
    """Each label's blended scores, by the shares that the other folds' `judged` scores give."""
    blended = np.empty_like(labels.targets)
    for fold in np.unique(labels.folds):
        hidden = labels.folds == fold
        shares = blend(labels[~hidden], [scores[~hidden] for scores in judged])
        blended[hidden] = np.tensordot(shares, [scores[hidden] for scores in held_out], 1)
    return blended


def _without_small(shares: Floats) -> Floats:
    shares = shares * (shares >= _LEAST_SHARE * shares.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)
