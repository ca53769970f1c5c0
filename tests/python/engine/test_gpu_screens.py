"""CUDA's screens lose no component. Separated cases keep them; crowded ones give them up."""

import numpy as np
import pytest

from bellmix import GaussianMixture
from reference import (
    Evaluation,
    assert_same_fit,
    check_exact,
    check_update,
    moved,
    normal,
    one_step,
    random_case,
)

NARROW = [(5, 300), (30, 129), (64, 100), (100, 1100), (256, 33)]
WIDE = [(257, 64), (330, 130), (768, 200), (300, 1100)]
FULL = [(33, 16), (64, 33), (70, 18), (90, 40), (100, 21), (128, 70)]
TIED = [(30, 200), (64, 129), (100, 300), (200, 130)]
SHAPES = [
    *((d, k, "diag") for d, k in NARROW + WIDE),
    *((d, k, "spherical") for d, k in WIDE),
    *((d, k, "full") for d, k in FULL),
    *((d, k, "tied") for d, k in TIED),
]
ONE_OF_EACH = [
    *((64, 100, "diag"), (120, 300, "diag"), (330, 130, "diag"), (330, 130, "spherical")),
    *((64, 33, "full"), (100, 40, "full"), (70, 129, "tied")),
]


@pytest.fixture(autouse=True)
def only_with_a_screen(device):
    if not device.startswith("cuda"):
        pytest.skip("these are CUDA's screens; tests/c forces the CPU's")


def close_pairs(d, k, covariance_type, spread, device, n_more=300):
    """Pairs of overlapping components, of any width and distance from the middle."""
    rng = np.random.default_rng(d)
    deviations = np.repeat(np.exp(rng.uniform(-3, 1, (k, 1))), 2, axis=0)[:k] * np.ones(d)
    if covariance_type == "tied":
        deviations[:] = 0.5
    means = np.repeat(spread * normal(1, (k, d)), 2, axis=0)[:k]
    means += deviations * normal(2, (k, d)) * 3 / d**0.5
    weights = np.r_[0, np.full(k - 1, 1 / (k - 1))]
    owners = 1 + np.arange(k + n_more) % (k - 1)
    noise = normal(3, (len(owners), d))
    if covariance_type in ("full", "tied"):
        root = np.linalg.cholesky(0.99 ** np.abs(np.arange(d) - np.arange(d)[:, None]))
        covariances, noise = deviations[:, :1, None] ** 2 * (root @ root.T), noise @ root.T
        means[1::2] = means[: k - 1 : 2] + deviations[1::2] * (3 / d**0.5 * root.sum(1))
        covariances = covariances[0] if covariance_type == "tied" else covariances
    else:
        covariances = (deviations if covariance_type == "diag" else deviations[:, 0]) ** 2
    model = GaussianMixture.from_parameters(weights, means, covariances, covariance_type)
    X = means[owners] + deviations[owners] * noise
    return model.set_params(device=device), X.astype("float32")


@pytest.mark.parametrize(("d", "k", "covariance_type"), SHAPES)
@pytest.mark.parametrize("spread", [1, 30, 3000])
def test_the_screen_loses_no_component(d, k, covariance_type, spread, device):
    model, X = close_pairs(d, k, covariance_type, spread, device)
    check_update(model, X, reg_covar=1e-2)
    X[:2] *= [[100], [1e4]]
    check_exact(model, X, reg_covar=float(X.var()) if covariance_type in ("full", "tied") else 1e-2)


@pytest.mark.parametrize(("d", "k", "covariance_type"), ONE_OF_EACH)
@pytest.mark.parametrize(("separation", "shift"), [(3, 0), (14, 0), (30, 1e4)])
def test_many_batches_of_weighted_rows(
    d, k, covariance_type, separation, shift, device, monkeypatch
):
    model, X = random_case(1, 9001, d, k, covariance_type, separation)
    model, X = moved(model.set_params(device=device), shift=shift), (X + shift).astype("float32")
    weights = np.arange(9001.0) % 4
    first = check_update(model, X, 1e-2, weights)
    assert_same_fit(one_step(model, X, 1e-2, weights), first)
    monkeypatch.setenv("BELLMIX_DEVICE_MEMORY", "8")
    check_exact(model, X, 1e-2, weights)


@pytest.mark.parametrize(("d", "k", "covariance_type"), ONE_OF_EACH)
def test_a_screen_given_up_in_a_late_batch(d, k, covariance_type, device, monkeypatch):
    """Rows this far out have every component as a candidate."""
    model, X = close_pairs(d, k, covariance_type, 1, device, n_more=5000)
    X[3000:] *= 1e5
    monkeypatch.setenv("BELLMIX_DEVICE_MEMORY", "8")
    np.testing.assert_allclose(
        model.predict_proba(X), Evaluation(model, X).responsibilities, atol=5e-4
    )
    np.testing.assert_allclose(
        model.score_samples(X), Evaluation(model, X).log_density, rtol=4e-6, atol=1e-3
    )


@pytest.mark.parametrize(
    ("d", "k", "covariance_type"),
    [
        (64, 300, "diag"),
        (128, 1100, "diag"),
        (300, 300, "diag"),
        (64, 99, "full"),
        (64, 300, "tied"),
    ],
)
def test_tiny_responsibilities_keep_their_digits(d, k, covariance_type, device):
    model, X = random_case(2, 1500, d, k, covariance_type, separation=20 if d < 300 else 17)
    X = X.astype("float32")
    want = Evaluation(model, X).responsibilities
    assert ((want > 1e-37) & (want < 1e-20)).any()
    got = model.set_params(device=device).predict_proba(X)
    np.testing.assert_allclose(got, want, rtol=2e-3, atol=2e-38)


@pytest.mark.parametrize("covariance_type", ["diag", "spherical"])
def test_a_wide_fit_from_k_means_is_the_cpu_s(covariance_type, device):
    X = random_case(3, 4000, 300, 70, "diag", separation=60)[1].astype("float32")
    fits = [
        GaussianMixture(
            70,
            covariance_type=covariance_type,
            algorithm="em",
            max_iter=2,
            random_state=0,
            device=on,
        ).fit(X)
        for on in (device, "cpu")
    ]
    assert fits[0].score(X) == pytest.approx(fits[1].score(X), abs=1e-2)


def test_a_wide_row_that_overflows(device):
    model, X = close_pairs(300, 200, "diag", 1, device)
    X[5, 7] = 1e30
    np.testing.assert_array_equal(model.predict(X), model.set_params(device="cpu").predict(X))


def test_long_segments_of_one_component(device):
    """Many components make segments long, and here one of them has nearly all their rows."""
    model, X = random_case(4, 1024, 40, 512, "full", separation=40)
    same = model.means_[0] + np.tile([[1], [-1]], (10_000, 1)) * np.linspace(0.5, 1.5, 40)
    check_update(model.set_params(device=device), np.r_[X, same].astype("float32"), 1e-2)
