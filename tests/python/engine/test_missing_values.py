"""Rows with missing values, against plain formulas on blocks of the covariances."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st

from reference import (
    COVARIANCE_TYPES,
    FLOATS,
    STARTS,
    assert_same_fit,
    moved,
    normal,
    random_case,
    start_from,
)
from reference_missing import check_exact, check_imputation, punch, with_every_route

NAN = np.nan
each_type = pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)


@pytest.fixture(scope="module")
def with_missing(mixture):
    return lambda *arguments, **named: mixture(*arguments, missing="marginalize", **named)


def test_the_published_example(with_missing):
    """sklearn PR 33624."""
    X = [[0, 0], [1, 2], [2, 1], [3, 3], [4, NAN]]
    model = with_missing(reg_covar=0, tol=1e-15, max_iter=1000).fit(X)
    np.testing.assert_allclose(model.means_, [[2, 1.9]], atol=1e-6)
    np.testing.assert_allclose(model.covariances_, [[[2, 1.6], [1.6, 1.73]]], atol=1e-6)
    np.testing.assert_allclose(model.impute(X)[4], [4, 3.5], atol=1e-6)


@each_type
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("move", ["weighted", "shifted", "shrunk"])
def test_every_route_is_exact(device, covariance_type, dtype, move):
    model, X = random_case(0, 2400, 5, 5, covariance_type)
    scale = 1e-5 if move == "shrunk" else 1
    shift = {"float32": 1e4, "float64": 1e9}[dtype] if move == "shifted" else 0
    model = moved(model, scale, shift).set_params(device=device)
    X = with_every_route(X * scale + shift).astype(dtype)
    weights = np.arange(len(X)) % 4 * 2.5 if move == "weighted" else None
    check_exact(model, X, 1e-6 * scale**2, weights)
    check_imputation(model, X)


@pytest.mark.parametrize("dtype", FLOATS)
def test_strongly_correlated_columns_are_exact(given, dtype):
    """A missing value is the small difference of two other columns, which magnifies rounding."""
    root = np.array([[1, 0, 0], [1, 0.02, 0], [0, 1, 0.3]])
    model = given([0.5, 0.5], [[0, 0, 0], [1, 1, 1]], [root @ root.T] * 2)
    X = normal(12, (2400, 3)) @ root.T + np.arange(2400)[:, None] % 2
    check_exact(model, with_every_route(X).astype(dtype))


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@for_all(
    covariance_type=st.sampled_from(COVARIANCE_TYPES),
    n=st.integers(20, 90),
    d=st.sampled_from([1, 2, 3, 4, 7, 12, 13, 25, 65]),
    k=st.integers(1, 18),
    fraction=st.sampled_from([0.02, 0.2, 0.7]),
    isa=st.sampled_from(["scalar", "avx2", "avx512", "neon"]),
    seed=st.integers(0, 1000),
)
def test_scattered_missing_values_of_any_shape(covariance_type, n, d, k, fraction, isa, seed):
    model, X = random_case(seed, n, d, min(k, 3) if d > 60 else k, covariance_type)
    X[1:] = punch(X[1:], seed, fraction)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BELLMIX_ISA", isa)
        check_exact(model, X)
        check_imputation(model, X)


@pytest.mark.parametrize("n", [40, 600])
def test_collinear_holes_cost_the_other_columns_no_digits(given, n):
    """The last column is nearly the sum of the two before it, and two of the three are missing."""
    root = np.array([[1, 0, 0, 0], [0.5, 1, 0, 0], [0.2, 0.3, 1, 0], [0.7, 1.3, 1, 1e-6]])
    model = given([0.4, 0.6], [[0, 0, 0, 0], [2, 1, 1, 2]], [root @ root.T] * 2)
    X = normal(0, (n, 4)) @ root.T
    X[:, 2:] = NAN
    two = given(model.weights_, model.means_[:, :2], model.covariances_[:, :2, :2])
    got = model.set_params(missing="marginalize").score_samples(X)
    np.testing.assert_allclose(got, two.score_samples(X[:, :2]), rtol=0, atol=1e-9)
    check_imputation(model, X)


@each_type
@pytest.mark.parametrize("name", ["penguins", "nyc-weather", "scattered"])
def test_the_likelihood_never_falls(with_missing, data_dir, covariance_type, name):
    if name == "scattered":
        X = punch(random_case(1, 500, 8, 3, "full")[1], 1, 0.25)
    else:
        columns = {
            "penguins": ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"],
            "nyc-weather": ["temp", "dewp", "humid", "wind_dir", "wind_gust", "pressure"],
        }[name]
        X = pd.read_csv(data_dir / f"tables/{name}.csv", usecols=columns, nrows=3000)
    model = with_missing(3, covariance_type=covariance_type, reg_covar=0, tol=0, max_iter=30).fit(X)
    likelihoods = [*model.lower_bounds_, model.score(X)]
    assert np.diff(likelihoods).min() > -1e-12
    assert likelihoods[-1] > likelihoods[0]


@each_type
def test_a_row_with_nothing_observed(device, covariance_type):
    model, X = random_case(2, 3, 4, 5, covariance_type)
    X[1] = NAN
    model.set_params(missing="marginalize", device=device)
    assert model.score_samples(X)[1] == 0
    np.testing.assert_allclose(model.predict_proba(X)[1], model.weights_, rtol=1e-14)
    assert model.predict(X)[1] == model.weights_.argmax()
    assert not model.mahalanobis(X)[1].any()
    np.testing.assert_allclose(model.impute(X)[1], model.weights_ @ model.means_, atol=1e-14)


def test_a_column_with_nothing_observed_is_refused(with_missing):
    model, X = random_case(3, 50, 3, 2, "full")
    X[1:, 1] = NAN
    with pytest.raises(ValueError, match="column 1 is missing in every row of positive weight"):
        with_missing(2).fit(X, sample_weight=np.arange(50))
    X[0, 1] = NAN
    with pytest.raises(ValueError, match='column "b" is missing in every row;'):
        with_missing(2).fit(pd.DataFrame(X, columns=list("abc")))
    with pytest.raises(ValueError, match="column 1 is missing in every row"):
        with_missing(**start_from(model)).fit(X)
    with pytest.raises(ValueError, match="column 0 is missing in every row"):
        with_missing().fit(np.full((3, 2), NAN))


def test_infinity_is_still_refused_and_so_is_nan_by_default(with_missing, mixture):
    X = punch(normal(0, (30, 3)), 0, 0.2)
    with pytest.raises(ValueError, match="NaN at row 0, column 2"):
        mixture().fit(X)
    X[17, 2] = -np.inf
    with pytest.raises(ValueError, match="infinity at row 17, column 2"):
        with_missing().fit(X)


def test_complete_rows_fit_to_the_same_bits(with_missing, mixture):
    X = random_case(4, 300, 3, 3, "full")[1]
    assert_same_fit(with_missing(3).fit(X), mixture(3).fit(X))


@each_type
@pytest.mark.parametrize("start", STARTS)
def test_every_start_finds_far_clusters_in_odd_units(with_missing, covariance_type, start):
    """A column's mean for its missing values would make false clusters between the true ones."""
    centres = np.array([[0, 0], [30, 30]])
    X = punch(centres[np.arange(400) % 2] + normal(5, (400, 2)), 5, 0.3) * 1e-3 + 1e6
    options = {"covariance_type": covariance_type, "init_params": start, "reg_covar": "auto"}
    model = with_missing(2, tol=1e-6, n_init=2, **options).fit(X)
    found = (model.means_[model.means_[:, 0].argsort()] - 1e6) * 1e3
    np.testing.assert_allclose(found, centres, atol=0.3)


