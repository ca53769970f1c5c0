"""A noise component, on every device."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from reference import COVARIANCE_TYPES, FLOATS, normal, random_case
from reference_families import check_exact, with_noise
from reference_forms import CONSTRAINED


@pytest.mark.parametrize(("d", "k"), [(2, 3), (12, 2), (32, 40)])
def test_outputs_and_a_step_are_exact(device, covariance_type, dtype, d, k):
    model, X = random_case(d, 2000, d, k, covariance_type, separation=d)
    with_noise(model.set_params(device=device), X)
    check_exact(model, X.astype(dtype))


@pytest.mark.parametrize("pattern", ["scattered", "shared"])
def test_a_missing_value_takes_its_side_out_of_the_volume(device, covariance_type, pattern):
    model, X = random_case(0, 3000, 3, 3, covariance_type)
    with_noise(model.set_params(device=device, missing="marginalize"), X)
    X[normal(1, X.shape) > 1 if pattern == "scattered" else np.s_[1000:, 1]] = np.nan
    check_exact(model, X)


def test_rows_that_overflow_are_noise(device, dtype):
    model, X = random_case(0, 200, 3, 3, "full")
    with_noise(model.set_params(device=device), X)
    X[5] = np.finfo(dtype).max / 2
    X = X.astype(dtype)
    volume = np.diff(model.noise_box_, axis=0).prod()
    assert model.score_samples(X)[5] == pytest.approx(np.log(0.2 / volume), rel=1e-6)
    assert model.predict(X)[5] == -1
    assert model.fit(X).predict(X)[5] == -1


@pytest.mark.parametrize("algorithm", ["auto", "em"])
@pytest.mark.parametrize("n", [3000, 60000])
def test_three_rows_in_the_wrong_unit(mixture, algorithm, n):
    y = np.arange(n) % 3
    X = (normal(0, (n, 4)) + 12 * np.eye(4)[y] + 20).astype(np.float32)
    X[:3] *= 1000
    model = mixture(3, noise=True, algorithm=algorithm).fit(X)
    labels, densities = model.predict(X), model.score_samples(X)
    assert (labels[:3] == -1).all()
    assert adjusted_rand_score(y[3:], labels[3:]) > 0.999
    assert densities[:3].max() <= densities[3:].min()
    assert np.abs(model.noise_box_ - 26).max() < 12


@hypothesis.settings(max_examples=25, derandomize=True, database=None, deadline=None)
@hypothesis.given(
    st.integers(0, 2**32 - 1),
    st.sampled_from(COVARIANCE_TYPES + CONSTRAINED),
    st.sampled_from(FLOATS),
    st.booleans(),
)
def test_the_likelihood_never_falls(mixture, seed, form, dtype, holes):
    truth, X = random_case(seed, 300, 3, 2, "full", separation=4)
    with_noise(truth, X)
    if holes:
        X[np.arange(0, 300, 5), np.arange(0, 300, 5) % 3] = np.nan
    model = mixture(2, covariance_type=form, noise=True, missing="marginalize", tol=1e-5)
    model.set_params(algorithm="em").fit(X.astype(dtype))
    assert np.diff(model.lower_bounds_).min() > (-1e-10 if dtype == "float64" else -1e-5)
    assert model.weights_.sum() + model.noise_weight_ == pytest.approx(1, abs=1e-12)
