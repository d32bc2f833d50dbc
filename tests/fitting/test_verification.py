"""`verify` accepts every true certificate, and no false one."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from oracles import clarabel_optimum
from typer.testing import CliRunner

from graphfit import Witness, fit_graph, knn_graph, load_graph, verify
from graphfit.cli.app import app
from graphfit.core.graph import Edges
from graphfit.fitting.models.degrees import DegreeProblem

MODELS = {
    "soft": {},
    "hard": {"model": "hard"},
    "cosine": {"metric": "cosine"},
    "scaled": {"scale": "standard"},
    "soft sphere": {"lift": "sphere"},
    "hard centred sphere": {"model": "hard", "lift": "centered-sphere"},
    "soft gaussian": {"lift": "gaussian"},
    "raw": {"model": "nondegree"},
    "plane": {"model": "nondegree", "lift": "plane"},
    "sphere": {"model": "nondegree", "lift": "sphere"},
    "gaussian": {"model": "nondegree", "lift": "gaussian"},
}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.fixture(scope="module", params=MODELS)
def graph(request):
    """More rows than one block, with a constant column, copies and near twins."""
    X = np.c_[normal(600, 4) + 5, np.full(600, 3.0)]
    X = np.r_[X[:5], X, X[5:9] + 1e-4 * np.eye(5)[0]]
    return fit_graph(X, merge=0.1, **MODELS[request.param])


def reweighted(graph, place, factor):
    source, target, weight = graph.edges
    weight = np.where(np.arange(len(weight)) == place, weight * factor, weight)
    return replace(graph, adjacency=Edges(source, target, weight).to_adjacency(graph.n_vertices))


def test_a_saved_proof_holds(graph, tmp_path):
    graph.save(tmp_path / "graph.npz")
    result, stated = verify(load_graph(tmp_path / "graph.npz")), graph.certificate
    assert result.faults == ()
    assert (graph.n_copies, graph.n_near_twins) >= (9, 4)
    assert result.objective == pytest.approx(stated.objective, rel=1e-9)
    assert result.lower_bound == pytest.approx(stated.lower_bound, rel=1e-9)
    assert 0 < result.gap <= 1e-4


@pytest.mark.parametrize("factor", [0.99, 1.01, -1, np.nan])
def test_a_changed_weight_fails(graph, factor):
    weight = graph.edges.weight
    for place in (np.argmax(weight * (weight != 1)), np.argmax(weight == 1)):  # an edge, and a tie
        assert not verify(reweighted(graph, place, factor))


@pytest.mark.parametrize("factor", [0.99, 1.01, np.nan])
def test_a_changed_witness_fails(graph, factor):
    residuals, multipliers = graph.witness.residuals, graph.witness.multipliers
    factors = np.where(multipliers == multipliers.max(), factor, 1)
    assert not verify(replace(graph, witness=Witness(residuals, multipliers * factors)))
    assert not verify(replace(graph, witness=Witness(residuals * factors[:, None], multipliers)))


def test_a_higher_bound_needs_more_than_higher_multipliers():
    graph = fit_graph(normal(700, 3), "hard")
    stated, factor = graph.certificate, 1 + 1e-6
    bound = stated.lower_bound * factor**2
    forged = replace(
        graph,
        witness=Witness(graph.witness.residuals, graph.witness.multipliers * factor),
        certificate=replace(stated, lower_bound=bound, gap=1 - bound / stated.objective),
    )
    assert "reduced cost" in verify(forged).faults[0]
    assert verify(forged).lower_bound == 0


def test_other_false_statements_fail():
    X = normal(60, 3)
    graph = fit_graph(np.r_[X, X[:1]], tol=1e-2)
    moved = np.r_[X, X[1:2]]
    forgeries = {
        "no witness": replace(graph, witness=None),
        "one row for each": replace(graph, witness=Witness(X[:5], np.ones(5))),
        "not near": replace(graph, points=moved),
        "fall short": replace(graph, parameters={**graph.parameters, "alpha": 0.09}),
        "above tol": replace(graph, parameters={**graph.parameters, "tol": 1e-12}),
        "The gap is": replace(graph, certificate=replace(graph.certificate, gap=-1e-3)),
    }
    assert verify(graph)
    for fault, forged in forgeries.items():
        assert fault in verify(forged).faults[0]
    with pytest.raises(ValueError, match="Only a fitted graph"):
        verify(knn_graph(X))


@pytest.mark.parametrize(("shift", "factor"), [(1e9, 1), (0, 1e-130), (0, 1e130)])
def test_units_do_not_matter(shift, factor):
    assert verify(fit_graph(normal(80, 4) * factor + shift)).faults == ()


def test_the_bound_of_many_blocks_lies_below_another_solvers_optimum():
    """Clarabel gets the fitted edges and many more, so its optimum is near the true one."""
    X = normal(700, 3)
    graph = fit_graph(X)
    pairs = (graph.adjacency + knn_graph(X, 15).adjacency).nonzero()
    optimum = clarabel_optimum(X, 0.1, tuple(ends[pairs[0] < pairs[1]] for ends in pairs))
    assert optimum * (1 - 1e-4) <= verify(graph).lower_bound <= optimum


def test_a_bound_above_the_objective_is_an_error(monkeypatch):
    value = DegreeProblem._value
    monkeypatch.setattr(DegreeProblem, "_value", lambda *arguments: 1.01 * value(*arguments))
    with pytest.raises(RuntimeError, match="exceeds the objective"):
        fit_graph(normal(50, 3))


def test_the_check_loads_none_of_the_solver():
    code = "import sys, graphfit; graphfit.verify; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "graphfit.fitting.verification" in loaded
    assert not any(name in loaded for name in ("numba", ".solver", ".kernels", "graphfit.search"))


def test_the_command(tmp_path):
    graph, path = fit_graph(normal(50, 3)), str(tmp_path / "graph.npz")
    old = str(Path(__file__).parents[1] / "data" / "graph-v1.npz")
    graph.save(path)
    result = CliRunner().invoke(app, ["verify", path, "--json"])
    assert (result.exit_code, json.loads(result.stdout)["verified"]) == (0, True)
    reweighted(graph, 0, 2).save(path)
    for file, fault in ((path, "objective"), (old, "no witness")):
        result = CliRunner().invoke(app, ["verify", file])
        assert result.exit_code == 1
        assert fault in result.stdout.splitlines()[1] + result.stdout.splitlines()[2]
