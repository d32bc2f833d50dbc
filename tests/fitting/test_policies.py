"""The solver's decisions, each on its own, and the counts of work that they lead to."""

import logging
import math

import numpy as np
import pytest
from oracles import check_feasible
from sklearn.exceptions import ConvergenceWarning

from graphfit import fit_graph, verify
from graphfit.fitting.models.degrees import DegreeProblem
from graphfit.fitting.solver.interfaces import Bound
from graphfit.fitting.solver.search_policy import SearchPolicy
from graphfit.fitting.solver.stopping import Standing, has_levelled, is_exhausted, is_still, verdict
from graphfit.fitting.solver.sweep_policy import (
    CALM,
    FULL,
    LAGGING,
    LIGHT,
    PLAIN,
    SHUFFLED,
    STEADY,
    SweepPolicy,
)

SMALL, LARGE = 1e-5, 1e-2


@pytest.mark.parametrize(
    ("standing", "status"),
    [
        (Standing(SMALL, SMALL, LARGE, False, False), "optimal"),
        (Standing(SMALL, LARGE, LARGE, False, False), None),
        (Standing(SMALL, LARGE, LARGE, True, False), "optimal"),
        (Standing(SMALL, LARGE, LARGE, False, True), "optimal"),
        (Standing(LARGE, SMALL, SMALL, False, False), None),
        (Standing(LARGE, SMALL, SMALL, True, False), "stationary"),
        (Standing(LARGE, SMALL, LARGE, True, False), None),
        (Standing(2e-4, SMALL, SMALL, True, False), None),
        (Standing(LARGE, SMALL, LARGE, False, True), "stopped"),
    ],
)
def test_the_stopping_rule(standing, status):
    assert verdict(standing, 1e-4) == status


def test_levelling_looks_back_a_third_of_the_sweeps():
    assert not has_levelled([(30, 1.0)], 1.0, 1e-4)
    assert not has_levelled([(20, 1.1), (28, 1.0), (30, 1.0)], 1.0, 1e-4)
    assert has_levelled([(10, 1.1), (20, 1.001), (30, 1.0)], 1.0, 1e-4)


def test_gains_that_fall_fast_have_levelled_once_the_candidates_are_solved():
    fast, slow = ([(4, first), (8, 1.05), (12, 1.0)] for first in (1.8, 1.15))
    assert has_levelled(fast, 0.03, 1e-4)
    assert not has_levelled(fast, 0.5, 1e-4)
    assert not has_levelled(slow, 0.03, 1e-4)
    assert has_levelled(slow, 0.03, 0.06)


def test_in_a_brisk_solve_the_gains_fall_ever_faster():
    gains = [(4, 1.52), (8, 1.1), (12, 1.0)]
    assert has_levelled(gains, 0.08, 1e-4, is_brisk=True)
    assert not has_levelled(gains, 0.03, 1e-4)
    assert not has_levelled(gains, 0.4, 1e-4, is_brisk=True)


def test_a_setback_has_not_levelled():
    assert not has_levelled([(10, 1.1), (20, 1.0), (30, 50.0)], 0.01, 1e-4)
    by_chance = [(10, 1.1), (20, 1.0), (25, 9.0), (30, 1.0)]
    assert not has_levelled(by_chance, 1.0, 1e-4, is_lagging=True)
    assert has_levelled(by_chance, 0.01, 1e-4, is_lagging=True)


@pytest.mark.parametrize("seed", [6, 7, 34, 36])
def test_a_setback_in_the_last_round_is_not_kept(seed):
    generator = np.random.default_rng(seed)
    X = np.cumsum(generator.normal(size=(300, 1)), 0) @ generator.normal(size=(1, 6))
    quick, proven = (fit_graph(X, alpha=0.01, certify=c).certificate for c in (False, True))
    assert quick.objective < 1.04 * proven.lower_bound


def test_a_last_round_is_left_out_only_after_one_that_gained_little():
    assert is_still(1.001, 1.0, 1e-4)
    assert not is_still(1.01, 1.0, 1e-4)
    assert is_still(1.01, 1.0, 0.05)
    assert not is_still(1.0, 1.001, 1e-4)
    assert not is_still(math.inf, 1.0, 1e-4)


def test_a_round_goes_most_of_the_way_to_the_goal_at_the_present_pace():
    policy = SweepPolicy(1e-4)
    for count, error in (50, 0.04), (10, 0.02):
        policy.record(count, 0.5, error)
    assert [policy.round_length(goal) for goal in (math.inf, 0.019, 0.005, 1e-9)] == [8, 8, 14, 30]


def test_a_tilted_scan_that_finds_nothing_does_not_end_the_growth():
    for error, is_tilted in (0.5, True), (0.01, False):
        policy = SearchPolicy(1000, 1e-4, math.inf, 4000, certify=True)
        assert bool(policy.sample_for("scan", error).tilt) == is_tilted
        policy.record("scan", 4, 0, error)
        assert policy.is_growing == is_tilted
        assert not policy.sample_for("scan", error).tilt