def test_the_default_start_needs_no_complete_row(with_missing):
    truth, X = random_case(6, 1500, 6, 5, "diag", separation=40)
    X[np.arange(1500), np.random.default_rng(6).integers(6, size=1500)] = NAN
    model = with_missing(5).fit(X)
    assert model.score(X) > truth.set_params(missing="marginalize").score(X) - 0.1


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_floor_goes_by_the_observed_values(with_missing, dtype):
    X = np.round(4 * normal(7, (700, 3))) * [1e-3, 0, 1e-2] + [5, 0.1, -7]
    X = punch(X, 7, 0.4).astype(dtype)
    X[0] = NAN
    floors = with_missing(max_iter=1).fit(X)._added_variances
    np.testing.assert_allclose(floors, [1e-6 / 12, 1e-8, 1e-4 / 12], rtol=1e-3)


def test_a_cluster_may_lack_a_whole_column(with_missing):
    X = np.vstack([normal(8, (100, 2)), 20 + normal(9, (100, 2))])
    X[100:, 1] = NAN
    model = with_missing(2, reg_covar=0).fit(X)
    np.testing.assert_allclose(np.sort(model.means_[:, 0]), [0, 20], atol=0.3)
    assert np.linalg.eigvalsh(model.covariances_).min() > 0.1


def test_whole_weights_equal_repeated_rows(with_missing):
    model, X = random_case(10, 200, 4, 3, "full")
    X, weights = punch(X, 10, 0.2), np.arange(200) % 3
    fit = with_missing(max_iter=5, tol=0, **start_from(model))
    want = with_missing(max_iter=5, tol=0, **start_from(model)).fit(np.repeat(X, weights, axis=0))
    assert_same_fit(fit.fit(X, sample_weight=weights), want, 1e-11)


@pytest.mark.parametrize("covariance_type", ["full", "tied"])
def test_the_bits_do_not_depend_on_threads(with_missing, covariance_type):
    X = punch(random_case(11, 4000, 10, 9, "full")[1], 11, 0.1)
    one, three = (
        with_missing(
            9, covariance_type=covariance_type, max_iter=2, init_params="k-means++", n_threads=n
        )
        for n in (1, 3)
    )
    assert_same_fit(three.fit(X), one.fit(X))


@each_type
def test_a_row_too_far_to_square_still_gets_its_component(given, covariance_type):
    covariances = {
        "full": [np.eye(2), 4 * np.eye(2)],
        "diag": [[1, 1], [4, 4]],
        "spherical": [1, 4],
    }
    model = given(
        [0.5, 0.5],
        [[0, 0], [1e190, 0]],
        covariances.get(covariance_type, np.eye(2)),
        covariance_type,
    )
    model.set_params(missing="marginalize")
    X = [[1e200, NAN], [0.5, NAN]]
    np.testing.assert_array_equal(model.predict_proba(X), [[0, 1], [1, 0]])
    assert model.score_samples(X)[0] == -np.inf
    np.testing.assert_allclose(model.mahalanobis(X)[:, 0], [1e200, 0.5])
