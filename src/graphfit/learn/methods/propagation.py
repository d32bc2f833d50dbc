"""From targets on a few vertices to scores on all of them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.neighbors import NearestNeighbors

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.kernels.workers import Workers
from graphfit.learn.methods.gaussian_process import gaussian_process_candidates
from graphfit.learn.methods.harmonic import Harmonic
from graphfit.learn.methods.label_dimension import label_dimension_candidate
from graphfit.learn.methods.poisson import poisson_candidate
from graphfit.learn.methods.problem import Candidate, Problem
from graphfit.learn.methods.selection import Choice, blend_in, choose
from graphfit.learn.methods.trends import Trend, fit_smooth_trend, mix_trends
from graphfit.learn.vertices import Vertices
from graphfit.linalg.solves import DENSE_LIMIT

Method = Literal["auto", "harmonic", "poisson", "gp", "label-dimension"]
# These average labels over the adjacency as it is, so their scores are probabilities already.
AVERAGING = ("harmonic", "label-dimension")
_EXACT, _ROUGH = 1e-11, 3e-3
# With fewer values than this, nothing shows that a regression should do more than interpolate.
_LEAST_VALUES_TO_CHOOSE = 5
_LEAST_LABELS_A_CLASS_FOR_SMOOTH = 5
_MAX_POISSON_LABELS = 64


@dataclass(frozen=True, eq=False)
class Propagation:
    """Scores on every vertex, and how they were reached.

    Attributes
    ----------
    scores : ndarray of shape (n_vertices, n_outputs)
        On a labelled vertex this is its target with the noise smoothed away.
    trend : Trend or None
        The part of `scores` that is a formula in the coordinates.
    held_out : ndarray of shape (n_labelled, n_outputs)
        Each labelled vertex's scores, with its target hidden from the method and from the choice.
    testable : ndarray of shape (n_labelled,)
        Where `held_out` had anything to go on.
    unreached : ndarray of shape (n_vertices,)
        The vertices whose part of the graph has no label.
    method : str
        The method with the largest share.
    selection : dict
        The share of each setting that has one, largest first.
    """

    scores: Floats
    trend: Trend | None
    held_out: Floats
    testable: Booleans
    unreached: Booleans
    method: str
    selection: dict[str, float]


def propagate(
    vertices: Vertices,
    labelled: Integers,
    targets: Floats,
    counts: Floats,
    *,
    has_classes: bool,
    method: Method,
    workers: Workers,
) -> Propagation:
    """Spread `targets` from the `labelled` vertices, which pool `counts` rows each."""
    if method == "auto" and not has_classes and len(labelled) < _LEAST_VALUES_TO_CHOOSE:
        method = "harmonic"
    near = vertices.reached_from(labelled, across_gaps=False)
    reached = vertices.reached_from(labelled, across_gaps=True) if method in AVERAGING else near
    positions = np.cumsum(reached)[labelled] - 1
    problem = Problem(vertices.subset(reached), positions, targets, counts, has_classes, workers)
    candidates = _candidates(problem, method)
    choice = choose(problem, candidates)
    if method == "auto":
        candidates, choice = _with_smooth_trend(problem, candidates, choice)
    chosen = [(float(s), c) for s, c in zip(choice.shares, candidates, strict=True) if s > 0]
    chosen.sort(key=lambda pair: -pair[0])

    scores = np.tile(np.average(targets, axis=0, weights=counts), (len(vertices), 1))
    scores[reached] = sum(share * candidate.scores for share, candidate in chosen)
    if vertices.points is not None and not reached.all():
        search = NearestNeighbors(n_neighbors=1).fit(vertices.points[reached])
        nearest = search.kneighbors(vertices.points[~reached], return_distance=False)[:, 0]
        scores[~reached] = scores[reached][nearest]
    by_method = {c.method: sum(s for s, d in chosen if d.method == c.method) for _, c in chosen}
    return Propagation(
        scores,
        mix_trends([(share, candidate.trend) for share, candidate in chosen if candidate.trend]),
        choice.held_out,
        problem.testable,
        ~near,
        max(by_method, key=by_method.__getitem__),
        {candidate.description: share for share, candidate in chosen},
    )


def _candidates(problem: Problem, method: Method) -> list[Candidate]:
    is_damped = problem.vertices.damping is not None
    if method == "label-dimension":
        return [label_dimension_candidate(problem)]
    if method == "poisson":
        return [poisson_candidate(problem, "affinity" if is_damped else "adjacency", 1e-8)]
    harmonic = Harmonic(problem, "adjacency")
    if method == "harmonic":
        return [harmonic.candidate(_EXACT)]
    interpolated = harmonic.candidate(_ROUGH)
    found = gaussian_process_candidates(problem, harmonic, interpolated.scores)
    if method == "auto":
        found.append(interpolated)
        if is_damped and len(problem.vertices) <= DENSE_LIMIT:
            found.append(Harmonic(problem, "affinity").candidate(_ROUGH))
        if len(problem.labelled) <= _MAX_POISSON_LABELS:
            found.append(
                poisson_candidate(problem, "affinity" if is_damped else "adjacency", _ROUGH)
            )
    return found


def _with_smooth_trend(
    problem: Problem, candidates: list[Candidate], choice: Choice
) -> tuple[list[Candidate], Choice]:
    points = problem.vertices.points
    if points is None or problem.labels_per_class < _LEAST_LABELS_A_CLASS_FOR_SMOOTH:
        return candidates, choice
    mean, trend, held_out = fit_smooth_trend(points, problem.labelled, problem.targets)
    blend = blend_in(problem, choice, held_out)
    # Evaluating the trend everywhere is slow, so it waits until the trend has a share.
    scores = mean + trend(points) if blend.shares[-1] else mean
    return [*candidates, Candidate("gp", "smooth trend", scores, held_out, trend)], blend
