"""The automatic variance floor leaves sound components alone, and keeps EM monotone."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import bellmix
from bellmix import BayesianGaussianMixture, GaussianMixture
from reference import COVARIANCE_TYPES, normal


@pytest.mark.parametrize("unit", [1e-100, 1e-5, 1, 1e50])
def test_any_unit_keeps_its_deviations(unit, covariance_type):
    X = unit * (normal(0, (1000, 1)) + np.repeat([[10], [30]], 500, axis=0))
    model = GaussianMixture(2, covariance_type=covariance_type, random_state=0).fit(X)
    assert np.sqrt(model.covariances_).ravel() / unit == pytest.approx(1, abs=0.1)


def test_narrow_peaks_far_apart_stay_narrow():
    X = 1e-4 * normal(18, (600, 1)) + np.repeat([[300.1], [300.1012], [500.2]], 200, axis=0)
    for model in bellmix.select(X).best, GaussianMixture(3, random_state=0).fit(X):
        assert model.n_components == 3
        assert np.sqrt(model.covariances_).ravel() == pytest.approx(1e-4, rel=0.2)


@pytest.mark.parametrize("n_holes", [0, 20])
def test_durations_show_between_start_and_end_times(n_holes):
    start = 1.7e9 + np.random.default_rng(0).uniform(0, 3.15e7, 1000)
    is_long = np.arange(1000) % 2 == 0
    X = np.c_[start, start + np.where(is_long, 5, 1) * normal(1, 1000) + 5 + 55 * is_long].round(3)
    X[:n_holes, 1] = np.nan
    labels = bellmix.select(X, range(1, 5), missing="marginalize").best.predict(X)[n_holes:]
    assert set(labels[is_long[n_holes:]]).isdisjoint(labels[~is_long[n_holes:]])


@pytest.mark.filterwarnings("ignore::bellmix.NullValueWarning")
def test_one_huge_value_widens_nothing():
    y = np.arange(900) % 3
    X = np.vstack([normal(0, (900, 2)) + np.outer(y, [0, 20]), [[99999999, 99999999]]])
    assert adjusted_rand_score(y, bellmix.select(X, range(1, 6)).best.predict(X[:-1])) > 0.95


@pytest.mark.filterwarnings("ignore::bellmix.CollapseWarning")
def test_bic_gains_nothing_from_a_component_on_each_whole_number():
    X = np.round(normal(2, (400, 2)) + np.repeat([10, 16], 200)[:, None])
    assert min(range(1, 10), key=lambda k: GaussianMixture(k, random_state=0).fit(X).bic(X)) == 2


@pytest.mark.filterwarnings("ignore::bellmix.CollapseWarning")
@pytest.mark.parametrize("seed", range(4))
def test_a_prior_converges_with_components_on_the_floor(seed):
    rng = np.random.default_rng(seed)
    X = np.abs(rng.standard_t(2, (200, 5)) * [0.1, 0.3, 1, 10, 30]).round()
    assert BayesianGaussianMixture(n_components=3, random_state=0).fit(X).n_iter_ < 500


@pytest.mark.filterwarnings("ignore::bellmix.CollapseWarning")
@pytest.mark.parametrize("seed", range(10))
def test_a_fit_ends_though_float32_makes_its_likelihood_jitter(seed):
    X = normal(seed, (3, 3)).astype("float32")
    assert GaussianMixture(covariance_type="tied", reg_covar=1e-3).fit(X).converged_


def test_a_coarse_histogram_shows_its_two_groups():
    edges, n_right = np.arange(0, 205, 12), 0
    for seed in range(20):
        z = normal(seed, 10_000)
        counts, _ = np.histogram(np.r_[60 + 8 * z[:6000], 120 + 15 * z[6000:]], edges)
        n_right += (
            bellmix.select(edges[1:, None] - 6.0, sample_weight=counts).best.n_components == 2
        )
    assert n_right >= 18


@pytest.mark.filterwarnings(
    "ignore::bellmix.CollapseWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 9999), st.sampled_from(COVARIANCE_TYPES))
@example(440, "full")  # a component on two rows, one with a hole
@example(628, "full")  # one that creeps towards a singular covariance
def test_the_likelihood_never_falls(seed, form):
    rng = np.random.default_rng(seed)
    n, d, k = rng.integers(20, 200), rng.integers(1, 6), rng.integers(1, 6)
    X = rng.normal(size=(n, d)) + 3 * rng.normal(size=(k, d))[rng.integers(k, size=n)]
    X *= 10.0 ** rng.integers(-4, 5, d)
    X = X.round() if seed % 3 == 0 else X
    X[rng.random(X.shape) < rng.choice([0.1, 0.3, 0.5])] = np.nan
    for path in {}, {"algorithm": "em", "tol": 1e-9, "max_iter": 300}:
        model = GaussianMixture(k, covariance_type=form, missing="marginalize", random_state=0)
        assert np.diff(model.set_params(**path).fit(X).lower_bounds_).min(initial=0) > -1e-8
