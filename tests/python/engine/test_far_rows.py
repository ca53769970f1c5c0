"""Rows so far from every component that float32 cannot tell their scores apart."""

import numpy as np
import pytest

from bellmix import GaussianMixture, fisher_vector
from reference import Evaluation, check_evaluation, check_exact, normal, random_case

# From (60, 100) to (130, 64), CUDA screens them, in each of its ways.
SHAPES = [(2, 2), (7, 5), (20, 33), (60, 100), (30, 300), (130, 64), (300, 40)]


def with_flat_column(model, X, variance, device):
    """The model and rows with one more column, at 0, in which every component is the same."""
    k, d = model.means_.shape
    covariances = model.covariances_
    if model.covariance_type == "diag":
        covariances = np.c_[covariances, np.full(k, variance)]
    elif model.covariance_type == "spherical":
        covariances = np.ones(k)
    else:
        covariances = np.pad(covariances, [(0, 0)] * (covariances.ndim - 2) + [(0, 1)] * 2)
        covariances[..., d, d] = variance
    means = np.c_[model.means_, np.zeros(k)]
    model = GaussianMixture.from_parameters(
        model.weights_, means, covariances, model.covariance_type
    )
    return model.set_params(device=device), np.c_[X, np.zeros(len(X))].astype("float32")


def check_ranks(model, X):
    """Far rows' differences of scores get the bounds that near rows' have."""
    want = Evaluation(model, X)
    logs = want.log_responsibilities
    np.testing.assert_allclose(model.predict_log_proba(X), logs, atol=2e-3, rtol=4e-6)
    n = min(3, len(model.weights_))
    ranked = -np.sort(-logs, axis=1)
    for picks in model.predict(X)[:, None], model.top_components(X, n)[0]:
        got = np.take_along_axis(logs, picks, 1)
        np.testing.assert_allclose(got, ranked[:, : picks.shape[1]], atol=2e-3, rtol=4e-6)


def test_a_column_that_was_constant_moves_at_scoring(mixture):
    X = np.c_[normal(0, 400) + np.repeat([0, 4], 200), np.zeros(400)].astype("float32")
    model = mixture(2, reg_covar=1e-6).fit(X)
    far = X + np.float32([0, 100])
    np.testing.assert_array_equal(model.predict(far), model.predict(X))
    np.testing.assert_allclose(model.predict_proba(far), model.predict_proba(X), atol=5e-4)


@pytest.mark.parametrize(("d", "k"), SHAPES)
@pytest.mark.parametrize("step", [1, 50])
def test_far_rows_meet_the_bounds(d, k, step, covariance_type, device):
    """Every row, or one in 50, is from 30 to 100,000 deviations out."""
    if covariance_type in ("full", "tied") and d * k > 1000:
        d, k = d // 4, k // 4
    model, X = with_flat_column(*random_case(0, 700, d, k, covariance_type, 4), 1, device)
    X[::step, -1] = np.geomspace(30, 1e5, len(X[::step]))
    check_ranks(model, X)
    check_exact(model, X, sample_weight=1 + np.arange(700.0) % 3)


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag"])
def test_far_rows_of_bytes(covariance_type, device):
    model, X = with_flat_column(*random_case(1, 300, 9, 6, covariance_type), 1e-6, device)
    X = np.abs(X).astype("uint8")
    X[:, -1] = 100
    want = Evaluation(model, X).responsibilities
    np.testing.assert_allclose(model.predict_proba(X), want, atol=5e-4)


@pytest.mark.parametrize(("n", "d", "k"), [(200, 1200, 40), (900, 1200, 5), (60, 2300, 3)])
def test_crowded_rows_in_many_columns(n, d, k, given):
    means = normal(1, (k, d)) / 20
    X = means[np.arange(n) % k] + normal(2, (n, d))
    check_exact(given(np.full(k, 1 / k), means, np.full(k, 0.9), "spherical"), X.astype("float32"))


@pytest.mark.parametrize("d", [330, 768])
def test_components_that_share_a_few_long_rows(d, given):
    deviations = np.repeat(np.geomspace(0.05, 3, 30), 2)[:, None] * np.ones(d)
    means = np.repeat(30 * normal(1, (30, d)), 2, axis=0)
    means += deviations * normal(2, (60, d)) * 3 / d**0.5
    X = np.tile(means, (2, 1)) + np.tile(deviations, (2, 1)) * normal(3, (120, d))
    model = given(np.full(60, 1 / 60), means, deviations**2, "diag")
    check_exact(model, X.astype("float32"), reg_covar=1e-2)


