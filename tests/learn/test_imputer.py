import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.impute import KNNImputer
from sklearn.utils.estimator_checks import check_estimator

from graphfit import GraphImputer
from graphfit.learn.imputing import donors
from graphfit.learn.imputing.gaussian import Gaussian


def with_gaps(X, share=0.1):
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)


def curve(n_rows):
    generator = np.random.default_rng(0)
    t = generator.uniform(0, 12, n_rows)
    X = np.column_stack([t / 4, np.sin(t), np.cos(t), np.sin(2 * t), np.cos(t / 2)])
    return X + 0.03 * generator.standard_normal(X.shape)


def test_it_follows_the_conventions_of_scikit_learn():
    check_estimator(GraphImputer(), on_skip=None)


def test_kriging_weights_are_those_of_a_dense_solve():
    generator = np.random.default_rng(0)
    among, towards = donors._kernels(generator.normal(size=(2, 9, 3)))
    is_usable = generator.random((2, 3, 9)) < 0.7
    is_usable[:, 1] = is_usable[:, 0]
    weights = donors._kriging_weights(among, towards, is_usable, np.array([0.1]))
    for i, gap in np.ndindex(2, 3):
        used = is_usable[i, gap]
        system = np.pad(
            among[i][used][:, used] + 0.1 * np.eye(used.sum()), (0, 1), constant_values=1
        )
        system[-1, -1] = 0
        expected = np.linalg.solve(system, [*towards[i, used], 1])[:-1]
        np.testing.assert_allclose(weights[i, gap, 0, used], expected, atol=1e-10)
        assert not weights[i, gap, 0, ~used].any()


def test_the_nearest_donors_are_those_of_a_plain_search():
    generator = np.random.default_rng(0)
    lenders, rows = generator.normal(size=(2500, 4)), generator.normal(size=(6, 4))
    metric = generator.random((6, 4)) * (generator.random((6, 4)) < 0.8)
    distances = ((lenders - rows[:, None]) ** 2 * metric[:, None]).sum(axis=2)
    found = donors._nearest(rows, metric, np.hstack([lenders, lenders**2]))
    np.testing.assert_array_equal(found, distances.argsort(axis=1)[:, : found.shape[1]])


def test_on_normal_data_it_comes_near_the_conditional_mean():
    covariance = 0.8 ** np.abs(np.subtract.outer(range(5), range(5)))
    X = np.random.default_rng(0).multivariate_normal(np.zeros(5), covariance, 1500)
    gapped = with_gaps(X)
    best = gapped.copy()
    for row, gaps in zip(best, np.isnan(gapped), strict=True):
        slopes = np.linalg.solve(covariance[~gaps][:, ~gaps], covariance[~gaps][:, gaps])
        row[gaps] = row[~gaps] @ slopes
    trend = Gaussian(np.zeros(5), np.linalg.inv(covariance))
    np.testing.assert_allclose(trend.expect(gapped)[0], best)
    imputer = GraphImputer()
    misses = (imputer.fit_transform(gapped) - X)[np.isnan(gapped)]
    assert (misses**2).sum() < 1.05 * ((best - X) ** 2).sum()
    assert np.mean(list(imputer.estimated_error_.values())) == pytest.approx(misses.std(), rel=0.15)


def test_on_a_curve_it_beats_nearest_neighbours_for_new_rows_too():
    X = curve(700)
    gapped = with_gaps(X)
    ours, theirs = (m.fit(gapped[:400]).transform(gapped) for m in (GraphImputer(), KNNImputer()))
    for rows in (slice(400), slice(400, None)):
        assert ((ours - X)[rows] ** 2).sum() < 0.7 * ((theirs - X)[rows] ** 2).sum()


def test_a_column_that_is_mostly_empty_finds_its_own_donors():
    X = curve(2000)
    gapped = X.copy()
    gapped[40:, 3] = np.nan
    misses = (GraphImputer().fit_transform(gapped) - X)[40:, 3]
    assert misses.std() < 0.5 * X[:, 3].std()


def test_order_units_and_threads_change_nothing():
    gapped = with_gaps(curve(200))
    expected = GraphImputer(n_jobs=1).fit_transform(gapped)
    np.testing.assert_allclose(GraphImputer(n_jobs=2).fit_transform(gapped[::-1])[::-1], expected)
    scaled = GraphImputer().fit_transform(gapped * [1e9, 1e-9, 1, 1, 1] + [0, 0, 1e4, 0, 0])
    np.testing.assert_allclose(scaled[:, 3:], expected[:, 3:], atol=1e-5)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 25), st.integers(1, 4), st.integers(1, 9), st.floats(0, 0.9))
def test_known_cells_stay_and_gaps_lie_within_their_range(n_rows, n_columns, n_values, share):
    X = np.random.default_rng(0).integers(n_values, size=(n_rows, n_columns)) * 0.1
    gapped = np.vstack([X[:1], with_gaps(X, share)[1:]])
    filled = GraphImputer().fit_transform(gapped)
    np.testing.assert_array_equal(np.where(np.isnan(gapped), np.nan, filled), gapped)
    assert ((np.nanmin(gapped, axis=0) <= filled) & (filled <= np.nanmax(gapped, axis=0))).all()


def test_a_data_frame_keeps_its_types():
    x = np.linspace(0, 1, 120)
    days = pd.to_datetime((x * 900).round() + 19_000, unit="D")
    frame = pd.DataFrame(
        {
            "x": x.astype(np.float32),
            "count": pd.array((50 * x).round(), "Int64"),
            "band": pd.cut(x, 3, labels=["low", "mid", "high"]),
            "is_big": pd.array(x > 0.5, "boolean"),
            "word": np.where(x > 0.3, "on", "off"),
            "day": days,
            "moment": days.tz_localize("UTC").tz_convert("Asia/Tokyo"),
            "wait": pd.to_timedelta((x * 40).round(), unit="h"),
            "weight": [f"{9 * value:.1f} kg" for value in x],
        },
        index=range(500, 620),
    )
    gapped = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    before = gapped.copy()
    filled = GraphImputer().fit_transform(gapped)
    pd.testing.assert_frame_equal(gapped, before)
    pd.testing.assert_frame_equal(filled.mask(gapped.isna()), gapped)
    assert filled.notna().all(axis=None)
    exact = ["band", "is_big", "word"]
    assert (filled[exact] != frame[exact]).sum().sum() <= 2
    assert (filled.moment - frame.moment).abs().max() < pd.Timedelta(days=30)
    assert filled.weight.str.fullmatch(r"\d(\.\d)? kg").all()


def test_what_cannot_be_filled_is_named():
    with pytest.raises(ValueError, match="Column 1"):
        GraphImputer().fit([[1, np.nan], [2, np.nan]])
    frame = pd.DataFrame({"x": [1, None, 3, 4.5], "code": ["A-1", "B-2", "C-3", None]})
    with pytest.warns(UserWarning, match="'code'"):
        assert GraphImputer().fit_transform(frame).isna().sum().tolist() == [0, 1]
    assert GraphImputer(categorical=["code"]).fit_transform(frame).notna().all(axis=None)
