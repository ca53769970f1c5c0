"""The library's gradient of log densities, without PyTorch."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bellmix._model.inference import log_density_gradient
from reference import COVARIANCE_TYPES, FLOATS, moved, random_case
from reference_gradient import KINDS, case, check_gradient

repeatable = hypothesis.settings(max_examples=60, derandomize=True, database=None, deadline=None)


def gradient(model, X, device, n_threads=None, missing="error", **errors):
    result = log_density_gradient(model._scoring_model(), missing, device, n_threads, errors, X)
    assert result.dtype == X.dtype
    return result


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model(kind, dtype, device):
    model, X = case(kind, d=11, k=4)
    X = X.astype(dtype)
    if "student" in kind and device != "cpu":
        with pytest.raises(RuntimeError, match=r"has no kernel for .*Student-t"):
            gradient(model, X, device)
    else:
        check_gradient(model, X, gradient(model, X, device))


@pytest.mark.parametrize("kind", KINDS)
def test_against_differences_of_scores(kind):
    model, X = case(kind)
    steps = 1e-5 * np.eye(X.shape[1])
    want = [(model.score_samples(X + h) - model.score_samples(X - h)) / 2e-5 for h in steps]
    assert_allclose(gradient(model, X, "cpu"), np.transpose(want), atol=1e-7)


@repeatable
@hypothesis.given(
    st.builds(
        random_case,
        seed=st.integers(0, 2**32),
        n=st.integers(1, 700),
        d=st.integers(1, 40),
        k=st.integers(1, 20),
        covariance_type=st.sampled_from(COVARIANCE_TYPES),
        separation=st.sampled_from([0.5, 4, 30, 1000]),
    ),
    st.sampled_from(FLOATS),
    st.integers(-20, 20),
    st.floats(-1e5, 1e5),
)
def test_any_shape_scale_and_offset(device, drawn, dtype, exponent, offset):
    (model, X), scale = drawn, 10.0**exponent
    model, X = moved(model, scale, offset * scale), ((X + offset) * scale).astype(dtype)
    check_gradient(model, X, gradient(model, X, device))


@repeatable
@hypothesis.given(st.integers(0, 2**32), st.integers(1, 200), st.integers(2, 70), st.integers(1, 9))
def test_any_number_of_factors(device, seed, n, d, k):
    model, X = case("factor", seed, n, d, k)
    check_gradient(model, X, gradient(model, X, device))


def test_a_narrow_component_counts_however_unlikely(given, dtype, device):
    """At these rows its responsibility falls from 1e-8 to 1e-17, but its slope is 1e16."""
    model = given([0.5, 0.5], [[0], [1]], [1e-30, 1], "spherical")
    X = 1e-15 * np.linspace(10.3, 12.2, 20, dtype=dtype)[:, None]
    check_gradient(model, X, gradient(model, X, device))


def test_far_rows_and_strongly_correlated_columns(given, dtype, device):
    close = 1 - 1e-5
    model = given([0.3, 0.7, 0], [[0, 0], [1, 1], [5, 5]], [[[1, close], [close, 1]]] * 3)
    X = np.array([[0.5, 0.5], [0.4, 0.41], [5, 5], [300, -200], [1e4, 1e4]], dtype)
    with np.errstate(divide="ignore"):
        check_gradient(model, X, gradient(model, X, device))


def test_many_blocks_of_rows_with_a_stride(covariance_type, device, monkeypatch):
    monkeypatch.setenv("BELLMIX_DEVICE_MEMORY", "2")
    model, X = random_case(0, 70_000, 3, 2, covariance_type)
    X = np.pad(X, [(0, 0), (1, 2)]).astype("float32")[:, 1:4]
    got = gradient(model, X, device)
    check_gradient(model, X, got)
    assert_array_equal(gradient(model, X, device, n_threads=1), got)
    assert_array_equal(gradient(model, X, device, n_threads=5), got)


def test_rows_that_have_no_gradient_are_refused(device):
    model, X = case("full")
    with pytest.raises(ValueError, match="a gradient cannot take measurement errors"):
        gradient(model, X, "cpu", errors=np.ones_like(X))
    assert_array_equal(
        gradient(model, X, device, missing="marginalize"), gradient(model, X, device)
    )
    X[17, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 17, column 2, but a gradient needs every"):
        gradient(model, X, device, missing="marginalize")