def test_effort_is_limited_by_the_size_of_the_problem():
    assert not is_exhausted(100, 50_000, 10**7, 20)
    assert is_exhausted(10_000, 50_000, 10**10, 20)
    assert is_exhausted(100, 200_000, 10**7, 20)
    assert is_exhausted(100, 1000, 10**5, 200)


def styles(curvature, errors):
    policy, seen = SweepPolicy(1e-4), []
    for error in errors:
        assert policy.round_length() % 2 == 0
        policy.record(policy.round_length(), curvature, error)
        seen += [policy.style] * (policy.style not in seen)
    return seen


def test_the_style_follows_the_curvature_and_the_progress():
    assert styles(0.9, 0.5 ** np.arange(8)) == [PLAIN]
    assert styles(0.9, 0.9 ** np.arange(130)) == [PLAIN, SHUFFLED, FULL]
    assert styles(0.5, 0.5 ** np.arange(20)) == [PLAIN, LIGHT]
    assert styles(0.01, 0.5 ** np.arange(20)) == [PLAIN, LIGHT, FULL]
    assert styles(0.5, 0.9 ** np.arange(80)) == [PLAIN, LIGHT, FULL]
    assert set(styles(0.5, np.ones(80))) == {PLAIN, LIGHT, FULL, CALM, STEADY}


@pytest.mark.parametrize("fall", [0.7, 1.0])
def test_flat_data_lags_until_even_shorter_steps_stall(fall):
    policy, seen = SweepPolicy(1e-4, can_lag=True), []
    for error in fall ** np.arange(60):
        policy.record(policy.round_length(), 0.001, error)
        seen += [policy.style] * (policy.style not in seen)
    lagging = [style.relaxation / LAGGING.relaxation for style in seen if style.uptake < 1]
    assert (lagging, FULL in seen) == (([1], False) if fall < 1 else ([1, 0.5], True))


def flat_points(kind):
    generator = np.random.default_rng(1)
    plane = generator.random((4000, 2))
    if kind == "sheet":  # wide enough to be swept in float32
        return np.round(plane, 3) @ generator.standard_normal((2, 9))
    return plane if kind == "plane" else generator.standard_normal((4000, 3))


@pytest.mark.parametrize("kind", ["plane", "ball", "sheet"])
def test_lagging_proves_the_same_optimum_as_momentum_in_fewer_sweeps(kind, monkeypatch):
    points, lagging, momentum = flat_points(kind), [], []
    graph = fit_graph(points, progress=lagging.append)
    assert (fit_graph(points, n_jobs=1).adjacency != graph.adjacency).nnz == 0
    monkeypatch.setattr(SweepPolicy, "_lagging", lambda *_: FULL)
    other = fit_graph(points, progress=momentum.append).certificate
    assert graph.certificate.status == other.status == "optimal"
    assert not verify(graph).faults
    assert graph.certificate.objective == pytest.approx(other.objective, rel=1e-4)
    assert lagging[-1].sweeps < 0.6 * momentum[-1].sweeps


@pytest.mark.parametrize("seed", range(8))
def test_flat_data_with_no_proof_ends_near_the_optimum(seed):
    generator = np.random.default_rng(seed)
    walk = np.cumsum(generator.standard_normal((400, 2)), axis=0)
    points, alpha = np.sin(walk @ generator.standard_normal((2, 6)) / 20), [0.1, 0.01][seed % 2]
    bound = fit_graph(points, alpha=alpha).certificate.lower_bound
    assert fit_graph(points, alpha=alpha, certify=False).certificate.objective < 1.03 * bound


def test_a_fit_with_no_proof_never_ends_on_nearby_searches_alone():
    points, reports = np.random.default_rng(0).normal(size=(10_000, 8)), []
    fit_graph(points, certify=False, progress=reports.append)
    assert reports[-1].scans >= 1


def test_sweeps_are_shuffled_again_if_the_curvature_was_misjudged():
    policy = SweepPolicy(1e-4)
    for curvature, style in (0.5, PLAIN), (0.5, LIGHT), (0.85, LIGHT), (1.0, SHUFFLED):
        policy.record(policy.round_length(), curvature, 0.1)
        assert policy.style == style


@pytest.mark.parametrize("model", ["soft", "hard"])
def test_many_dimensions_need_few_sweeps_and_scans(model):
    points, reports = np.random.default_rng(0).standard_normal((1500, 200)), []
    graph = fit_graph(points, model, progress=reports.append)
    assert graph.certificate.status == "optimal"
    assert not verify(graph).faults
    assert reports[-1].sweeps < 200
    assert reports[-1].scans < 8


