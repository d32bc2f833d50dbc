"""Fitting a graph to a table."""

import warnings
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from graphfit.core.certificate import Certificate
from graphfit.core.graph import Edges, Graph
from graphfit.fitting.assembly import prepare_vertices
from graphfit.fitting.models.lifts import build_problem
from graphfit.fitting.restarts import Checkpoint, starting_edges
from graphfit.fitting.solver.loop import Solver
from graphfit.fitting.spec import DEFAULT_TOL, GraphSpec
from graphfit.kernels.workers import Workers


def build_optimal(X: Any, spec: GraphSpec) -> Graph:
    """The soft, hard or non-degree graph, with its certificate."""
    softness, tol, progress = spec.softness, float(spec.tol or DEFAULT_TOL), spec.progress
    saved = None if spec.checkpoint is None else Checkpoint(spec.checkpoint)

    with Workers(spec.n_jobs, spec.time_limit, spec.client) as workers:
        vertices = prepare_vertices(X, spec, workers)
        problem, settings = build_problem(
            vertices.cloud, softness, spec.lift, spec.radius, spec.sigma, workers
        )
        parameters = ({} if softness is None else {"alpha": softness}) | {"tol": tol} | settings
        rows = problem.space.cloud.rows
        start = (saved and saved.load(vertices.points)) or spec.start
        initial = None if start is None else starting_edges(start, rows, len(vertices.points))
        solver = Solver(problem, initial, tol, spec.certify, workers)

        def to_graph(edges: Edges, certificate: Certificate) -> Graph:
            between_rows = Edges(rows[edges.source], rows[edges.target], edges.weight)
            return vertices.join(between_rows, spec.model, parameters, certificate)

        def after_round() -> None:
            if saved is not None:
                saved.save_if_due(lambda: to_graph(*solver.snapshot()))
            if progress is not None:
                progress(solver.progress())

        edges, certificate = solver.solve(after_round)
    graph = to_graph(edges, certificate)
    if saved is not None:
        saved.save(graph)
    if certificate.status == "stopped":
        cause, remedy = (
            ("time limit", "Raise the time limit")
            if workers.out_of_time
            else ("limit on its effort", "Raise tol, merge near twins or drop far outliers")
        )
        warnings.warn(
            f"The fit reached the {cause} with a gap of {certificate.gap:.1e}. The graph is "
            f"feasible, but may not be optimal. {remedy}.",
            ConvergenceWarning,
            stacklevel=4,
        )
    return graph
