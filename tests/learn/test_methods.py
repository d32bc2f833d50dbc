"""Each method against a plain dense twin, and each held-out shortcut against real refits."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

import graphfit as gf
from graphfit.kernels.workers import Workers
from graphfit.learn.methods import gaussian_process, trends
from graphfit.learn.methods.gaussian_process import bounded_misses
from graphfit.learn.methods.harmonic import Harmonic
from graphfit.learn.methods.poisson import poisson_candidate
from graphfit.learn.methods.priors import KernelPrior, RoughPrior, SparsePrior
from graphfit.learn.methods.problem import Candidate, Problem
from graphfit.learn.methods.selection import choose
from graphfit.learn.vertices import Vertices


@pytest.fixture(scope="module")
def problem():
    generator = np.random.default_rng(0)
    graph = gf.fit_graph(generator.standard_normal((120, 4)))
    vertices = Vertices.of(graph, graph.points)
    labelled = np.sort(generator.choice(120, 12, replace=False))
    targets = np.eye(3)[vertices.points[labelled, :3].argmax(axis=1)]
    with Workers(1) as workers:
        yield Problem(vertices, labelled, targets, generator.choice([1.0, 2], 12), True, workers)


def without(problem, i):
    names = ("labelled", "targets", "counts")
    return replace(problem, **{name: np.delete(getattr(problem, name), i, 0) for name in names})


def laplacian_of(weights):
    return np.diag(weights.sum(axis=1)) - weights.toarray()


def test_harmonic_held_out_values_are_those_of_refits(problem):
    held_out = Harmonic(problem, "adjacency").candidate(1e-10).held_out
    for i, vertex in enumerate(problem.labelled):
        refit = Harmonic(without(problem, i), "adjacency").candidate(1e-10)
        np.testing.assert_allclose(held_out[i], refit.scores[vertex], atol=1e-8)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_poisson_solves_its_equation(problem, n_outputs):
    problem = replace(problem, targets=problem.targets[:, :n_outputs], has_classes=n_outputs > 1)
    weights = problem.vertices.adjacency
    sources = problem.scatter(problem.targets - problem.targets.mean(axis=0))
    potential = np.linalg.pinv(laplacian_of(weights)) @ sources
    potential -= np.average(potential, axis=0, weights=weights.sum(axis=1))
    scores = poisson_candidate(problem, "adjacency", 1e-10).scores
    scores -= 1 / 3 if problem.has_classes else problem.targets.mean()
    np.testing.assert_allclose(scores / scores.max(), potential / potential.max(), atol=1e-7)


@pytest.mark.parametrize(("form", "power"), [(KernelPrior, 2), (SparsePrior, 2), (RoughPrior, 1)])
def test_priors_match_the_textbook_posterior(problem, form, power):
    weights, labelled = problem.vertices.weighted("affinity"), problem.labelled
    unit = weights / weights.sum(axis=1).mean()
    masses = np.diag(unit.sum(axis=1) + 0.05)
    half = np.linalg.inv(laplacian_of(unit) + (0.01 if power == 2 else 1e-5) * masses)
    kernel = half @ masses @ half if power == 2 else half
    precision = np.linalg.inv(kernel[np.ix_(labelled, labelled)] + np.diag(0.5 / problem.counts))
    block = problem.targets
    if form is SparsePrior:
        block = Harmonic(problem, "adjacency").extend(np.c_[block, problem.probes], 1e-3)
    found = form(problem, weights, 0.01, block).condition(0.5)
    tolerance = 0.1 if form is SparsePrior else 1e-6
    expected = kernel[:, labelled] @ precision @ problem.targets
    np.testing.assert_allclose(found.means, expected, atol=tolerance)
    np.testing.assert_allclose(found.precisions, precision.diagonal(), rtol=2 * tolerance)


def test_gaussian_process_held_out_values_are_those_of_refits(problem):
    def candidates(problem):
        search = gaussian_process._Search(problem, KernelPrior, 0.01)
        prior = KernelPrior(problem, problem.vertices.adjacency, 0.01, search._block)
        return search._with_noise(prior, 1.0, "adjacency", 0.4)

    for whole, refit in zip(candidates(problem), candidates(without(problem, 5)), strict=True):
        np.testing.assert_allclose(whole.held_out[5], refit.scores[problem.labelled[5]], atol=1e-6)


def test_smooth_trend_is_kernel_ridge_regression_with_a_free_mean(monkeypatch):
    monkeypatch.setattr(trends, "_NOISES", (0.05,))
    points = np.random.default_rng(0).standard_normal((60, 3))
    targets = 5 + np.sin(2 * points[:40, :1])
    mean, trend, held_out = trends.fit_smooth_trend(points, np.arange(40), targets)
    kernel = rbf_kernel(points, gamma=trend.sharpness) + 1e7

    def predict(n):
        return kernel[:, :n] @ np.linalg.solve(kernel[:n, :n] + 0.05 * np.eye(n), targets[:n])

    np.testing.assert_allclose(mean + trend(points), predict(40), atol=1e-4)
    np.testing.assert_allclose(held_out[39], predict(39)[39], atol=1e-4)


def test_choosing_among_many_guesses_does_not_flatter_them(problem):
    generator = np.random.default_rng(0)
    reported, best = [], []
    for _ in range(40):
        guesses = np.eye(3)[generator.integers(3, size=(100, 12))]
        choice = choose(problem, [Candidate("gp", "", guess, guess) for guess in guesses])
        truth = problem.targets.argmax(axis=1)
        reported.append(np.mean(choice.held_out.argmax(axis=1) != truth))
        best.append(np.mean(guesses[choice.shares.argmax()].argmax(axis=1) != truth))
    assert np.mean(best) < 0.45
    assert np.mean(reported) == pytest.approx(2 / 3, abs=0.08)


def test_a_precision_near_zero_cannot_make_a_huge_miss():
    pulls, precisions = np.array([[0.5, -0.25], [0.5, -0.25]]), np.array([2.0, 1e-9])
    misses = bounded_misses(pulls, precisions, np.eye(2))
    np.testing.assert_allclose(misses, [[0.25, -0.125], [2, -1]])
