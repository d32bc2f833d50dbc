import itertools

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import graphfit as gf
from graphfit.learn.answering.uncertainty import find_neglected
from graphfit.learn.reviewing import acceptance
from graphfit.learn.reviewing.acceptance import accepted_rows, labels_needed, least_confidence


def test_the_chance_of_a_pass_is_that_of_every_sequence_counted_out():
    looks, allowed, rate = np.array([2, 5, 9, 11]), np.array([-1, 0, 2, 2]), 0.3
    errors = np.array(list(itertools.product([0, 1], repeat=11))).cumsum(axis=1)
    chances = rate ** errors[:, -1] * (1 - rate) ** (11 - errors[:, -1])
    expected = chances[(errors[:, looks - 1] <= allowed).any(axis=1)].sum()
    assert acceptance._chance_of_a_pass(looks, allowed, rate) == pytest.approx(expected)


@pytest.mark.parametrize(("n_labels", "rate"), [(80, 0.05), (700, 0.05), (5000, 0.2)])
def test_rows_that_just_miss_the_precision_pass_one_time_in_ten_at_most(n_labels, rate):
    looks = np.unique(np.ceil(np.linspace(0, n_labels, 101)[1:]).astype(int))
    generator = np.random.default_rng(0)
    errors = generator.binomial(np.diff(looks, prepend=0), rate, (20_000, len(looks))).cumsum(1)
    passes = (errors <= acceptance._allowed_errors(looks, rate)).any(axis=1).mean()
    assert 0.05 < passes < 0.105


def test_the_threshold_comes_near_the_best_one_and_stays_above_it():
    generator = np.random.default_rng(0)
    found = []
    for _ in range(20):
        confidence = generator.uniform(0.7, 1, 3000)  # precision 0.95 holds from 0.9 up
        found.append(least_confidence(confidence, generator.random(3000) < confidence, 0.95))
    assert 0.9 <= np.quantile(found, 0.1) < np.median(found) < 0.95


def test_too_few_labels_and_tied_errors_accept_nothing():
    n = labels_needed(0.95)
    assert least_confidence(np.linspace(0.5, 1, n), np.ones(n, bool), 0.95) == 0.5
    assert least_confidence(np.linspace(0.5, 1, n - 1), np.ones(n - 1, bool), 0.95) == np.inf
    assert least_confidence(np.ones(1000), np.arange(1000) < 900, 0.95) == np.inf


@pytest.mark.parametrize("precision", [0, 1, 95, np.nan, "high"])
def test_a_precision_must_be_a_share(precision):
    with pytest.raises(ValueError, match="between 0 and 1"):
        least_confidence(np.ones(99), np.ones(99, bool), precision)


def test_a_class_that_the_labels_avoid_is_found_and_not_accepted():
    centres = [[0, 0], [9, 0], [0, 9], [14, 0]]
    X, truth = make_blobs(1200, centers=centres, random_state=0)
    graph, is_drawn = gf.knn_graph(X, 10), np.arange(1200) < 240
    assert not len(find_neglected(graph.affinity, np.flatnonzero(is_drawn)).rows)

    is_labelled = is_drawn & (truth < 3)
    neglected = find_neglected(graph.affinity, np.flatnonzero(is_labelled))
    assert (truth[neglected.rows] == 3).mean() > 0.9
    assert neglected.n_unlike == pytest.approx(300, rel=0.25)
    model = gf.GraphClassifier(graph).fit(X, np.where(is_labelled, truth, -1))
    rows = accepted_rows(model, 0.9)
    assert len(rows) > 500
    assert not is_labelled[rows].any()
    assert (model.transduction_ == truth)[rows].mean() > 0.9
