"""Whole fits: real tables, row weights, starts, and bits that repeat."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from reference import STARTS, assert_same_fit, moved, normal, random_case, start_from


def test_faithful_reaches_the_published_optimum(table, mixture):
    X = table("faithful")
    model = mixture(3, covariance_type="tied", tol=1e-10, max_iter=5000).fit(X)
    assert model.score(X) * len(X) >= -1126.33


@pytest.mark.parametrize(
    ("name", "columns", "dtype"),
    [
        ("autzen-utm", None, "float64"),
        ("autzen-utm", None, "float32"),
        ("usgs-earthquakes", ["time"], "float64"),
        ("usgs-earthquakes", ["time"], "float32"),
    ],
)
def test_far_from_zero_fits_as_centred(name, columns, dtype, covariance_type, table, mixture):
    X = table(name, columns).astype(dtype)
    origin = X[0]  # so close to every row that subtracting it rounds next to nothing
    plain = {"covariance_type": covariance_type, "algorithm": "em"}
    raw, centred = (mixture(4, **plain).fit(x) for x in (X, X - origin))
    rtol = 1e-4 if dtype == "float32" else 1e-8
    assert raw.n_iter_ == centred.n_iter_
    assert raw.lower_bound_ == pytest.approx(centred.lower_bound_, rel=rtol)
    assert_same_fit(moved(raw, 1, -origin.astype("float64")), centred, rtol)


def test_whole_weights_equal_repeated_rows(blobs, covariance_type, dtype, mixture):
    X, counts = blobs.astype(dtype), np.random.default_rng(0).integers(0, 5, len(blobs))
    repeated = np.repeat(X, counts, axis=0)
    start = start_from(mixture(3, covariance_type=covariance_type, max_iter=0).fit(X))
    weighted, plain = (mixture(**start, tol=0, max_iter=20) for _ in range(2))
    rtol = 1e-4 if dtype == "float32" else 1e-10
    assert_same_fit(weighted.fit(X, sample_weight=counts), plain.fit(repeated), rtol)
    assert_allclose(weighted.lower_bounds_, plain.lower_bounds_, rtol=rtol)
    for measure in (plain.score, plain.bic, plain.aic):
        assert measure(X, sample_weight=counts) == pytest.approx(measure(repeated), rel=rtol)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_only_the_ratios_of_weights_shape_a_fit(scale, blobs, dtype, mixture):
    X, weights = blobs.astype(dtype), np.random.default_rng(0).uniform(size=len(blobs))
    scaled, plain = (
        mixture(3, algorithm="em").fit(X, sample_weight=w) for w in (weights * scale, weights)
    )
    assert_same_fit(scaled, plain, 1e-4 if dtype == "float32" else 1e-9)
    scaled, plain = (mixture(3).fit(X, sample_weight=w) for w in (weights * scale, weights))
    assert_same_fit(scaled, plain, 1e-2)  # they stop at the same optimum, not at the same step


@pytest.mark.parametrize("start", STARTS)
def test_rows_of_weight_zero_never_seed_a_start(start, blobs, dtype, mixture):
    X = np.vstack([1e6 + normal(1, (3000, 2)), blobs]).astype(dtype)
    weights = np.repeat([0, 1], [3000, len(blobs)])
    for seed in range(5):
        model = mixture(3, init_params=start, max_iter=0, random_state=seed)
        assert np.abs(model.fit(X, sample_weight=weights).means_).max() < 10


def test_a_far_row_of_weight_zero_changes_nothing(blobs, covariance_type, dtype, mixture):
    start = start_from(mixture(3, covariance_type=covariance_type).fit(blobs))
    X = np.vstack([[np.finfo(dtype).max / 2, 0], blobs]).astype(dtype)
    weights = np.repeat([0, 1], [1, len(blobs)])
    with_row = mixture(**start).fit(X, sample_weight=weights)
    assert_same_fit(with_row, mixture(**start).fit(X[1:]), 1e-4)
    assert with_row.score(X, sample_weight=weights) == pytest.approx(with_row.score(X[1:]))


@pytest.mark.parametrize("start", STARTS)
def test_more_components_than_distinct_rows(start, covariance_type, dtype, mixture):
    X = np.repeat([[0.1, 7], [2, 7]], 20, axis=0).astype(dtype)
    model = mixture(5, covariance_type=covariance_type, init_params=start).fit(X)
    assert model.weights_.sum() == pytest.approx(1)
    assert np.isfinite(model.score_samples(X)).all()


@pytest.mark.parametrize("start", STARTS)
def test_a_row_for_each_component(start, mixture):
    X = normal(0, (6, 2)) * 10
    model = mixture(6, init_params=start).fit(X)
    assert sorted(model.predict(X)) == list(range(6))


def test_the_default_start_finds_clusters_in_sorted_rows(dtype, mixture):
    centres = normal(0, (12, 5)) * 100
    X = np.repeat(centres, 10_000, axis=0) + normal(1, (120_000, 5))
    model = mixture(12, covariance_type="diag").fit(X.astype(dtype))
    assert_allclose(model.weights_, 1 / 12, rtol=1e-6)


def test_automatic_reg_covar_follows_each_column(dtype, mixture):
    X = (normal(0, (500, 3)) * [1e-6, 100, 0] + [0, 0, 0.1]).astype(dtype)
    model = mixture(covariance_type="diag", reg_covar="auto").fit(X)
    small, large, _ = X.var(0, dtype="float64")
    want = [small, large, 1e-6 * float(X[0, 2]) ** 2]
    assert_allclose(model.covariances_[0], want, rtol=1e-4 if dtype == "float32" else 1e-12)


def test_automatic_reg_covar_grows_until_the_covariance_factors(dtype, mixture):
    X = np.outer(normal(0, 200) * 1e9, [1, 1, 2]).astype(dtype)
    assert np.isfinite(mixture(2, reg_covar="auto").fit(X).score(X))


def test_a_singular_covariance_without_reg_covar_is_an_error(covariance_type, dtype, mixture):
    with pytest.raises(ValueError, match="reg_covar"):
        mixture(covariance_type=covariance_type, reg_covar=0).fit(np.full((9, 2), 0.1, dtype))


@pytest.mark.parametrize(("n", "d", "k"), [(30_011, 3, 7), (6001, 20, 40)])
def test_the_same_bits_for_any_number_of_threads(n, d, k, covariance_type, dtype, mixture):
    X = random_case(0, n, d, k, covariance_type, separation=8)[1].astype(dtype)
    weights = np.random.default_rng(0).uniform(size=n)
    first, *others = (
        mixture(k, covariance_type=covariance_type, max_iter=3, n_threads=n_threads).fit(
            X, sample_weight=weights
        )
        for n_threads in (1, 2, 7)
    )
    for other in others:
        assert_same_fit(other, first)
        assert other.lower_bounds_ == first.lower_bounds_
        assert other.score(X) == first.score(X)
        assert_array_equal(other.score_samples(X), first.score_samples(X))
        assert_array_equal(other.predict_proba(X), first.predict_proba(X))
