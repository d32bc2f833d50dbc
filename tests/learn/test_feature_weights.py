import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_iris, make_blobs, make_moons

import graphfit as gf
from graphfit.kernels.workers import Workers
from graphfit.learn.labels import Labels
from graphfit.learn.methods.self_training import self_train
from graphfit.learn.metrics.discriminant import Discriminant
from graphfit.learn.vertices import DistinctGraph
from graphfit.prepare.scaling import fit_scaling


@pytest.fixture(scope="module")
def noisy_moons():
    rows, truth = make_moons(240, noise=0.1, random_state=0)
    rows = np.column_stack([rows, np.random.default_rng(0).standard_normal((240, 6))])
    return rows, truth, np.where(np.arange(240) % 2, truth, -1)


def test_auto_removes_the_error_that_noise_columns_add(noisy_moons):
    rows, truth, y = noisy_moons
    plain, auto = (
        gf.GraphClassifier(method="gp", feature_weights=w).fit(rows, y) for w in (None, "auto")
    )
    assert np.mean(auto.transduction_ != truth) < np.mean(plain.transduction_ != truth) / 3
    assert (plain.feature_weights_ == 1).all()
    np.testing.assert_array_equal(auto.predict(rows), auto.transduction_)


@pytest.mark.parametrize("rule", ["auto", "covariance", "residual"])
def test_every_rule_favours_the_relevant_columns(noisy_moons, rule):
    rows, _, y = noisy_moons
    values = np.where(y < 0, np.nan, rows[:, 0] - rows[:, 1])
    for estimator, target in ((gf.GraphClassifier, y), (gf.GraphRegressor, values)):
        weights = estimator(feature_weights=rule).fit(rows, target).feature_weights_
        assert weights[:2].mean() > 1.1 * weights[2:].mean()


def test_a_zero_weight_drops_a_column(noisy_moons):
    rows, _, y = noisy_moons
    weighted = gf.GraphClassifier(feature_weights=[1, 1, 0, 0, 0, 0, 0, 0]).fit(rows, y)
    dropped = gf.GraphClassifier(feature_weights=None).fit(rows[:, :2], y)
    assert np.mean(weighted.predict(rows + 0.01) == dropped.predict(rows[:, :2] + 0.01)) > 0.99


def test_auto_leaves_harmonic_and_given_graphs_alone(noisy_moons):
    rows, _, y = noisy_moons
    harmonic = gf.GraphClassifier(method="harmonic").fit(rows, y)
    given = gf.GraphClassifier(harmonic.graph_).fit(rows, y)
    assert (harmonic.feature_weights_ == 1).all()
    assert given.graph_ is harmonic.graph_
    with pytest.raises(ValueError, match="cannot apply to a given one"):
        gf.GraphClassifier(harmonic.graph_, feature_weights="covariance").fit(rows, y)


@pytest.mark.parametrize("weights", ["best", [1, 2], [0] * 8, [-1] * 8, [np.nan] * 8, {"a": 1}])
def test_bad_weights_are_refused(noisy_moons, weights):
    with pytest.raises(ValueError, match="feature_weights must be"):
        gf.GraphClassifier(feature_weights=weights).fit(noisy_moons[0], noisy_moons[2])


@pytest.mark.parametrize(
    "settings", [{"feature_weights": "covariance"}, {"method": "label-dimension"}]
)
def test_labels_do_not_leak_into_the_error_estimate(settings):
    """Among 200 columns of noise some match 40 random labels, which would seem to predict them."""
    generator = np.random.default_rng(0)
    width = 200 if "feature_weights" in settings else 2
    fits = [
        gf.GraphClassifier(**settings).fit(generator.random((40, width)), np.arange(40) % 2)
        for _ in range(6)
    ]
    assert np.mean([fit.estimated_error_ for fit in fits]) > 0.38


def test_labels_as_a_dimension_classify():
    rows, truth = load_iris(return_X_y=True)
    y = np.where(np.arange(150) % 5, truth, -1)
    model = gf.GraphClassifier(method="label-dimension").fit(rows, y)
    assert model.graph_.points.shape == (150, 7)
    assert np.mean(model.predict(rows[y < 0] + 0.01) == truth[y < 0]) > 0.85


@pytest.fixture(scope="module")
def cigars():
    """Two long, thin classes that lie side by side, along no column."""
    generator = np.random.default_rng(0)
    truth = np.arange(400) % 2
    rows = generator.standard_normal((400, 8)) * np.r_[0.25, np.full(7, 2.0)]
    rows[:, 0] += 1.5 * truth
    return rows @ np.linalg.qr(generator.standard_normal((8, 8)))[0], truth


def test_the_discriminant_metric_makes_classes_round_and_parts_them(cigars):
    rows, truth = cigars

    def separation(points):
        means = np.array([points[truth == c].mean(axis=0) for c in (0, 1)])
        return np.linalg.norm(means[0] - means[1]) / np.linalg.norm((points - means[truth]).std(0))

    assert separation(rows @ Discriminant(rows).transform(np.eye(2)[truth])) > 3 * separation(rows)


