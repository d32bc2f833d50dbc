"""Poisson learning (Calder, Cook, Thorpe and Slepčev, 2020): labels are sources, not clamps."""

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats
from graphfit.learn.methods.labelled_graph import Candidate, LabelledGraph
from graphfit.linalg.solves import LaplacianSolver

_N_FOLDS = 10
_TOLERANCE = 1e-8
# Scores that spread as widely as the targets do would be overconfident.
SPREAD = 0.8


def poisson_candidate(problem: LabelledGraph) -> Candidate:
    """Solve ``L u = targets - their mean`` in each component, and test it on ten folds."""
    weights = problem.graph.weighted("affinity")
    labelled, targets = problem.labelled, problem.targets
    components = problem.graph.components(across_gaps=True)
    members = sparse.csr_array((np.ones(len(components)), (components, np.arange(len(components)))))
    masses = np.maximum(weights.sum(axis=1), np.finfo(np.float64).tiny)
    # Sources sum to 0 in each component, so nothing flows through its one leak.
    leak = np.zeros(len(components))
    grounded = labelled[np.unique(components[labelled], return_index=True)[1]]
    leak[grounded] = np.maximum(masses[grounded], masses.mean())
    solver = LaplacianSolver(weights, leak, problem.workers)
    responses = None
    if len(labelled) < _N_FOLDS * targets.shape[1]:
        responses = solver.solve(problem.scatter(np.eye(len(labelled))), _TOLERANCE)

    def learn(is_seen: Floats) -> Floats:
        seen = is_seen * problem.counts[:, None] / problem.counts.mean()
        counts = members @ problem.scatter(seen)
        means = members @ problem.scatter(seen * targets) / np.maximum(counts, 1e-300)
        means[counts[:, 0] == 0] = targets.mean(axis=0)
        sources = seen * (targets - means[components[labelled]])
        if responses is None:
            potential = solver.solve(problem.scatter(sources), _TOLERANCE)
        else:
            potential = responses @ sources
        levels = members @ (masses[:, None] * potential) / (members @ masses)[:, None]
        potential -= levels[components]
        if problem.labels.has_classes:  # the largest potential wins, however rare its labels
            means = (means > 0) / (means > 0).sum(axis=1, keepdims=True)
        size = np.sqrt((potential**2).mean())
        gain = SPREAD * np.sqrt((sources**2).sum() / seen.sum() / targets.shape[1])
        return means[components] + (gain / size * potential if size else 0)

    folds = np.empty(len(labelled), dtype=int)
    folds[np.argsort(targets.argmax(axis=1), kind="stable")] = np.arange(len(labelled)) % _N_FOLDS
    held_out = targets.copy()
    for fold in np.unique(folds) if len(labelled) > 1 else ():
        hidden = folds == fold
        held_out[hidden] = learn(1.0 - hidden[:, None])[labelled[hidden]]
    scores = learn(np.ones((len(labelled), 1)))
    return Candidate(scores, problem.leave_row_out(held_out))
