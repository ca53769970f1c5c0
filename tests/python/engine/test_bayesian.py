"""Variational Bayes on every device, against scikit-learn's."""

import numpy as np
import pytest
import sklearn.mixture
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from bellmix import BayesianGaussianMixture
from reference import COVARIANCE_TYPES, STARTS, fitted_names, normal, random_case
from reference_missing import with_every_route

Theirs = sklearn.mixture.BayesianGaussianMixture
PRIORS = ("dirichlet_process", "dirichlet_distribution")
each_type = pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)


def assert_same_attributes(got, want, rtol):
    names = fitted_names(want)
    assert names == fitted_names(got)
    for name in names:
        ours, theirs = (np.asarray(getattr(each, name), float) for each in (got, want))
        if name.startswith("lower_bound"):
            theirs = theirs.reshape(ours.shape)  # theirs has a spare axis if tied
        assert ours.shape == theirs.shape, name
        assert_allclose(ours, theirs, rtol, rtol * np.abs(theirs).max() / 100, err_msg=name)


def carry_both_on(X, device, iterations, **arguments):
    """Ours and theirs, fitted from the same start."""
    theirs = Theirs(max_iter=1, random_state=0, warm_start=True, **arguments).fit(X)
    theirs.set_params(max_iter=iterations)
    ours = BayesianGaussianMixture.from_sklearn(theirs).set_params(device=device)
    return ours.fit(X), theirs.fit(X)


@each_type
@pytest.mark.parametrize("prior", PRIORS)
def test_the_same_start_gives_the_same_fit(device, covariance_type, prior):
    X = random_case(0, 400, 3, 3, "full", separation=8)[1]
    arguments = {"covariance_type": covariance_type, "weight_concentration_prior_type": prior}
    ours, theirs = carry_both_on(X, device, 150, n_components=6, **arguments)
    assert_same_attributes(ours, theirs, 1e-7)
    assert (ours.predict(X) == theirs.predict(X)).all()
    for method in ("score_samples", "predict_proba", "score"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), 1e-7, 1e-10)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@for_all(
    covariance_type=st.sampled_from(COVARIANCE_TYPES),
    prior=st.sampled_from(PRIORS),
    d=st.integers(1, 9),
    k=st.integers(1, 9),
    concentration=st.sampled_from([1e-300, 1e-8, 0.3, 1e4]),
    precision=st.sampled_from([1e-6, 0.5, 1e3]),
    spare_freedom=st.sampled_from([0.01, 2.5, 300]),
    scale=st.sampled_from([1e-4, 1, 100]),
)
def test_any_prior(covariance_type, prior, d, k, concentration, precision, spare_freedom, scale):
    model, X = random_case(d, 120, d, 2, covariance_type, separation=6)
    covariance = model.covariances_ if covariance_type == "tied" else model.covariances_[0]
    ours, theirs = carry_both_on(
        X,
        None,
        8,
        n_components=k,
        tol=0,
        covariance_type=covariance_type,
        weight_concentration_prior_type=prior,
        weight_concentration_prior=concentration,
        mean_precision_prior=precision,
        mean_prior=normal(k, d),
        degrees_of_freedom_prior=d - 1 + spare_freedom,
        covariance_prior=covariance * scale,
    )
    assert_same_attributes(ours, theirs, 1e-7)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), 1e-7)


@each_type
def test_the_start_is_the_update_of_hard_groups(device, covariance_type):
    X = np.vstack([normal(1, (60, 2)), 40 + normal(2, (30, 2))])
    arguments = {
        "n_components": 2,
        "covariance_type": covariance_type,
        "max_iter": 0,
        "reg_covar": 1e-6,
    }
    ours = BayesianGaussianMixture(device=device, random_state=0, **arguments).fit(X)
    theirs = Theirs(**arguments)
    theirs._check_parameters(X)
    theirs._initialize(X, np.eye(2)[ours.predict(X)])
    for name in ("weight_concentration_", "means_", "covariances_", "degrees_of_freedom_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-9)


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_spare_components_are_switched_off(device, start, dtype):
    X = (random_case(3, 900, 2, 3, "full", separation=25)[1] * 1e-2 + 1e3).astype(dtype)
    arguments = {"init_params": start, "max_iter": 500, "reg_covar": "auto", "device": device}
    model = BayesianGaussianMixture(n_components=7, random_state=0, **arguments).fit(X)
    assert model.converged_
    assert (model.weights_ > 0.02).sum() == 3


@each_type
def test_float32_and_shifted_rows_give_the_same_fit(device, covariance_type):
    X = random_case(4, 2000, 6, 3, "full", separation=8)[1].astype(np.float32).astype(float)
    arguments = {"n_components": 4, "covariance_type": covariance_type, "tol": 0}
    want, _ = carry_both_on(X, device, 10, **arguments)
    start = Theirs(max_iter=1, random_state=0, warm_start=True, **arguments).fit(X)
    for rows, shift, rtol in ((X.astype(np.float32), 0, 1e-4), (X + 1e7, 1e7, 1e-7)):
        got = BayesianGaussianMixture.from_sklearn(start).set_params(device=device, max_iter=10)
        got.means_ += shift
        got.fit(rows)
        assert_allclose(got.means_ - shift, want.means_, atol=rtol)
        assert_allclose(got.covariances_, want.covariances_, atol=rtol)
        assert_allclose(got.lower_bounds_, want.lower_bounds_, rtol)


def test_whole_weights_equal_repeated_rows(device):
    X, weights = random_case(5, 150, 3, 2, "full")[1], np.arange(150) % 4
    start = Theirs(n_components=3, max_iter=1, random_state=0).fit(X)
    got, want = (
        BayesianGaussianMixture.from_sklearn(start).set_params(
            warm_start=True, max_iter=10, device=device
        )
        for _ in range(2)
    )
    want.fit(np.repeat(X, weights, axis=0))
    assert_same_attributes(got.fit(X, sample_weight=weights), want, 1e-9)


@pytest.mark.parametrize("covariance_type", ["full", "diag"])
@pytest.mark.parametrize("prior", PRIORS)
def test_the_bound_never_falls_with_missing_values(device, covariance_type, prior):
    X = with_every_route(random_case(6, 2400, 4, 3, "full", separation=6)[1])
    model = BayesianGaussianMixture(
        n_components=5,
        covariance_type=covariance_type,
        weight_concentration_prior_type=prior,
        reg_covar=0,
        tol=0,
        max_iter=25,
        random_state=0,
        missing="marginalize",
        device=device,
    ).fit(X)
    assert np.diff(model.lower_bounds_).min() > -1e-8
    assert_allclose(model.mean_prior_, np.nanmean(X, axis=0), atol=1e-12)


def test_a_singular_default_prior_still_fits(device):
    X = normal(7, (80, 2))
    X = np.column_stack([X, X.sum(1), np.full(80, 0.1)])
    model = BayesianGaussianMixture(n_components=8, random_state=0, device=device).fit(X)
    assert np.isfinite(model.score(X))
