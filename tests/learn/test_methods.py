"""Each method against a plain dense twin, and each held-out shortcut against real refits."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.gaussian_process.kernels import Matern

import graphfit as gf
from graphfit.kernels.workers import Workers
from graphfit.learn.labels import Labels
from graphfit.learn.methods import gaussian_process, smooth_trend
from graphfit.learn.methods.gaussian_process import with_free_mean
from graphfit.learn.methods.harmonic import Harmonic
from graphfit.learn.methods.labelled_graph import Candidate, LabelledGraph
from graphfit.learn.methods.poisson import poisson_candidate
from graphfit.learn.methods.priors import KernelPrior, RoughPrior, SparsePrior
from graphfit.learn.methods.selection import Setting, blend, choose
from graphfit.learn.methods.smooth_trend import SmoothFit, Tuning
from graphfit.learn.methods.trees import fit_trees
from graphfit.learn.vertices import DistinctGraph

WORKERS = Workers(1)


def labels_of(rows, targets, weights=None):
    weights = np.ones(len(rows)) if weights is None else weights
    return Labels.of(rows, targets, weights, None, has_classes=targets.shape[1] > 1)


def graph_of(points):
    graph = gf.fit_graph(points, tol=1e-2)
    return DistinctGraph.of(graph, graph.points)


@pytest.fixture(scope="module")
def problem():
    """Twelve labelled vertices, four of which have a second labelled row."""
    generator = np.random.default_rng(0)
    points = generator.standard_normal((120, 4))
    points = np.vstack([points, points[:4]])
    rows = np.r_[:12, 120:124]
    targets = np.eye(3)[np.r_[points[:12, :3].argmax(axis=1), 0, 1, 2, 0]]
    labels = labels_of(rows, targets, generator.choice([1.0, 2], 16))
    return LabelledGraph(graph_of(points), labels, WORKERS)


def refits(problem, learn):
    """Each label's scores from a fit to the others."""
    labels, graph = problem.labels, problem.graph
    others = (LabelledGraph(graph, labels[labels.rows != row], WORKERS) for row in labels.rows)
    return [learn(p).scores[graph.of_row[row]] for p, row in zip(others, labels.rows, strict=True)]


def laplacian_of(weights):
    return np.diag(weights.sum(axis=1)) - weights.toarray()


def harmonic(problem):
    return Harmonic(problem, problem.graph.adjacency).candidate()


def process(problem):
    block = np.column_stack([problem.targets, np.ones(len(problem.targets))])
    prior = KernelPrior(problem, problem.graph.adjacency, 0.01, block)
    setting = with_free_mean(problem, prior.condition(3.0), 3.0, 1.0)
    return Candidate(setting.scores(), setting.held_out)


@pytest.mark.parametrize("learn", [harmonic, process])
def test_held_out_scores_are_those_of_refits(problem, learn):
    np.testing.assert_allclose(learn(problem).held_out, refits(problem, learn), atol=1e-6)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_poisson_solves_its_equation(problem, n_outputs):
    targets = np.eye(3)[np.arange(12) % 3, :n_outputs]
    problem = LabelledGraph(problem.graph, labels_of(np.arange(12), targets), WORKERS)
    weights = problem.graph.weighted("affinity")
    sources = problem.scatter(problem.targets - problem.targets.mean(axis=0))
    potential = np.linalg.pinv(laplacian_of(weights)) @ sources
    potential -= np.average(potential, axis=0, weights=weights.sum(axis=1))
    scores = poisson_candidate(problem).scores - 1 / 3
    np.testing.assert_allclose(scores / scores.max(), potential / potential.max(), atol=1e-7)


