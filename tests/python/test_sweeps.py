"""Default fits of many rows, which take steps on batches before their exact passes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bellmix import BayesianGaussianMixture, GaussianMixture
from reference import normal

N, K = 40_000, 6


def centres(d):
    """Each is 3 deviations from the next."""
    return np.outer(np.arange(K), 3 * np.eye(d)[0])


def overlapping(seed=0, d=3):
    """Sorted by cluster, and the clusters are of very unequal sizes."""
    sizes = np.round(N * np.array([0.5, 0.25, 0.15, 0.07, 0.025, 0.005])).astype(int)
    return normal(seed, (N, d)) + np.repeat(centres(d), sizes, axis=0)


def left_by(model, X, **rows):
    """The nats that plain EM still finds."""
    before = model.lower_bound_
    model.set_params(warm_start=True, algorithm="em", tol=0, max_iter=200).fit(X, **rows)
    return (model.lower_bound_ - before) * (1 if hasattr(model, "mean_prior_") else len(X))


pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_they_end_at_an_optimum(covariance_type, dtype):
    X = overlapping().astype(dtype)
    model = GaussianMixture(K, covariance_type=covariance_type, random_state=0).fit(X)
    assert model.converged_
    assert model.lower_bound_ == pytest.approx(model.score(X), abs=1e-5)
    assert model.weights_.min() > 0.003
    assert left_by(model, X) < 1


def test_with_weights_and_missing_values():
    rng = np.random.default_rng(0)
    X, weights = overlapping(), rng.integers(0, 3, N)
    X[rng.random(X.shape) < 0.05] = np.nan
    model = GaussianMixture(K, missing="marginalize", random_state=0).fit(X, sample_weight=weights)
    assert left_by(model, X, sample_weight=weights) < 1


def test_with_a_prior():
    X = overlapping()
    model = BayesianGaussianMixture(n_components=K + 3, random_state=0).fit(X)
    assert left_by(model, X) < 1


def test_frozen_parameters_stay():
    means = centres(3)
    model = GaussianMixture(K, means_init=means, freeze=["means"]).fit(overlapping())
    assert (model.means_ == means).all()
    assert_allclose(model.weights_[:3], [0.5, 0.25, 0.15], atol=0.02)


@pytest.mark.parametrize("df", [2, 4])
def test_heavy_tails_end_no_lower_than_plain_em(df):
    rng = np.random.default_rng(df)
    X = rng.standard_t(df, (N, 4)) + 3 * rng.normal(size=(K, 4))[np.arange(N) % K]
    plain = GaussianMixture(2 * K, algorithm="em", tol=1e-5, max_iter=1000, random_state=0).fit(X)
    assert GaussianMixture(2 * K, random_state=0).fit(X).score(X) > plain.score(X) - 0.01


def shells(n, d, k, seed):
    """Equal clusters of multivariate t, far apart."""
    rng = np.random.default_rng(seed)
    means = rng.normal(0, 20, (k, d))
    radii = np.sqrt(4 / rng.chisquare(4, (n, 1)))
    return means[np.arange(n) % k] + radii * rng.normal(size=(n, d)), means


@pytest.mark.filterwarnings("ignore::bellmix.CollapseWarning")
@pytest.mark.parametrize("covariance_type", ["full", "diag", "spherical"])
def test_every_heavy_tailed_cluster_gets_a_second_component(covariance_type, dtype):
    X, means = shells(100_000, 12, 24, seed=0)
    one, three = (
        GaussianMixture(60, covariance_type=covariance_type, n_threads=n, random_state=0)
        for n in (1, 3)
    )
    one.fit(X.astype(dtype))
    nearest = np.linalg.norm(one.means_[:, None] - means, axis=2).argmin(axis=1)
    assert np.bincount(nearest[one.weights_ > 1e-3], minlength=24).min() >= 2
    assert (one.means_ == three.fit(X.astype(dtype)).means_).all()


@pytest.mark.parametrize("reg_covar", ["auto", 1e-3])
@pytest.mark.parametrize("covariance_type", ["full", "diag"])
def test_constant_columns_are_not_taken_for_tails(covariance_type, reg_covar):
    means = 2 * normal(0, (40, 8))
    X = np.c_[means[np.arange(N) % 40] + normal(1, (N, 8)), np.zeros((N, 24))].astype("f")
    model = GaussianMixture(
        40, covariance_type=covariance_type, reg_covar=reg_covar, random_state=0
    )
    found = np.linalg.norm(model.fit(X).means_[:, None, :8] - means, axis=2).min(axis=0) < 0.5
    assert found.sum() >= 36


def test_momentum_does_not_starve_the_components_of_the_tails():
    """Plain EM at a tol of 1e-5 ends at -31.832 on these rows, as a mean of the same seeds."""
    rng, k, d = np.random.default_rng(0), 24, 16
    labels = rng.choice(k, 300_000, p=rng.dirichlet(np.full(k, 0.5)))
    means, widths = rng.normal(0, 1, (k, d)), rng.uniform(0.5, 2, (k, d))
    X = (means[labels] + widths[labels] * rng.standard_t(4, (len(labels), d)))[:200_000].astype("f")
    scores = [GaussianMixture(k, random_state=seed).fit(X).score(X) for seed in range(3)]
    assert np.mean(scores) > -31.832 - 0.01


@pytest.mark.parametrize(("n", "k", "latent"), [(6000, 50, 3), (12_000, 100, 4)])
def test_few_rows_for_each_component_end_at_an_optimum(n, k, latent):
    """The rows lie on a bent sheet, so the components overlap and EM is slow."""
    X = np.sin(normal(0, (n, latent)) @ normal(1, (latent, 10))) + 0.1 * normal(2, (n, 10))
    X = X.astype(np.float32)
    left = [left_by(GaussianMixture(k, random_state=seed).fit(X), X) for seed in range(3)]
    assert np.mean(left) < 66 * k / 10


@pytest.mark.parametrize("seed", range(4))
def test_no_tied_component_dies_or_leaves_the_rows(seed):
    rng, k, d = np.random.default_rng(0), 64, 24
    labels = rng.choice(k, 200_000, p=rng.dirichlet(np.full(k, 0.5)))
    means, widths = rng.normal(0, 2, (k, d)), rng.uniform(0.5, 2, (k, d))
    X = (means[labels] + widths[labels] * normal(1, (len(labels), d))).astype(np.float32)
    model = GaussianMixture(k, covariance_type="tied", random_state=seed).fit(X)
    assert np.abs(model.means_).max() < np.abs(X).max()
    assert not model.starved_.any()


@pytest.mark.parametrize("covariance_type", ["full", "diag", "tied", "spherical", "VEV"])
@pytest.mark.parametrize("weighted", [False, True])
def test_very_many_rows_end_at_an_optimum(covariance_type, weighted):
    """Steps on a sample then come between the exact passes."""
    X = np.concatenate([overlapping(seed, d=2) for seed in range(4)]).astype(np.float32)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X)) if weighted else None
    model = GaussianMixture(4, covariance_type=covariance_type, random_state=0)
    model.fit(X, sample_weight=weights)
    assert model.converged_
    assert model.n_iter_ < 20
    assert np.diff(model.lower_bounds_).min() > -1e-6
    assert left_by(model, X, sample_weight=weights) < 1


def test_large_weights_do_not_make_a_fit_chase_rounding():
    X = (normal(0, (20_000, 100)) + 0.3 * normal(1, (20, 100))[np.arange(20_000) % 20]).astype("f")
    model = GaussianMixture(20, covariance_type="diag", random_state=0)
    assert model.fit(X, sample_weight=np.full(len(X), 1e9)).n_iter_ < 25


def test_threads_change_no_bit(dtype):
    X = overlapping(d=8).astype(dtype)
    one, three = (GaussianMixture(16, n_threads=n, random_state=0).fit(X) for n in (1, 3))
    assert (one.covariances_ == three.covariances_).all()


def test_thousands_of_components_end_at_an_optimum():
    """Their sweeps go by candidate lists."""
    grid = 5.0 * np.indices((64, 32)).reshape(2, -1).T
    X = (normal(0, (64 * 2048, 2)) + np.tile(grid, (64, 1))).astype(np.float32)
    one, three = (
        GaussianMixture(2048, covariance_type="spherical", n_threads=n, random_state=0).fit(X)
        for n in (1, 3)
    )
    assert (one.means_ == three.means_).all()
    found = np.unique(np.round(one.means_ / 5), axis=0)
    assert len(found) > 0.98 * len(grid)
    before = one.lower_bound_
    one.set_params(warm_start=True, algorithm="em", tol=0, max_iter=20).fit(X)
    assert (one.lower_bound_ - before) * len(X) < 8192 / 10
