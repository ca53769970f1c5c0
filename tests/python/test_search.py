"""A default fit ends at the best optimum, whatever the columns' units."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from scipy.stats import multivariate_normal, norm
from sklearn.metrics import adjusted_rand_score

import bellmix
from bellmix import BayesianGaussianMixture, GaussianMixture
from reference import normal


def total(model, X):
    return model.score(X) * len(X)


def total_of_groups(X, y):
    """The log-likelihood of the mixture that the true labels give."""
    joint = [
        np.log(np.mean(y == j))
        + multivariate_normal(X[y == j].mean(0), np.cov(X[y == j].T, ddof=0)).logpdf(X)
        for j in set(y)
    ]
    return logsumexp(joint, axis=0).sum()


def beside_wide_noise():
    y = np.arange(400) % 2
    return normal(0, (400, 2)) * [15000, 1] + [50000, 0] + np.outer(y, [0, 8]), y


def widths_that_grow():
    y = np.arange(1600) % 8
    centres = np.array([20, 150, 500, 1500, 4500, 13000, 40000, 110000])[y, None]
    return centres + (5 + centres / 25) * normal(1, (1600, 1)), y


def long_and_parallel():
    y = np.arange(450) % 3
    return (normal(2, (450, 2)) * [1, 40] + np.outer(y, [8, 0])) @ [[1, 1], [-1, 1]], y


def one_inside_another():
    y = np.arange(600) % 2
    return normal(3, (600, 3)) * np.where(y, 10, 1)[:, None], y


def a_rare_group():
    y = np.repeat([0, 1, 2], [15000, 5000, 40])
    return normal(4, (len(y), 2)) + np.array([[0, 0], [5, 0], [0, 12]])[y], y


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make",
    [beside_wide_noise, widths_that_grow, long_and_parallel, one_inside_another, a_rare_group],
)
def test_it_finds_groups_that_k_means_misses(make, seed):
    X, y = make()
    model = GaussianMixture(y.max() + 1, random_state=seed).fit(X)
    assert total(model, X) > total_of_groups(X, y) - 1


@pytest.mark.parametrize(("k", "d"), [(20, 64), (60, 16), (300, 8)])
def test_many_distant_clusters_get_a_component_each(k, d, dtype):
    """Greedy k-means++ leaves about 3% of these rows in another cluster's component."""
    y = np.random.default_rng(k).integers(k, size=20_000)
    X = (normal(0, (len(y), d)) + 15 / d**0.5 * normal(1, (k, d))[y]).astype(dtype)
    one, three = (
        GaussianMixture(k, covariance_type="diag", n_threads=n, random_state=0).fit(X)
        for n in (1, 3)
    )
    assert adjusted_rand_score(y, one.predict(X)) > 0.99
    assert (one.means_ == three.means_).all()


@pytest.mark.filterwarnings("ignore::bellmix.CollapseWarning")
@pytest.mark.parametrize("n_distinct", [1, 5, 40])
def test_many_components_on_few_distinct_rows(n_distinct):
    X = np.resize(normal(0, (n_distinct, 2)), (40, 2))
    assert np.isfinite(GaussianMixture(40, covariance_type="diag", random_state=0).fit(X).score(X))


@pytest.mark.parametrize("n", [2000, 20_000, 300_000])
def test_converged_means_at_the_optimum(n):
    """Plain EM crawls here. A general optimiser finds what is left, of 5 parameters."""
    x = normal(1, n) + 2.2 * (np.arange(n) % 5 == 0)
    model = GaussianMixture(2, random_state=0).fit(x[:, None])

    def loss(p):
        first, second = (norm.pdf(x, p[1 + j], np.exp(p[3 + j])) for j in (0, 1))
        return -np.log(expit(p[0]) * first + expit(-p[0]) * second).sum()

    odds = np.log(model.weights_[0] / model.weights_[1])
    ours = np.r_[odds, model.means_.ravel(), np.log(model.covariances_.ravel()) / 2]
    assert model.converged_
    assert loss(ours) - minimize(loss, ours, method="SLSQP").fun < 5 / 100


