"""Fitting a graph to a table."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from graphfit.core.certificate import Certificate
from graphfit.core.graph import Edges, Graph
from graphfit.core.wording import option
from graphfit.fitting.assembly import prepare_rows
from graphfit.fitting.models.lifts import build_problem
from graphfit.fitting.restarts import Checkpoint, starting_edges
from graphfit.fitting.solver.loop import Solver
from graphfit.fitting.spec import DEFAULT_TOL, GraphSpec
from graphfit.kernels.workers import Workers


def build_optimal(X: Any, spec: GraphSpec) -> Graph:
    """The soft, hard or non-degree graph, with its certificate."""
    alpha, tol = spec.softness, float(spec.tol or DEFAULT_TOL)
    checkpoint = None if spec.checkpoint is None else Checkpoint(spec.checkpoint)

    with Workers(spec.n_jobs, spec.time_limit, spec.client) as workers:
        prepared, cloud = prepare_rows(X, spec, workers)
        problem, settings = build_problem(prepared, cloud, spec, workers)
        parameters = ({} if alpha is None else {"alpha": alpha}) | {"tol": tol} | settings
        rows = problem.space.cloud.rows.astype(np.int32)

        def to_graph(edges: Edges, *proof: Any) -> Graph:
            between_rows = Edges(rows[edges.source], rows[edges.target], edges.weight)
            return prepared.join(between_rows, spec.model, parameters, *proof)

        no_edges = Edges(rows[:0], rows[:0], np.empty(0))
        saved = None if checkpoint is None else checkpoint.load(to_graph(no_edges))
        if saved is not None and _is_proven(saved, tol):
            return replace(saved, parameters={**saved.parameters, "tol": tol})
        start = saved or spec.start
        initial = None if start is None else starting_edges(start, rows, len(prepared.table))

        def after_round(solver: Solver) -> None:
            if checkpoint is not None:
                checkpoint.save_if_due(lambda: to_graph(*solver.snapshot(), solver.witness()))
            if spec.progress is not None:
                spec.progress(solver.progress())

        solved = Solver(problem, initial, tol, spec.certify, workers).solve(after_round)
    del problem, cloud  # building the graph needs the memory
    graph = to_graph(*solved)
    if checkpoint is not None:
        graph = checkpoint.save(graph)
    assert graph.certificate is not None
    if shortcoming := _shortcoming(graph.certificate, workers.out_of_time):
        from sklearn.exceptions import ConvergenceWarning  # slow to import

        warnings.warn(shortcoming, ConvergenceWarning, stacklevel=4)
    return graph


def _is_proven(graph: Graph, tol: float) -> bool:
    proof = graph.certificate
    return bool(graph.witness and proof and proof.status == "optimal" and proof.gap <= tol)


def _shortcoming(certificate: Certificate, out_of_time: bool) -> str | None:
    """What the user must be told about a fit that did not do what was asked."""
    if certificate.status == "optimal" and not certificate.lower_bound:
        return (
            "The optimum is 0: the rows surround the origin, so very many graphs rebuild them "
            f"exactly, and this one is arbitrary. Use {option('lift', 'plane')}."
        )
    if certificate.status in ("optimal", "unproven"):
        return None
    cause, remedy = "reached the limit on its effort", f"Raise {option('tol')}"
    if certificate.status == "stationary":
        cause = "could improve the weights no further, and ended"
    elif out_of_time:
        cause, remedy = "reached the time limit", f"Raise {option('time_limit')}"
    return (
        f"The fit {cause} with a gap of {certificate.gap:.1e}. The graph is feasible, but is not "
        f"proven optimal. {remedy}."
    )
