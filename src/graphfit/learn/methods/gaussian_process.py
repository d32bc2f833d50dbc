"""The graph Gaussian process, at the levels of noise that leave-one-out error supports."""

from contextlib import suppress
from functools import cache

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats
from graphfit.learn.labels import Labels
from graphfit.learn.methods.harmonic import Harmonic
from graphfit.learn.methods.labelled_graph import N_PROBES, Candidate, LabelledGraph
from graphfit.learn.methods.poisson import SPREAD
from graphfit.learn.methods.priors import Conditioned, KernelPrior, Prior, RoughPrior, SparsePrior
from graphfit.learn.methods.selection import Setting, as_judged, choose
from graphfit.learn.vertices import DistinctGraph
from graphfit.linalg.solves import DENSE_LIMIT
from graphfit.linalg.squared import NotConvergedError

_LEAST_NOISE = 0.03
# In units of a label's variance given all the other labels.
_NOISES = (0.4, 3.0, 20.0, 150.0)
_MEAN_VARIANCE = 1e4
_MAX_DECAY = 0.01
# Classes part at sharp borders, and values change gradually.
_CLASS_CONTRAST, _VALUE_CONTRAST = 2.0, 1.0
# Kernel columns cost a solve for each label. The sparse precision slows as labels grow distant.
_CHEAP_KERNEL_CELLS, _MAX_KERNEL_CELLS = 1_000_000, 50_000_000
_MAX_ROUGH_HITTING_TIME = 1500
_ROUGH = 1e-2
# Leave-one-out is mostly noise with few labels a class, where balanced scores are the best guess.
# Among many classes, they also allow for a label that lies among the rows of another.
_FEW_LABELS_ODDS, _MANY_CLASSES_NOISE = 80.0, 3.0


def spreading_weights(graph: DistinctGraph, labels: Labels) -> sparse.csr_array:
    """The weights along which these labels spread best.

    A fitted weight reconstructs a row's noise too, so its root averages nearby labels better. Few
    labels must travel far, and need the full weights to keep them on their own side of a border.
    """
    contrast = _CLASS_CONTRAST if labels.has_classes else _VALUE_CONTRAST
    return graph.contrasted(contrast, 0.5 if labels.give_evidence else 1)


def gaussian_process_candidate(problem: LabelledGraph) -> Candidate:
    """The mean of the answers that the held-out errors cannot tell from the best."""
    labels = problem.labels
    found = _settings(problem, spreading_weights(problem.graph, labels))
    if labels.has_classes and not labels.give_evidence:
        found.append(_balanced(problem, found[-1]))
    return choose(labels, found)


def _settings(problem: LabelledGraph, weights: sparse.csr_array) -> list[Setting]:
    """Search in whichever form of the prior is cheapest on this graph."""
    harmonic = Harmonic(problem, weights)
    hitting_time = harmonic.hitting_time
    n_vertices, n_labelled = len(problem.graph), len(problem.labelled)
    # Correlation must carry as far as the labels lie apart, and further on a thin graph, where a
    # walk takes many more steps to find a label than there are vertices for each.
    thickness = float(np.clip(2 * n_vertices / n_labelled / hitting_time, 0.1, 1))
    decay = min(_MAX_DECAY, 0.3 * thickness / hitting_time)
    block = np.column_stack([problem.targets, np.ones(n_labelled)])
    n_cells, n_columns = n_vertices * n_labelled, block.shape[1] + N_PROBES
    is_short = n_vertices > DENSE_LIMIT and hitting_time <= _MAX_ROUGH_HITTING_TIME
    has_room = n_cells <= _MAX_KERNEL_CELLS
    # A solve with the sparse precision takes more steps, the longer the hitting time.
    if is_short and not (has_room and n_labelled <= 4 * n_columns * np.sqrt(hitting_time)):
        guess = harmonic.extend(np.column_stack([block, problem.probes]), _ROUGH)
        guess[:, block.shape[1] - 1] = 1
        with suppress(NotConvergedError):
            return _search(problem, SparsePrior(problem, weights, decay, guess))
    if (
        n_vertices <= DENSE_LIMIT
        or n_cells <= _CHEAP_KERNEL_CELLS
        or n_labelled <= 2 * n_columns
        or (has_room and (is_short or n_labelled < hitting_time / 4))
    ):
        return _search(problem, KernelPrior(problem, weights, decay, block, rough=is_short))
    return _search(problem, RoughPrior(problem, weights, decay, block))


def _search(problem: LabelledGraph, prior: Prior) -> list[Setting]:
    """Allow for more noise for as long as that lowers the held-out error."""
    noiseless = prior.condition(_LEAST_NOISE)
    unit = float(np.median(1 / noiseless.precisions))
    found = [with_free_mean(problem, noiseless, _LEAST_NOISE, unit)]
    labels = problem.labels
    untested = (_MANY_CLASSES_NOISE,) if labels.has_many_classes else ()
    for noise in unit * np.array(_NOISES if labels.give_evidence else untested):
        found.append(with_free_mean(problem, prior.condition(noise), noise, unit))
        earlier, latest = (labels.losses(as_judged(labels, c.held_out)).sum() for c in found[-2:])
        if latest >= earlier:
            break
    return found


def with_free_mean(
    problem: LabelledGraph, conditioned: Conditioned, noise: float, unit: float
) -> Setting:
    """Add an unknown constant to the process. The last column of the block holds ones."""
    means, residuals, precisions, raised = conditioned
    of_ones = residuals[:, -1:]
    variance = 1 / (max(of_ones.sum(), 0) + 1 / (_MEAN_VARIANCE * unit))
    mean = variance * residuals[:, :-1].sum(axis=0)
    precisions = np.maximum(precisions - variance * of_ones[:, 0] ** 2, 1e-6 * precisions)
    # Raising a precision alone would leave a label that lies far out in its own held-out scores.
    towards_mean = raised * (problem.targets - problem.targets.mean(axis=0))
    misfits = residuals[:, :-1] - of_ones * mean + towards_mean
    held_out = problem.leave_vertex_out(misfits, precisions)
    leverage = np.clip(1 - precisions * noise / problem.counts, 0, 1)

    @cache
    def scores() -> Floats:
        found = means()
        return found[:, :-1] + (1 - found[:, -1:]) * mean

    return Setting(scores, problem.leave_row_out(held_out, leverage))


def _balanced(problem: LabelledGraph, setting: Setting) -> Setting:
    """Give each class's scores the mean and spread of its labels, so that none takes over."""
    targets, found = problem.labels.targets, setting.scores()
    level, spread = found.mean(axis=0), found.std(axis=0)
    shares = np.average(targets, axis=0, weights=problem.labels.weights)
    gains = SPREAD * np.sqrt(np.abs(shares * (1 - shares))) / np.maximum(spread, 1e-12)
    # Hiding a label would also have lowered its class's level.
    held_out_level = level - (targets - setting.held_out) / len(targets)

    def rescale(deviations: Floats) -> Floats:
        scores = gains * deviations
        return shares + scores - scores.mean(axis=1, keepdims=True)

    return Setting(
        lambda: rescale(found - level),
        rescale(setting.held_out - held_out_level),
        _FEW_LABELS_ODDS / problem.labels.per_class**2,
    )
