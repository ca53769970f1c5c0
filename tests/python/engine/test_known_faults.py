"""Faults that users have reported in other mixture libraries, each with its right answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from reference import STARTS, by_component, diagonals, normal, random_case


def variances(model):
    return diagonals(by_component(model, model.covariances_))


def test_variances_of_single_rows_do_not_cancel(covariance_type, mixture):
    X = np.array([[9999], [0]], "float32")
    model = mixture(2, covariance_type=covariance_type, reg_covar=0.1).fit(X)
    assert_allclose(variances(model), 0.1, rtol=1e-9)


def test_variance_far_from_zero_does_not_cancel(covariance_type, mixture):
    model = mixture(covariance_type=covariance_type, reg_covar=1e-6).fit(
        1e8 + np.array([[-1], [0], [1]])
    )
    assert_allclose(variances(model), 2 / 3 + 1e-6, rtol=1e-9)


@pytest.mark.parametrize("integer", ["int64", "uint8"])
def test_integers_score_as_floats(integer, covariance_type, mixture):
    X = np.array([[0], [1], [2]], integer)
    model = mixture(covariance_type=covariance_type, reg_covar=0).fit(X)
    assert model.score_samples(X[:1]) == pytest.approx([-1.4662059792], abs=1e-9)
    assert model.bic(X) == pytest.approx(9.4945, abs=1e-4)


def test_float32_fits_with_fewer_rows_than_columns_in_a_component(covariance_type, mixture):
    X = (10 + 3 * normal(0, (30, 10))).astype("float32")
    for k in range(1, 16):
        model = mixture(k, covariance_type=covariance_type).fit(X)
        assert np.isfinite(model.score_samples(X)).all()


def test_starved_components_stay_finite(covariance_type, mixture):
    X = normal(0, (300, 6)).astype("float32")
    model = mixture(200, covariance_type=covariance_type).fit(X)
    for values in (model.weights_, model.means_, model.covariances_, model.precisions_cholesky_):
        assert np.isfinite(values).all()
    assert np.isfinite(model.score(X))


def test_repeated_rows_become_a_point_mass(mixture):
    X = np.vstack([np.zeros((50, 3)), 5 + normal(0, (50, 3))])
    model = mixture(2, reg_covar=1e-6).fit(X)
    assert_allclose(model.weights_, 0.5)
    assert_allclose(model.covariances_[model.predict(X)[0]], 1e-6 * np.eye(3), atol=1e-15)
    assert model.score(X) == pytest.approx(6.29908, abs=1e-5)


def test_underflow_raises_nothing(covariance_type, mixture):
    model = mixture(2, covariance_type=covariance_type, reg_covar=1e-6).fit(
        [[-1], [1], [99], [101]]
    )
    with np.errstate(all="raise"):
        assert model.score_samples([[1000]]) == pytest.approx([-405001.2070866], abs=1e-6)
        assert sorted(model.predict_proba([[1000]])[0]) == [0, 1]


def test_large_units_change_nothing(covariance_type, mixture):
    X = np.vstack([normal(0, (100, 2)), 8 + normal(1, (100, 2))])
    small, large = (mixture(2, covariance_type=covariance_type).fit(x) for x in (X, X * 1e4))
    assert_array_equal(small.predict(X), large.predict(X * 1e4))
    assert small.score(X) - large.score(X * 1e4) == pytest.approx(18.42068, abs=1e-5)


@pytest.mark.parametrize("start", STARTS)
def test_starting_weights_sum_to_one(start, covariance_type, mixture):
    X = np.vstack([normal(0, (50, 2)), 10 + normal(1, (50, 2))])
    model = mixture(2, covariance_type=covariance_type, init_params=start, max_iter=0).fit(X)
    assert model.weights_.sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_tied_from_kmeans_plus_plus_separates_two_clusters(seed, mixture):
    X = np.vstack([normal(0, (50, 2)), 10 + normal(1, (50, 2))])
    model = mixture(2, covariance_type="tied", init_params="k-means++", random_state=seed).fit(X)
    assert_allclose(np.sort(model.means_, axis=0), [[0, 0], [10, 10]], atol=0.3)
    assert model.score(X) == pytest.approx(-3.3176, abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_the_random_start_separates_two_clusters(seed, mixture):
    X = np.concatenate([normal(0, 500), 20 + normal(1, 500)])[:, None]
    model = mixture(2, init_params="random", random_state=seed).fit(X)
    assert_allclose(np.sort(model.means_.ravel()), [0, 20], atol=0.1)
    assert model.score(X) == pytest.approx(-2.0733, abs=1e-4)


@pytest.mark.parametrize(
    ("covariance_type", "precisions", "row", "lower_bound"),
    [
        ("full", [[[2, 1], [1, 2]]], [1, 0], -2.2885709221),
        ("tied", [[2, 1], [1, 2]], [1, 0], -2.2885709221),
        ("diag", [[4]], [1], -2.2257913526),
        ("spherical", [4], [1], -2.2257913526),
    ],
)
def test_given_precisions_are_used_rightly(covariance_type, precisions, row, lower_bound, mixture):
    start = {"weights_init": [1], "means_init": [[0] * len(row)], "precisions_init": precisions}
    model = mixture(covariance_type=covariance_type, max_iter=1, **start).fit([row, row])
    assert model.lower_bound_ == pytest.approx(lower_bound, abs=1e-9)


def test_fit_predict_labels_come_from_the_best_restart(covariance_type, mixture):
    X = np.random.default_rng(0).uniform(size=(200, 5))
    model = mixture(5, covariance_type=covariance_type, n_init=5)
    assert_array_equal(model.fit_predict(X), model.predict(X))


def test_the_default_reaches_the_optimum_that_a_tight_tolerance_finds(mixture):
    rng = np.random.default_rng(0)
    larger = rng.multivariate_normal([2, 4], [[5, 2], [2, 6]], 3000)
    X = np.vstack([larger, rng.multivariate_normal([0, 0], [[4, 2], [2, 3]], 1000)])
    default, tight = mixture(2).fit(X), mixture(2, algorithm="em", tol=1e-10, max_iter=5000).fit(X)
    assert default.converged_
    assert tight.converged_
    assert len(X) * default.score(X) > len(X) * tight.score(X) - 0.05
    assert default.weights_.min() == pytest.approx(0.25, abs=0.08)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(("n", "d", "row", "column"), [(3, 1, 1, 0), (70_000, 5, 69_999, 3)])
def test_a_value_that_is_not_finite_is_named(n, d, row, column, bad, dtype, mixture):
    X = normal(0, (n, d)).astype(dtype)
    model = mixture().fit(X)
    X[row, column] = bad
    for method in (model.fit, model.score_samples, model.predict, model.score):
        with pytest.raises(ValueError, match=rf"row {row}\b.*column {column}\b"):
            method(X)


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
@pytest.mark.parametrize(("d", "k"), [(3, 4), (20, 1), (30, 100), (200, 2)])
def test_every_route_finds_a_bad_value_while_scoring(d, k, bad, covariance_type, dtype, device):
    model, X = random_case(0, 1200, d, k, covariance_type, separation=20)
    model.set_params(device=device)
    weights = np.arange(len(X)) % 2
    calls = (model.score_samples, model.predict, model.predict_proba, model.mahalanobis)
    for row, column in (0, 0), (1198, d - 1):
        spoilt = X.astype(dtype)
        spoilt[row, column] = spoilt[-1, 0] = bad
        for call in (*calls, lambda X: model.top_components(X, k), lambda X: model.bic(X, weights)):
            with pytest.raises(ValueError, match=rf"row {row}\b.*column {column}\b"):
                call(spoilt)


def test_a_matrix_whose_size_overflows_32_bits_is_refused(mixture):
    with pytest.raises((ValueError, MemoryError), match="46341"):
        mixture().fit(normal(0, (2, 46341)))


def test_row_weights_count_as_repeats(covariance_type, mixture):
    model = mixture(covariance_type=covariance_type, reg_covar=0)
    for rows, weights in (([[0], [4]], [3, 1]), ([[0], [1e9], [4]], [3, 0, 1])):
        model.fit(rows, sample_weight=weights)
        assert_allclose([model.means_.item(), model.covariances_.item()], [1, 3], rtol=1e-12)
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit([[0], [4]], sample_weight=[3, 1, 1])


def test_bic_picks_three_clusters(covariance_type, mixture):
    X = normal(0, (300, 2)) + np.repeat([[0, 0], [10, 0], [0, 10]], 100, axis=0)
    scores = {k: mixture(k, covariance_type=covariance_type).fit(X).bic(X) for k in range(1, 7)}
    assert min(scores, key=scores.get) == 3