def test_far_rows_between_unlike_components(given):
    """Their distances are equal along a line, though they share no parameter."""
    model = given([0.5, 0.5], [[0, 0], [0.25, 0.125]], [[1, 4], [4, 1]], "diag")
    along = np.geomspace(50, 5000, 500)
    across = np.sqrt(along**2 + along / 6 - 1 / 72) + 1 / 6 + normal(3, 500) / along
    X = np.c_[along, across].astype("float32")
    assert (Evaluation(model, X).responsibilities.min(1) > 0.01).mean() > 0.5
    check_exact(model, X)


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize(("d", "k"), [(7, 5), (60, 100)])
def test_fisher_vectors_of_far_rows(d, k, hard, device):
    """The terms of the other columns are as they were."""
    model, X = with_flat_column(*random_case(4, 500, d, k, "diag", 4), 1, device)
    far = X.copy()
    far[:, -1] = 1e5
    got, want = (fisher_vector(rows, model, hard=hard) for rows in (far, X))
    got, want = (terms.reshape(2 * k, d + 1)[:, :d] for terms in (got, want))
    np.testing.assert_allclose(got, want, atol=1e-3 * np.abs(want).max())


def test_far_rows_without_float64(covariance_type, device, monkeypatch):
    if not device.startswith("opencl"):
        pytest.skip("only OpenCL can lack float64")
    monkeypatch.setenv("BELLMIX_OPENCL_FLOAT64", "0")
    model, X = with_flat_column(*random_case(5, 300, 7, 5, covariance_type), 1, device)
    X[:, -1] = np.geomspace(30, 1e5, 300)
    check_ranks(model, X)
    check_evaluation(model, X)
    X[0, -1] = 1e7
    with pytest.raises(RuntimeError, match="no float64, which a row this far"):
        model.predict(X)


def test_far_rows_with_many_rivals_in_many_columns(given):
    """A GPU then makes the whole pass in float64."""
    means = normal(1, (40, 2600)) / 20
    model, X = (
        given(np.full(40, 1 / 40), means, np.full(40, 0.5), "spherical"),
        normal(2, (70, 2600)),
    )
    check_evaluation(model, X.astype("float32"))


@pytest.mark.parametrize(("n", "d", "k"), [(40, 250, 20), (300, 2000, 70)])
def test_many_components_that_share_a_few_distant_rows(n, d, k, given):
    for seed in range(4):
        means = normal(seed, (k, d)) * 2 / d**0.5
        X = means[np.arange(n) % k] + normal(seed + 9, (n, d))
        X *= (max(950, 1.2 * d) / (X * X).sum(1, keepdims=True)) ** 0.5
        model = given(np.full(k, 1 / k), means, np.ones(k), "spherical")
        check_exact(model, X.astype("float32"), reg_covar=1e-2)


@pytest.mark.parametrize(("d", "k", "scale"), [(2500, 1, 1e-5), (2500, 70, 1e-5), (250, 40, 1e-9)])
def test_far_rows_whose_log_density_is_near_zero(d, k, scale, given):
    """Narrow components' normalising constants cancel half the squared distance."""
    means = 10 * normal(1, (k, d))
    steps = normal(2, (200, d))
    steps *= (-d * np.log(2 * np.pi * scale**2) / (steps * steps).sum(1, keepdims=True)) ** 0.5
    X = ((means[np.arange(200) % k] + steps) * scale).astype("float32")
    model = given(np.full(k, 1 / k), means * scale, np.full(k, scale**2), "spherical")
    want = Evaluation(model, X).log_density
    assert np.abs(want).max() < 10
    np.testing.assert_allclose(model.score_samples(X), want, rtol=4e-6, atol=1e-3)


def test_a_tiny_responsibility_for_a_very_far_row_counts_in_the_variance(given):
    X = np.r_[normal(1, (40, 2)), normal(2, (40, 2)) + np.array([12, 0]), [[7.5, 3e4]]]
    model = given(np.full(2, 0.5), np.array([[0.0, 0], [12, 0]]), np.ones((2, 2)), "diag")
    check_exact(model, X.astype("float32"))