def test_momentum_is_dropped_sooner_near_the_end():
    policy = SweepPolicy(1e-4)
    for error, wanted in (1e-2, False), (5e-4, True):
        policy.record(2000, 0.01, error)
        assert policy.wants_restart(policy.sweeps // 2) == wanted


def searches(n_points, added, nearby_cost=14.0, certify=True):
    """The searches that follow each other, if each finds so many pairs a point."""
    policy, seen = SearchPolicy(n_points, 1e-4, nearby_cost, 4000, certify=certify), []
    for share in added:
        seen.append(policy.next_search(8, 0.0, False))
        policy.record(seen[-1], 8, share * n_points, 0.0)
    return seen


def test_cheap_searches_come_first_while_they_find_enough():
    assert searches(20_000, [2, 2, 0.1, 0]) == ["nearby", "nearby", "nearby", "scan"]
    assert searches(200, [2, 2, 2]) == ["nearby", "nearby", "scan"]
    assert searches(20_000, [2, 2], nearby_cost=math.inf) == ["scan", "scan"]
    assert searches(10**5, [0.1, 0.01, 0]) == ["nearby", "sample", "scan"]
    assert "scan" not in searches(20_000, [2] * 20, certify=False)
    assert searches(3000, [2] * 2, nearby_cost=400, certify=False) == ["sample", "sample"]
    assert searches(30_000, [2] * 2, nearby_cost=400, certify=False) == ["sample", "nearby"]


def test_a_late_scan_waits_for_the_error_to_fall():
    policy = SearchPolicy(20_000, 1e-4, 14.0, 4000, certify=True)
    policy.record("scan", 20, 300_000, 0.4)
    policy.record("scan", 100, 3000, 0.2)
    assert policy.next_search(150, 0.1, False) is None
    assert policy.next_search(150, 0.01, False) == "scan"
    assert policy.next_search(150, 3e-4, False) is None
    assert policy.next_search(150, 1e-5, False) == "scan"
    assert policy.next_search(5000, 0.1, False) == "scan"


def test_a_nearby_search_stands_in_for_a_late_scan_that_would_cost_too_much():
    policy = SearchPolicy(500_000, 1e-4, 10.0, 4000, certify=True)
    policy.record("sample", 40, 50_000, 0.04)
    assert policy.next_search(50, 0.02, False) is None
    assert policy.next_search(60, 0.005, False) == "nearby"
    policy.record("nearby", 60, 10_000, 0.005)
    assert policy.next_search(90, 5e-4, False) is None
    assert policy.next_search(120, 5e-5, False) == "scan"


def shapes():
    rng = np.random.default_rng(0)
    normal, turns = rng.standard_normal, 20 * rng.random(1500)
    towns = rng.random((30, 2))[rng.zipf(1.5, 300) % 30] * 10
    return {
        "gaussian": normal((3000, 8)),
        "wide": normal((800, 10)) @ normal((10, 120)) + normal((800, 120)),
        "planar": rng.random((2000, 2)),
        "helix": np.c_[np.cos(turns), np.sin(turns), turns / 5] + 0.01 * normal((1500, 3)),
        "lattice": rng.integers(0, 6, (2000, 6)).astype(float),
        "two widths": np.r_[normal((150, 3)), 5 + normal((150, 3)) / 1e4],
        "towns": towns + normal((300, 2)) * np.exp(1.5 * normal((300, 1)) - 4),
        "log-normal": np.exp(3 * normal((300, 3))),
        "outlier": np.r_[normal((300, 4)), [[1000.0] * 4]],
    }


@pytest.mark.parametrize(
    ("shape", "most_sweeps", "most_scans"),
    [
        ("gaussian", 160, 6),
        ("wide", 130, 7),
        ("planar", 3500, 16),
        ("helix", 3000, 20),
        ("lattice", 200, 7),
    ],
)
def test_ceilings_on_the_work(shape, most_sweeps, most_scans):
    reports = []
    check_feasible(fit_graph(shapes()[shape], progress=reports.append))
    assert reports[-1].gap <= 1e-4
    assert reports[-1].sweeps <= most_sweeps
    assert reports[-1].scans <= most_scans


@pytest.mark.parametrize("model", ["soft", "hard", "nondegree"])
@pytest.mark.parametrize("shape", ["two widths", "towns", "log-normal", "outlier"])
def test_mixed_scales_are_solved(shape, model):
    lift = "plane" if model == "nondegree" else None
    graph = fit_graph(shapes()[shape], model, lift=lift, scale="auto", merge=0.1)
    assert graph.certificate.status == "optimal"
    assert verify(graph).faults == ()


def test_optimal_weights_with_no_proof_are_stationary_and_warn(monkeypatch):
    X = shapes()["gaussian"][:200]
    optimum = fit_graph(X).certificate.objective
    monkeypatch.setattr(DegreeProblem, "bound", lambda *arguments: Bound(0.0))
    with pytest.warns(ConvergenceWarning, match="no further.*gap of 1.0e"):
        certificate = fit_graph(X).certificate
    assert (certificate.status, certificate.lower_bound) == ("stationary", 0)
    assert certificate.objective == pytest.approx(optimum, rel=1e-4)


def test_each_decision_is_logged(caplog):
    reports = []
    with caplog.at_level(logging.DEBUG, "graphfit"):
        fit_graph(shapes()["gaussian"], progress=reports.append)
    assert sum(" sweeps, error " in line for line in caplog.messages) == len(reports)
    assert sum(line.startswith("scan found") for line in caplog.messages) == reports[-1].scans