def test_a_graph_in_the_learned_metric_errs_less_and_keeps_its_proof(cigars):
    rows, truth = cigars
    y = np.where(np.arange(400) < 80, truth, -1)
    plain, auto = (
        gf.GraphClassifier(method="gp", feature_weights=w).fit(rows, y) for w in (None, "auto")
    )
    assert np.mean(auto.transduction_ != truth) < np.mean(plain.transduction_ != truth) / 2
    assert sum(share for name, share in auto.metric_.items() if "discriminant" in name) > 0.8
    assert auto.graph_.certificate.status == "optimal"
    assert gf.verify(auto.graph_)


def test_random_labels_seem_random_on_a_new_and_on_a_reused_graph():
    generator, estimates, misses = np.random.default_rng(0), [], []
    for _ in range(4):
        rows, y = generator.random((100, 150)), np.r_[np.arange(60) % 2, np.full(40, -1)]
        first = gf.GraphClassifier().fit(rows, y)
        shaped = gf.GraphClassifier(feature_weights="covariance").fit(rows, y).graph_
        fits = (
            first,
            gf.GraphClassifier(shaped).fit(rows, y),
            gf.GraphClassifier(shaped, "gp").fit(rows, y),
        )
        estimates.append([fit.estimated_error_ for fit in fits])
        misses.append([np.mean(fit.suggested_labels_[:60] != y[:60]) for fit in fits])
    assert np.mean(estimates, axis=0).min() > 0.38
    assert np.mean(misses, axis=0).min() > 0.4


def test_trees_find_a_threshold_and_are_named_for_it():
    generator = np.random.default_rng(0)
    rows = generator.standard_normal((700, 6))
    truth = ((rows[:, 0] > 0.3) & (rows[:, 1] < 0.5) | (rows[:, 2] > 1)) * 1
    model = gf.GraphClassifier().fit(rows[:400], truth[:400])
    assert model.score(rows[400:], truth[400:]) > 0.96
    assert model.method_ == "boosted trees"
    lines = model.explain(rows[400:420]).groupby("row").first()
    assert (lines.boosted_trees_share == model.selection_["boosted trees"]).all()
    assert (lines.boosted_trees == truth[400:420]).mean() > 0.9


def test_self_training_wins_back_a_class_that_a_neighbour_swallowed():
    centres = 5.0 * np.array(np.divmod(np.arange(25), 5)).T
    rows, truth = make_blobs(750, centers=centres, random_state=0)
    first = np.unique(truth, return_index=True)[1]
    labels = Labels.of(first, np.eye(25), np.ones(25), rows, has_classes=True)
    nearness = -np.linalg.norm(rows[:, None] - centres, axis=2) + 4 * (np.arange(25) % 2)
    scores = 0.04 + 0.2 * (softmax(nearness / 3, axis=1) - 0.04)
    graph = DistinctGraph.of(gf.knn_graph(rows), rows)
    better = self_train(
        graph, labels, scores, scores[labels.rows], np.ones(750, dtype=bool), Workers()
    )
    assert np.mean(better.argmax(axis=1) != truth) < np.mean(scores.argmax(axis=1) != truth) / 2
    margins = [np.sort(np.diff(np.sort(x)[:, -2:])[:, 0]) for x in (better, scores)]
    np.testing.assert_allclose(*margins, atol=1e-4)


@pytest.mark.parametrize(("lumps", "is_trained"), [(1, True), (2, False)])
def test_self_training_needs_each_class_to_be_one_lump(lumps, is_trained):
    centres = 8.0 * np.array(np.divmod(np.arange(20 * lumps), 5)).T
    rows, lump = make_blobs(800, centers=centres, random_state=0)
    scores = 0.02 + 0.6 * np.eye(20)[lump % 20]
    labels = Labels.of(
        np.arange(200), np.eye(20)[lump[:200] % 20], np.ones(200), rows, has_classes=True
    )
    graph = DistinctGraph.of(gf.knn_graph(rows), rows)
    better = self_train(
        graph, labels, scores, scores[labels.rows], np.ones(800, dtype=bool), Workers()
    )
    assert (better is not scores) == is_trained


def test_two_labels_a_class_part_the_irises_that_overlap():
    rows, truth = load_iris(return_X_y=True)
    errors = {None: [], "auto": []}
    for draw in range(6):
        y = np.where(np.arange(150) % 25 == draw, truth, -1)
        for rule, found in errors.items():
            model = gf.GraphClassifier(feature_weights=rule).fit(rows, y)
            found.append(np.mean(model.transduction_ != truth))
    assert np.mean(errors["auto"]) < np.mean(errors[None]) / 2


def test_categories_and_vectors_do_not_swamp_numbers():
    generator = np.random.default_rng(0)
    vectors = generator.standard_normal((500, 40)) * np.linspace(0.1, 1, 40)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = np.column_stack([100 * generator.random(500), np.eye(30)[np.arange(500) % 30], vectors])
    divisor = fit_scaling(rows, "auto").divisor
    variances = (rows / divisor).var(axis=0)
    np.testing.assert_allclose(
        [p.sum() for p in np.split(variances, [1, 31])], [1, 1, 4], atol=0.05
    )
    assert np.ptp(divisor[31:]) == 0
