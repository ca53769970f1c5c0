"""Default fits of many rows, whose steps on batches run on the device."""

import numpy as np
import pytest

from bellmix import BayesianGaussianMixture, GaussianMixture
from reference import normal

N, K = 24_000, 4


def centres(d=3):
    return np.outer(np.arange(K), 3 * np.eye(d)[0])


def overlapping(d=3):
    """Sorted by cluster, and the clusters are of unequal sizes."""
    sizes = np.round(N * np.array([0.6, 0.25, 0.12, 0.03])).astype(int)
    return normal(0, (N, d)) + np.repeat(centres(d), sizes, axis=0)


def left_by(model, X, **rows):
    """The nats that plain EM on the CPU still finds."""
    before = model.lower_bound_
    model.set_params(warm_start=True, algorithm="em", tol=0, max_iter=200, device="cpu")
    after = model.fit(X, **rows).lower_bound_
    return (after - before) * (1 if hasattr(model, "mean_prior_") else len(X))


@pytest.mark.parametrize("form", ["full", "tied", "diag", "spherical", "VEV"])
def test_they_end_at_an_optimum_and_keep_a_small_cluster(mixture, form, dtype):
    X = overlapping().astype(dtype)
    model = mixture(K, covariance_type=form, means_init=centres() + 0.8).fit(X)
    assert model.converged_
    assert model.weights_.min() > 0.02
    assert left_by(model, X) < 1


@pytest.mark.parametrize("holes", [0, 0.05])
def test_with_weights_and_missing_values(mixture, holes):
    rng = np.random.default_rng(0)
    X, weights = overlapping(), rng.integers(0, 3, N)
    X[rng.random(N) < holes, 1] = np.nan
    model = mixture(K, missing="marginalize").fit(X, sample_weight=weights)
    assert left_by(model, X, sample_weight=weights) < 1


def test_with_a_prior(device):
    X = overlapping()
    model = BayesianGaussianMixture(n_components=K + 2, random_state=0, device=device).fit(X)
    assert left_by(model, X) < 1


def test_with_rows_that_stream(mixture, monkeypatch):
    monkeypatch.setenv("BELLMIX_DEVICE_MEMORY", "0.5")
    X = overlapping()
    assert left_by(mixture(K).fit(X), X) < 1


def test_they_repeat_bit_for_bit(mixture):
    X = overlapping(9).astype(np.float32)
    first, second = (mixture(K).fit(X) for _ in range(2))
    assert (first.covariances_ == second.covariances_).all()


@pytest.mark.parametrize("fault", ["far row", "collinear", "constant", "repeated rows"])
@pytest.mark.parametrize("form", ["full", "diag"])
def test_hard_rows_end_as_likely_as_on_the_cpu(mixture, form, fault):
    X, means = overlapping().astype(np.float32), centres()
    if fault == "far row":
        X[5] = 1e25
    elif fault == "repeated rows":
        X[::9] = 1
    else:
        for rows in X, means:
            rows[:, 2] = rows[:, 0] - rows[:, 1] if fault == "collinear" else 7
    start = {"covariance_type": form, "means_init": means}
    wanted = GaussianMixture(K, **start).fit(X).lower_bound_
    assert mixture(K, **start).fit(X).lower_bound_ > wanted - 1e-3
