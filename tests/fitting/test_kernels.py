"""The solver's kernels against plain twins."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from graphfit.core.graph import Edges
from graphfit.fitting.models.gaussian_scan import Kernel
from graphfit.fitting.models.linear import LinearSpace
from graphfit.fitting.models.monotone import monotone_repair
from graphfit.fitting.solver.candidates import Candidates, Pairs
from graphfit.fitting.solver.incidence import Incidence
from graphfit.fitting.solver.interfaces import Deficits
from graphfit.fitting.solver.lagrangian import SLOPE, Lagrangian, local_scales
from graphfit.fitting.solver.pricing import Prices, price
from graphfit.fitting.solver.schedule import BATCH, gather, scatter
from graphfit.fitting.solver.sweep_policy import FULL, LAGGING, LIGHT, PLAIN
from graphfit.fitting.solver.sweeps import sweep
from graphfit.fitting.solver.union import Union
from graphfit.kernels.workers import Workers
from graphfit.search.neighbours import build_cloud


@pytest.fixture(scope="module")
def workers():
    with Workers() as running:
        yield running


def problem(n_points, width, workers):
    """Random weights on the neighbours, with a hub, and penalties of which some are in force."""
    rng = np.random.default_rng(width)
    cloud = build_cloud(rng.normal(size=(n_points, width)), 4, workers)
    space, partners = LinearSpace(cloud, workers), cloud.neighbours.copy()
    partners[1:30, -1] = 0
    pairs = Pairs.listed(partners, workers.arena)
    weights = rng.random(len(pairs.source)) * rng.integers(2, size=len(pairs.source)) / 2
    candidates = Candidates(*pairs, space.lengths(pairs), weights, np.zeros(len(weights)))
    lagrangian = Lagrangian.at_rest(
        30 * rng.random(n_points) * local_scales(cloud.squared_distances), 0.0
    )
    lagrangian.reset(plain_state(cloud.points, pairs, weights)[1], np.zeros(n_points))
    lagrangian.set_softness(1.0)
    return space, candidates, lagrangian


def plain_state(points, pairs, weights):
    residuals, degrees = np.zeros(points.shape), np.zeros(len(points))
    for i, j in (pairs, pairs[::-1]):
        np.add.at(residuals, i, weights[:, None] * (points[i] - points[j]))
        np.add.at(degrees, i, weights)
    return residuals, degrees


def plain_products(points, pairs, weights):
    residuals, (i, j) = plain_state(points, pairs, weights)[0], pairs
    return ((residuals[i] - residuals[j]) * (points[i] - points[j])).sum(axis=1)


def plain_sweeps(points, candidates, schedule, lagrangian, style, count):
    """The update rule of docs/solver.md, one edge at a time."""
    weights, earlier = candidates.weights.copy(), candidates.weights.copy()
    slopes, targets = lagrangian.table[:, SLOPE], lagrangian.targets.copy()
    n_blocks = len(schedule.runs)
    tasks = [(a, a ^ phase) for phase in range(n_blocks) for a in range(n_blocks) if a <= a ^ phase]
    order = np.concatenate(
        [np.arange(schedule.runs[a, b], schedule.runs[a, b + 1]) for a, b in tasks]
    )
    order = order[schedule.source[order] != schedule.target[order]]
    uptake, lagging = style.uptake, plain_state(points, candidates.pairs, weights)[0]
    for number in range(count):
        share = min(number / (number + style.ramp), style.most_momentum)
        backward = style.symmetric and number % 2
        if not backward:
            weights, earlier = weights + share * (weights - earlier), weights
        residuals, degrees = plain_state(points, candidates.pairs, weights)
        residuals = lagging = uptake * residuals + (1 - uptake) * lagging
        for place in order[::-1] if backward else order:
            e, ends = schedule.picks[place], [schedule.source[place], schedule.target[place]]
            direction, shortfalls = points[ends[0]] - points[ends[1]], targets[ends] - degrees[ends]
            gradient, curvature = (
                2 * (residuals[ends[0]] - residuals[ends[1]]) @ direction,
                4 * uptake * direction @ direction,
            )
            if schedule.rates[place] > 0:
                cost = gradient - slopes[ends] @ np.maximum(shortfalls, 0)
                step = -style.relaxation * cost / (curvature + slopes[ends].sum())
            else:  # the root of a piecewise linear derivative
                knots = np.sort([-1e3, *shortfalls, 1e3])
                costs = (
                    gradient
                    + curvature / min(style.relaxation, 1) * knots
                    - np.maximum(shortfalls - knots[:, None], 0) @ slopes[ends]
                )
                most = 1 + 0.1 * max(weights[e], 0)
                step = np.clip(np.interp(0, costs, knots), -most, most)
            step = max(step, -weights[e])
            weights[e] += step
            degrees[ends] += step
            residuals[ends] += uptake * step * np.array([direction, -direction])
        estimates = slopes * np.maximum(targets - degrees, 0)
        targets += (
            style.multiplier_step
            * min(0.5, 1 - share)
            * (1 + estimates / lagrangian.penalties - targets)
        )
    return weights, targets, residuals


def swept(space, candidates, lagrangian, style, count, workers):
    base = plain_products(space.cloud.points, candidates.pairs, candidates.weights)
    outlook = "long" if style.uptake == 1 else "growing"  # Gram matrices take no lag
    chosen, state = np.ones(len(base), bool), space.tracker(candidates, outlook)
    schedule = gather(candidates, chosen, base, lagrangian, style.relaxation, style.uptake, workers)
    sweep(schedule, state, lagrangian, None, style, count, 0, workers)
    scatter(schedule, candidates, workers)
    return schedule, state.products(candidates.pairs, base, workers)


@pytest.mark.parametrize(
    "style", [LIGHT, FULL, LAGGING._replace(uptake=0.3)], ids=["light", "full", "lagging"]
)
@pytest.mark.parametrize(("n_points", "width"), [(900, 3), (60, 7), (60, 13), (60, 40), (60, 100)])
def test_sweeps_match_the_plain_update_rule(n_points, width, style, workers):
    space, candidates, lagrangian = problem(n_points, width, workers)
    _, untouched, before = problem(n_points, width, workers)
    schedule, products = swept(space, candidates, lagrangian, style, 4, workers)
    points = space.cloud.points
    weights, targets, residuals = plain_sweeps(points, untouched, schedule, before, style, 4)
    assert (schedule.rates > 0).any()
    assert (schedule.rates < 0).any() or width >= 40
    np.testing.assert_allclose(candidates.weights, weights, atol=1e-5)
    np.testing.assert_allclose(lagrangian.targets, targets, atol=1e-5)
    i, j = candidates.pairs
    expected = ((residuals[i] - residuals[j]) * (points[i] - points[j])).sum(axis=1)
    np.testing.assert_allclose(products, expected, atol=1e-5 * np.abs(expected).max())


def test_a_shuffled_sweep_steps_each_edge_once(workers):
    # Steps this short hardly affect one another, so their order does not matter.
    style = PLAIN._replace(relaxation=1e-7, multiplier_step=0.0)
    moves = []
    for shuffled in (True, False):
        space, candidates, lagrangian = problem(4000, 40, workers)
        before = candidates.weights.copy()
        lagrangian.table[:, SLOPE] *= 0.1  # so that no step is exact
        swept(space, candidates, lagrangian, style._replace(shuffled=shuffled), 2, workers)
        moves.append(candidates.weights - before)
    assert not np.array_equal(*moves)
    np.testing.assert_allclose(*moves, atol=1e-4 * np.abs(moves[0]).max())


def test_a_schedule_holds_each_chosen_edge_once_in_batches_that_share_no_point(workers):
    _, candidates, lagrangian = problem(4000, 3, workers)
    chosen = np.random.default_rng(0).random(len(candidates.source)) < 0.8
    schedule = gather(candidates, chosen, np.zeros(len(chosen)), lagrangian, 1.0, 1.0, workers)
    is_edge = schedule.source != schedule.target
    assert sorted(schedule.picks[is_edge]) == np.flatnonzero(chosen).tolist()
    for start in range(0, len(is_edge), BATCH):
        places = start + np.flatnonzero(is_edge[start : start + BATCH])
        assert len({*schedule.source[places], *schedule.target[places]}) == 2 * len(places)
    for a, runs in enumerate(schedule.runs):
        for b, (start, stop) in enumerate(pairwise(runs)):
            ends = schedule.source[start:stop], schedule.target[start:stop][is_edge[start:stop]]
            for block, points in zip((a, b), ends, strict=True):
                assert (np.searchsorted(schedule.bounds, points, "right") == block + 1).all()


@pytest.mark.parametrize("style", [LIGHT, FULL], ids=["light", "full"])
def test_the_scheduler_gives_one_result_on_any_number_of_threads(style):
    results = []
    for n_threads in (1, 3, 8):
        with Workers(n_threads) as workers:
            space, candidates, lagrangian = problem(60_000, 2, workers)
            schedule, _ = swept(space, candidates, lagrangian, style, 12, workers)
        assert (workers.count, len(schedule.runs)) == (n_threads, 16)
        results.append(np.append(candidates.weights, lagrangian.targets))
    assert (results[0] == results[1]).all()
    assert (results[0] == results[2]).all()


def many_pairs(rng, workers):
    ends = rng.integers(500, size=400_000), rng.integers(500, 1500, 400_000)
    return Pairs.between(*ends, workers.arena)


@pytest.mark.parametrize("n_new", [0, 1, 60_000])
@pytest.mark.parametrize("n_old", [1, 8192, 200_001])
def test_merging_on_threads_keeps_the_pairs_in_order_with_their_values(n_old, n_new, workers):
    rng = np.random.default_rng(0)
    pairs = np.array(many_pairs(rng, workers))[:, : n_old + n_new]
    is_new = rng.permutation(n_old + n_new) < n_new
    keep, values = rng.random(len(is_new)) < 0.8, rng.random(len(is_new))
    old, new = (Pairs(*pairs[:, chosen].copy()) for chosen in (~is_new, is_new))
    union = Union.of(old, keep[~is_new], new, workers)
    np.testing.assert_array_equal(union.pairs, pairs[:, keep | is_new])
    merged = union.values(values[~is_new], values[is_new], workers)
    np.testing.assert_array_equal(merged, values[keep | is_new])


@pytest.mark.parametrize("n_threads", [1, 3])
def test_an_incidence_is_the_sorted_adjacency_of_the_weighted_pairs(n_threads):
    rng = np.random.default_rng(0)
    with Workers(n_threads) as workers:
        pairs = many_pairs(rng, workers)
        weights = rng.random(len(pairs.source)) * rng.integers(2, size=len(pairs.source))
        starts, others, edges = Incidence.of(pairs, 1501, workers, weights)
    expected = Edges(*pairs, weights).to_adjacency(1501)
    np.testing.assert_array_equal(starts, expected.indptr)
    np.testing.assert_array_equal(others, expected.indices)
    np.testing.assert_array_equal(weights[edges], expected.data)


@pytest.mark.parametrize(("less_one", "exact"), [(False, np.exp), (True, np.expm1)])
def test_the_gaussian_kernel_keeps_its_digits_at_both_ends(less_one, exact):
    squares = np.append(0, np.geomspace(1e-20, 590, 5000))
    np.testing.assert_allclose(Kernel(0.5, less_one).of(squares.copy()), exact(-squares / 2), 2e-15)


def test_pricing_matches_the_plain_formulas(workers):
    space, candidates, _ = problem(9000, 3, workers)
    rng, (i, j), n_pairs = np.random.default_rng(1), candidates.pairs, len(candidates.source)
    z, products = rng.random(9000) * rng.integers(2, size=9000), rng.normal(size=n_pairs) + 0.5
    candidates.previous[:] = rng.random(n_pairs)
    prices = Prices.of(z, z, local_scales(space.squared_distances))
    found = price(candidates, products, prices, workers)
    costs = 2 * products - z[i] - z[j]
    slack = costs / (prices.levels[i] + prices.levels[j] + prices.rise * candidates.lengths)
    errors = np.where(candidates.weights > 0, np.abs(slack), np.maximum(-slack, 0))
    np.testing.assert_allclose(found.slack, slack, rtol=1e-9)
    np.testing.assert_allclose(
        [found.worst, found.mean, found.weighted_products],
        [
            errors.max(),
            errors.mean(),
            candidates.weights @ products,
        ],
    )
    assert found.uphill == (costs @ (candidates.weights - candidates.previous) > 0)
    lowered, needed = z - found.lowering, np.zeros(9000)
    assert (lowered >= 0).all()
    assert (2 * np.maximum(products, 0) - lowered[i] - lowered[j] >= -1e-15).all()
    for ends in (i, j):
        np.maximum.at(needed, ends, -costs)
    assert (found.lowering <= needed + 1e-15).all()


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 30))
def test_the_monotone_repair_makes_up_each_deficit_and_lowers_no_product(seed, width, count):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(60, width)) * 10.0 ** rng.integers(-4, 1, (60, 1))
    squared, needy = cdist(points, points, "sqeuclidean"), rng.integers(59, size=count)
    deficits = Deficits(
        needy, squared[needy, needy + 1], squared[needy, needy + 1] * rng.random(count)
    )
    repair = monotone_repair(points, deficits)
    gains = ((repair[:, None] - repair) * (points[:, None] - points)).sum(axis=2)
    assert gains.min() >= 0
    assert (gains <= squared * (deficits.sizes / deficits.squared_lengths).max() * (1 + 1e-6)).all()
    for point, least_length, size in zip(*deficits, strict=True):
        assert gains[point, squared[point] >= least_length].min() >= size * (1 - 1e-6)