@pytest.mark.parametrize(("form", "power"), [(KernelPrior, 2), (SparsePrior, 2), (RoughPrior, 1)])
def test_priors_match_the_textbook_posterior(problem, form, power):
    weights, labelled = problem.graph.weighted("affinity"), problem.labelled
    unit = weights / weights.sum(axis=1).mean()
    masses = np.diag(unit.sum(axis=1) + 0.05)
    half = np.linalg.inv(laplacian_of(unit) + (0.01 if power == 2 else 1e-5) * masses)
    kernel = half @ masses @ half if power == 2 else half
    precision = np.linalg.inv(kernel[np.ix_(labelled, labelled)] + np.diag(0.5 / problem.counts))
    block = problem.targets
    if form is SparsePrior:
        block = Harmonic(problem, weights).extend(np.c_[block, problem.probes], 1e-3)
    found = form(problem, weights, 0.01, block).condition(0.5)
    tolerance = 0.1 if form is SparsePrior else 1e-6
    expected = kernel[:, labelled] @ precision @ problem.targets
    np.testing.assert_allclose(found.means(), expected, atol=tolerance)
    np.testing.assert_allclose(found.precisions, precision.diagonal(), rtol=2 * tolerance)


@pytest.mark.parametrize("width", [1, 6], ids=["long", "short"])
def test_the_hitting_time_is_that_of_a_dense_solve(width):
    graph = graph_of(np.random.default_rng(0).random((1300, width)))
    problem = LabelledGraph(graph, labels_of(np.arange(8), np.eye(2)[np.arange(8) % 2]), WORKERS)
    free = np.delete(np.arange(len(graph)), problem.labelled)
    system = laplacian_of(graph.adjacency)[np.ix_(free, free)]
    expected = np.median(np.linalg.solve(system, system.diagonal()))
    assert Harmonic(problem, graph.adjacency).hitting_time == pytest.approx(expected, rel=0.1)


def test_rough_kernel_columns_give_nearly_the_exact_posterior():
    rows, truth = make_blobs(1500, 6, centers=5, cluster_std=4, random_state=0)
    problem = LabelledGraph(
        graph_of(rows), labels_of(np.arange(20), np.eye(5)[truth[:20]]), WORKERS
    )
    exact, rough = (
        KernelPrior(problem, problem.graph.adjacency, 1e-3, problem.targets, rough=rough).condition(
            0.03
        )
        for rough in (False, True)
    )
    np.testing.assert_allclose(rough.means(), exact.means(), atol=5e-3)
    np.testing.assert_allclose(rough.precisions, exact.precisions, rtol=5e-3)


def probed_and_exact(monkeypatch, rows, labels):
    """Held-out scores by the sparse precision, which needs over 1,200 rows, and by the kernel."""
    problem = LabelledGraph(graph_of(rows), labels, WORKERS)
    monkeypatch.setattr(gaussian_process, "_MAX_KERNEL_CELLS", 0)
    probed = gaussian_process.gaussian_process_candidate(problem).held_out
    monkeypatch.setattr(gaussian_process, "DENSE_LIMIT", len(rows))
    return probed, gaussian_process.gaussian_process_candidate(problem).held_out


@pytest.mark.parametrize("n_islands", [1, 40])
def test_probes_estimate_the_exact_held_out_scores(monkeypatch, n_islands):
    """Islands, such as categories make, couple their labels strongly."""
    rows, truth = make_blobs(1500, 5, centers=3, cluster_std=6, random_state=0)
    generator = np.random.default_rng(0)
    rows += 20 * generator.standard_normal((n_islands, 5))[np.arange(1500) % n_islands]
    labels = labels_of(np.arange(300), np.eye(3)[truth[:300]])
    probed, exact = probed_and_exact(monkeypatch, rows, labels)
    assert 0 < np.abs(probed - exact).mean() < 0.04
    assert labels.losses(probed).sum() == pytest.approx(labels.losses(exact).sum(), rel=0.06)


def test_a_label_that_stands_alone_has_no_part_in_its_held_out_scores(monkeypatch):
    """Twenty far rows have a class that nothing but their own labels could reveal."""
    generator = np.random.default_rng(0)
    rows = generator.standard_normal((1500, 10))
    rows[:20] += 30 * np.r_[np.eye(10), -np.eye(10)]
    truth = np.where(np.arange(1500) < 20, 2, rows[:, 0] > 0)
    labels = labels_of(np.arange(400), np.eye(3)[truth[:400]])
    for held_out in probed_and_exact(monkeypatch, rows, labels):
        assert held_out[labels.rows < 20, 2].max() < 0.1


