import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from graphfit.kernels.workers import Workers
from graphfit.search.lists import Excluded, Lists, is_excluded, offer

WORKERS = Workers(1)


@njit
def offer_each(lists, partners, scores):
    return [offer(lists, 0, partners[k], scores[k]) for k in range(len(scores))]


@njit
def excluded_pairs(excluded, n_points):
    pairs = [(i, j) for i in range(n_points) for j in range(i + 1, n_points)]
    return [pair for pair in pairs if is_excluded(excluded, pair[0], pair[1])]


@given(st.integers(0, 999), st.sampled_from([1, 10, 16, 17, 50]), st.sampled_from([0.0, np.inf]))
def test_a_list_holds_the_lowest_scores_in_any_order_of_offers(seed, length, cutoff):
    rng = np.random.default_rng(seed)
    # Scores of both signs, ties, zeros and far exponents.
    scores = rng.integers(-6, 7, 60) * 2.0 ** rng.choice([-600, 0, 600], 60) * rng.choice([-1, 1])
    order, lists = rng.permutation(60), Lists.below(np.array([cutoff]), length, WORKERS.arena)
    thresholds = offer_each(lists, order, scores[order])
    (partners,), (listed,) = lists.read(WORKERS)
    expected = [j for j in np.argsort(scores, kind="stable")[:length] if scores[j] < cutoff]
    assert partners.tolist() == expected + [-1] * (length - len(expected))
    np.testing.assert_allclose(listed[: len(expected)], scores[expected], rtol=1e-6)
    assert thresholds[-1] == lists.thresholds()[0] >= listed[-1]


def test_scores_are_rounded_down_by_a_millionth_at_most():
    scores, lists = (
        np.random.default_rng(0).normal(size=40),
        Lists.below(np.array([np.inf]), 40, WORKERS.arena),
    )
    offer_each(lists, np.arange(40), scores)
    losses = (np.sort(scores) - lists.read(WORKERS).scores[0]) / np.abs(np.sort(scores))
    assert 0 <= losses.min() < losses.max() < 1e-6


@given(st.integers(0, 999))
def test_exactly_the_excluded_pairs_are_passed_over(seed):
    rng = np.random.default_rng(seed)
    marked = np.triu(rng.random((90, 90)) < rng.choice([0, 0.1, 0.9], (90, 1)), 1)
    source, target = np.array(np.nonzero(marked), np.int32)
    found = excluded_pairs(Excluded.of(source, target, 90, WORKERS.arena), 90)
    assert found == list(zip(source.tolist(), target.tolist(), strict=True))
