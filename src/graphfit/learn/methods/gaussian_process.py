"""The graph Gaussian process: a short search over edge weights, noise and a linear trend."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from graphfit.core.arrays import Floats
from graphfit.kernels.simd import SINGLE_LANES
from graphfit.learn.methods.harmonic import Harmonic
from graphfit.learn.methods.poisson import SPREAD
from graphfit.learn.methods.priors import Conditioned, KernelPrior, Prior, RoughPrior, SparsePrior
from graphfit.learn.methods.problem import N_PROBES, Candidate, Problem
from graphfit.learn.methods.trends import Trend, principal_axes
from graphfit.learn.vertices import Weighting
from graphfit.linalg.solves import DENSE_LIMIT, NotConvergedError

# Noise and trend variances are in units of a label's variance given all the other labels.
_LEAST_NOISE = 0.03
_NOISES = (0.4, 3.0, 20.0, 150.0)
_TRENDS = {"": 0.0, ", weak linear trend": 3.0, ", linear trend": 100.0}
_MEAN_VARIANCE = 1e4
_MOST_MISS = 2.0  # times the range of the targets
_MAX_DECAY = 0.01
_MAX_AXES, _LEAST_AXES = 64, 8
# Kernel columns cost a solve for each label. The sparse precision slows as labels grow distant.
_ALWAYS_KERNEL_LABELS = 32
_MAX_KERNEL_CELLS = 30_000_000
_MAX_SPARSE_HITTING_TIME = 1500
# The narrow affinity takes several times the iterations, and matters most with few labels.
_MAX_NARROW_CELLS = 500_000
# Leave-one-out is mostly noise with few labels a class, where balanced scores are the best guess.
_FEW_LABELS_ODDS = 40.0
_MANY_LABELS_A_CLASS = 30


def gaussian_process_candidates(
    problem: Problem, harmonic: Harmonic, start: Floats
) -> list[Candidate]:
    """The settings that a greedy search tries, guided by leave-one-out error.

    `start` is the harmonic extension of the targets.
    """
    hitting_time = harmonic.hitting_time
    n_vertices, n_labelled = len(problem.vertices), len(problem.labelled)
    # Correlation must carry as far as the labels lie apart, and further on a thin graph, where a
    # walk takes many more steps to find a label than there are vertices for each.
    thickness = float(np.clip(2 * n_vertices / n_labelled / hitting_time, 0.1, 1))
    decay = min(_MAX_DECAY, 0.3 * thickness / hitting_time)
    if (
        n_vertices <= DENSE_LIMIT
        or n_labelled <= _ALWAYS_KERNEL_LABELS
        or (n_labelled < hitting_time / 4 and n_vertices * n_labelled <= _MAX_KERNEL_CELLS)
    ):
        return _Search(problem, KernelPrior, decay).run()
    if hitting_time <= _MAX_SPARSE_HITTING_TIME:
        try:
            return _Search(problem, SparsePrior, decay, (start, harmonic.extended_probes)).run()
        except NotConvergedError:
            pass
    return _Search(problem, RoughPrior, decay).run()


class _Search:
    def __init__(
        self,
        problem: Problem,
        form: type[KernelPrior | SparsePrior | RoughPrior],
        decay: float,
        extensions: tuple[Floats, Floats] | None = None,
    ) -> None:
        self._problem, self._form, self._decay = problem, form, decay
        points = problem.vertices.points
        self._basis = np.ones((len(problem.vertices), 1))
        if points is not None:
            # The iterative solvers take whole strips of columns, so the trend fills the last one.
            taken = problem.targets.shape[1] + 1 + N_PROBES
            most = (
                _MAX_AXES
                if form is KernelPrior
                else _LEAST_AXES + -(taken + _LEAST_AXES) % SINGLE_LANES
            )
            self._centre, self._axes = points.mean(axis=0), principal_axes(points, most)
            self._basis = np.column_stack([self._basis, (points - self._centre) @ self._axes])
        if extensions is None:
            self._block = np.column_stack([problem.targets, self._basis[problem.labelled]])
        else:
            self._block = np.column_stack([extensions[0], self._basis, extensions[1]])

    def run(self) -> list[Candidate]:
        problem = self._problem
        is_damped = problem.vertices.damping is not None
        first: Weighting = "affinity" if is_damped else "adjacency"
        prior, noiseless, unit = self._begin(first)
        found = self._with_trends(noiseless, unit, f"gp on {first}")
        plain = found[0]
        best_noise, best_loss = 0.0, self._least_loss(found)
        for noise in _NOISES:
            tried = self._with_noise(prior, unit, first, noise)
            found += tried
            if (loss := self._least_loss(tried)) >= best_loss:
                break
            best_noise, best_loss = noise, loss
        has_few = problem.has_classes and problem.labels_per_class < _MANY_LABELS_A_CLASS
        others: tuple[Weighting, ...] = ("narrow affinity", "adjacency") if is_damped else ()
        if self._form is not KernelPrior and self._block.size > _MAX_NARROW_CELLS and not has_few:
            others = others[1:]
        for weighting in others:
            tried = self._at_noise(weighting, best_noise, unit)
            found += tried
            if weighting == "narrow affinity":
                plain = (
                    self._at_noise(weighting, 0, unit)[0] if has_few and best_noise else tried[0]
                )
            if self._form is not KernelPrior and self._least_loss(tried) < best_loss:
                break  # damping more helped, so damping less is not worth a long solve
        if has_few:
            found.append(_balanced(problem, plain))
        return found

    def _begin(self, weighting: Weighting) -> tuple[Prior, Conditioned, float]:
        """A prior, its answer with next to no noise, and the unit of variance that this shows."""
        prior = self._prior(weighting)
        noiseless = prior.condition(_LEAST_NOISE)
        return prior, noiseless, float(np.median(1 / noiseless.precisions))

    def _at_noise(self, weighting: Weighting, noise: float, unit: float) -> list[Candidate]:
        if noise and self._form is not KernelPrior:  # borrowing the unit saves a long solve
            return self._with_noise(self._prior(weighting), unit, weighting, noise)
        prior, noiseless, unit = self._begin(weighting)
        if noise:
            return self._with_noise(prior, unit, weighting, noise)
        return self._with_trends(noiseless, unit, f"gp on {weighting}")

    def _prior(self, weighting: Weighting) -> Prior:
        weights = self._problem.vertices.weighted(weighting)
        return self._form(self._problem, weights, self._decay, self._block)

    def _least_loss(self, candidates: list[Candidate]) -> float:
        return min(float(candidate.losses(self._problem).sum()) for candidate in candidates)

    def _with_noise(self, prior: Prior, unit: float, name: str, noise: float) -> list[Candidate]:
        conditioned = prior.condition(noise * unit)
        return self._with_trends(conditioned, unit, f"gp on {name}, noise {noise:g}")

    def _with_trends(self, conditioned: Conditioned, unit: float, name: str) -> list[Candidate]:
        """Add a free mean and each linear trend, by a low-rank update of the precision."""
        targets = self._problem.targets
        means, basis_means = np.hsplit(conditioned.means, [targets.shape[1]])
        pulls, basis_pulls = np.hsplit(conditioned.pulls, [targets.shape[1]])
        known = self._basis[self._problem.labelled]
        gram, moments, unexplained = (
            known.T @ basis_pulls,
            known.T @ pulls,
            self._basis - basis_means,
        )
        gram = (gram + gram.T) / 2
        found = []
        for suffix, variance in _TRENDS.items():
            if variance and len(gram) == 1:
                break
            deviations = np.sqrt(unit * np.r_[_MEAN_VARIANCE, np.full(len(gram) - 1, variance)])
            outer = np.outer(deviations, deviations)
            sizes, axes = linalg.eigh(gram * outer)
            inverse = outer * ((axes / (1 + np.maximum(sizes, 0))) @ axes.T)
            coefficients = inverse @ moments
            lost = ((basis_pulls @ inverse) * basis_pulls).sum(axis=1)
            precisions = np.maximum(conditioned.precisions - lost, 1e-6 * conditioned.precisions)
            held_out = targets - bounded_misses(
                pulls - basis_pulls @ coefficients, precisions, targets
            )
            trend = Trend.linear(self._centre, self._axes @ coefficients[1:]) if variance else None
            scores = means + unexplained @ coefficients
            found.append(Candidate("gp", name + suffix, scores, held_out, trend))
        return found


def bounded_misses(pulls: Floats, precisions: Floats, targets: Floats) -> Floats:
    """Each label less its leave-one-out prediction.

    A probed precision can come out near 0. One such miss would then outweigh all the others, in
    the choice of a setting and in the confidence.
    """
    least = np.abs(pulls).max(axis=1) / (_MOST_MISS * (np.ptp(targets) or 1.0))
    return pulls / np.maximum(precisions, least)[:, None]


def _balanced(problem: Problem, candidate: Candidate) -> Candidate:
    """Give each class's scores the mean and spread of its labels, so that none takes over."""
    targets = problem.targets
    level, spread = candidate.scores.mean(axis=0), candidate.scores.std(axis=0)
    gains = SPREAD * targets.std(axis=0) / np.maximum(spread, 1e-12)
    # Hiding a label would also have lowered its class's level.
    held_out_level = level - (targets - candidate.held_out) / len(targets)

    def rescale(deviations: Floats) -> Floats:
        scores = gains * deviations
        return targets.mean(axis=0) + scores - scores.mean(axis=1, keepdims=True)

    return replace(
        candidate,
        description=f"{candidate.description}, balanced",
        scores=rescale(candidate.scores - level),
        held_out=rescale(candidate.held_out - held_out_level),
        preference=_FEW_LABELS_ODDS / problem.labels_per_class,
    )