def test_a_precision_near_zero_cannot_make_a_huge_miss(problem):
    residuals, precisions = np.tile([0.5, -0.25, 0], (12, 1)), np.r_[1e-9, np.full(11, 2.0)]
    misses = problem.targets - problem.leave_vertex_out(residuals, precisions)
    np.testing.assert_allclose(misses[:2], [[2, -1, 0], [0.25, -0.125, 0]])


def test_smooth_trend_is_weighted_kernel_ridge_regression():
    generator = np.random.default_rng(0)
    points = generator.standard_normal((60, 3))
    labels = labels_of(np.arange(40), np.sin(2 * points[:40, :1]), generator.uniform(1, 3, 40))
    fit = SmoothFit(points, np.eye(3), labels, Tuning(1.5, 0.05))
    kernel = Matern(np.sqrt(5) / 1.5, nu=2.5)(points) + 900

    def predict(seen):
        covariance = kernel[np.ix_(seen.rows, seen.rows)] + np.diag(0.05 / seen.weights)
        return kernel[:, seen.rows] @ np.linalg.solve(covariance, seen.targets)

    np.testing.assert_allclose(fit.trend(points), predict(labels), atol=1e-4)
    left_out = fit.held_out(np.arange(40) == 39)
    np.testing.assert_allclose(left_out[0], predict(labels[:39])[labels.rows[39]], atol=1e-4)
    steps = 1e-5 * np.eye(3)
    slopes = np.array([((fit.trend(points + s) - fit.trend(points)) ** 2).mean() for s in steps])
    found = fit.trend.squared_slopes(points)
    np.testing.assert_allclose(found / found.sum(), slopes / slopes.sum(), atol=1e-3)


def test_labels_beyond_the_smooth_trends_limit_are_predicted(monkeypatch):
    monkeypatch.setattr(smooth_trend, "_FITTED_ROWS", 30)
    points = np.random.default_rng(0).standard_normal((50, 2))
    labels = labels_of(np.arange(50), points[:, :1])
    fit = SmoothFit(points, np.eye(2), labels, Tuning(1.0, 0.01))
    held_out = fit.held_out(np.ones(50, dtype=bool))
    np.testing.assert_allclose(held_out[30:], fit.trend(points[labels.rows[30:]]))


def test_trees_match_scikit_learns_and_test_themselves_on_unseen_rows():
    generator = np.random.default_rng(0)
    points = generator.random((3000, 6))
    truth = (points[:, 0] > 0.3) * 1 + ((points[:, 1] > 0.5) & (points[:, 2] > 0.4))
    truth = np.where(generator.random(3000) < 0.15, generator.integers(3, size=3000), truth)
    labels = labels_of(np.arange(800), np.eye(3)[truth[:800]])
    trees, held_out, importances = fit_trees(points, labels, WORKERS)
    peer = HistGradientBoostingClassifier(max_iter=30, max_depth=4).fit(points[:800], truth[:800])
    error = np.mean(trees(points[800:]).argmax(axis=1) != truth[800:])
    assert error < 1.01 - peer.score(points[800:], truth[800:])
    assert importances[:, :3].min() > 2 * importances[:, 3:].max()
    misses = held_out.argmax(axis=1) != labels.targets.argmax(axis=1)
    assert misses.mean() == pytest.approx(error, abs=0.025)


def test_choosing_among_many_guesses_does_not_flatter_them(problem):
    generator, labels = np.random.default_rng(0), problem.labels
    truth, reported, best = labels.targets.argmax(axis=1), [], []
    for _ in range(40):
        guesses = np.eye(3)[generator.integers(3, size=(100, 16))]
        choice = choose(labels, [Setting(guess.copy, guess) for guess in guesses])
        reported.append(np.mean(choice.held_out.argmax(axis=1) != truth))
        best.append(np.mean(choice.scores.argmax(axis=1) != truth))
    assert np.mean(best) < 0.45
    assert np.mean(reported) == pytest.approx(2 / 3, abs=0.08)


def test_independent_errors_are_blended_by_their_inverse_variances():
    generator = np.random.default_rng(0)
    labels = labels_of(np.arange(20_000), generator.standard_normal((20_000, 1)))
    guesses = [labels.targets + s * generator.standard_normal((20_000, 1)) for s in (1, 2, 30)]
    np.testing.assert_allclose(blend(labels, guesses), [0.8, 0.2, 0], atol=0.02)