def test_public_tables_end_near_the_best_known(data_dir):
    labels = ["Species", "Class", "class", "species", "island", "sex", "year", "rownames"]
    shortfalls = []
    for known in pd.read_csv(data_dir / "tables/best-known.csv").itertuples():
        frame = pd.read_csv(data_dir / f"tables/{known.table}.csv")
        X = frame.drop(columns=labels, errors="ignore").dropna().to_numpy(float)
        fits = [GaussianMixture(known.k, random_state=seed).fit(X) for seed in range(5)]
        assert not any(fit.collapsed_.any() for fit in fits)
        shortfalls.append(np.mean([max(known.best_log_likelihood - total(f, X), 0) for f in fits]))
    assert np.mean(shortfalls) <= 3
    assert np.sum(np.array(shortfalls) > 10) <= 1


@pytest.mark.parametrize("form", ["full", "tied", "diag"])
def test_units_and_offsets_move_no_label_of_wine(table, form):
    X, model = table("wine"), GaussianMixture(3, covariance_type=form, random_state=0)
    labels = model.fit_predict(X)
    assert adjusted_rand_score(labels, model.fit_predict(X * np.logspace(-6, 6, 13))) > 0.99
    assert adjusted_rand_score(labels, model.fit_predict(X + 1e4)) > 0.99


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 999), st.integers(1, 4), st.integers(2, 4))
def test_a_change_of_unit_only_shifts_the_likelihood(seed, d, k):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, d)) + 4 * (np.arange(300) % k)[:, None] * rng.uniform(1, 2, d)
    scales = 2.0 ** rng.integers(-30, 30, d)
    model = GaussianMixture(k, random_state=0)
    before = model.fit(X).score(X) - np.log(scales).sum()
    assert model.fit(X * scales).score(X * scales) == pytest.approx(before, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_more_restarts_are_never_less_likely(table, seed):
    X = table("wine")
    totals = [total(GaussianMixture(4, n_init=n, random_state=seed).fit(X), X) for n in (1, 2, 5)]
    assert totals == sorted(totals)


def test_a_given_start_is_climbed_and_not_replaced():
    """Two components share the left cluster, which a search would never leave so."""
    X = normal(0, (900, 1)) + np.repeat([[0], [20], [40]], 300, axis=0)
    model = GaussianMixture(3, means_init=[[-1], [1], [30]]).fit(X)
    assert model.converged_
    assert model.means_[2, 0] == pytest.approx(30, abs=0.2)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("max_iter", [0, 1, 30, 31, 100])
def test_max_iter_is_a_budget(max_iter):
    model = GaussianMixture(8, max_iter=max_iter, tol=0, random_state=0).fit(normal(0, (9000, 2)))
    assert min(max_iter, 1) <= model.n_iter_ <= max_iter
    assert (model.n_iter_ == max_iter) == (max_iter <= 30)


@pytest.mark.parametrize(("name", "k"), [("faithful", 3), ("acidity", 3), ("quakes", 4)])
def test_one_k_is_as_good_as_its_cell_of_a_grid(table, name, k):
    X = table(name)
    cell = total(bellmix.select(X, range(1, 8)).model(k, "full"), X)
    assert total(bellmix.select(X, [k], ["full"]).best, X) > cell - 0.5


def test_select_always_finds_a_sound_fit_of_noise():
    for X in np.random.default_rng(0).standard_normal((200, 75, 2)):
        assert not bellmix.select(X, [2], ["full"]).best.collapsed_.any()


@pytest.mark.parametrize("seed", range(4))
def test_a_prior_prunes_a_sine_curve(seed):
    """The best of scikit-learn's bounds from such starts is -174.0, with four components."""
    noise = np.random.RandomState(0).normal(size=(100, 2))
    x = np.arange(100) * np.pi / 25 - 6
    model = BayesianGaussianMixture(
        n_components=10,
        weight_concentration_prior=0.01,
        mean_precision_prior=0.01,
        covariance_prior=np.eye(2),
        init_params="random",
        max_iter=100,
        random_state=seed,
    ).fit(np.c_[x, 3 * np.sin(x)] + noise * [0.1, 0.6])
    assert model.lower_bound_ > -174.2
    assert np.sum(model.weights_ > 0.02) == 4


@pytest.mark.parametrize("seed", range(6))
def test_a_light_pair_is_split_before_a_heavy_cluster(seed):
    """By chance, a few of the heavy cluster's rows gain more from a split than the pair does."""
    y = np.repeat([0, 1, 2], [57_000, 2_000, 1_000])
    centres = np.zeros((3, 8))
    centres[1:, 0], centres[2, 1] = 12, 4
    X = normal(seed, (len(y), 8)) + centres[y]
    assert total(GaussianMixture(3, random_state=seed).fit(X), X) > total_of_groups(X, y) - 5
