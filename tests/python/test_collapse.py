"""A collapse is reported with its cause, and never sought."""

import warnings

import numpy as np
import pytest

from bellmix import CollapseWarning, GaussianMixture, select
from reference import normal


def with_copies():
    return np.vstack([normal(0, (200, 2)), np.full((20, 2), 6)])


def with_a_flag():
    return np.c_[normal(0, 400) + np.arange(400) % 2 * 20, np.arange(400) % 2]


def with_a_saturated_channel():
    return np.minimum(normal(0, (600, 2)) + np.repeat([[0, 0], [9, 20]], 300, axis=0), [99, 10])


def with_a_placeholder():
    return np.vstack([normal(0, (300, 2)), np.c_[30 + normal(1, 100), np.full(100, 0.25)]])


def with_a_line():
    return np.vstack([normal(0, (300, 2)), (20 + normal(1, (100, 1))) * [1, 2]])


def with_an_outlier():
    return np.vstack([normal(0, (300, 2)), [[400, -300]]])


@pytest.mark.parametrize("scale", [1, 1e-8])
@pytest.mark.parametrize(
    ("make", "count", "words"),
    [
        (with_copies, 1, "20 copies of one row. Remove them if"),
        (with_a_flag, 2, "one value of column 1 .from 0., which has only 2. Leave that column out"),
        (with_a_saturated_channel, 1, "300 rows in which column 1 .from 0. is saturated"),
        (with_a_placeholder, 1, "100 rows that repeat the value .* Mark it as missing"),
        (with_a_line, 1, "earlier columns determine column 1"),
        (with_an_outlier, 1, "1 row, too few for a covariance"),
    ],
)
def test_the_message_fits_the_cause(make, count, words, scale):
    with pytest.warns(CollapseWarning, match=words):
        model = GaussianMixture(2, random_state=0).fit(scale * make())
    assert model.collapsed_.dtype == model.starved_.dtype == bool
    assert (model.collapsed_.sum(), model.starved_.sum()) == (count, 0)


@pytest.mark.parametrize("algorithm", ["auto", "em"])
@pytest.mark.parametrize("reg_covar", ["auto", 1e-6])
@pytest.mark.parametrize("d", [2, 3, 8])
def test_d_rows_are_too_few_whatever_their_variances(d, reg_covar, algorithm):
    X = np.vstack([normal(d, (300, d)), 200 + 20 * normal(0, (d, d))])
    with pytest.warns(CollapseWarning, match=f"{d} rows, too few"):
        model = GaussianMixture(2, algorithm=algorithm, reg_covar=reg_covar, random_state=0).fit(X)
    assert list(model.collapsed_) == list(model.weights_ < 0.1)


@pytest.mark.filterwarnings("error")
def test_sound_fits_are_silent(each_table):
    model = GaussianMixture(2, covariance_type="tied", random_state=0).fit(each_table)
    assert not model.collapsed_.any()
    assert not model.starved_.any()


def test_spare_components_seldom_collapse():
    """Some samples of noise have no sound optimum."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CollapseWarning)
        fits = [GaussianMixture(3, random_state=0).fit(normal(i, (300, 2))) for i in range(100)]
    assert sum(fit.collapsed_.any() for fit in fits) <= 3


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_collapse_through_missing_values_is_never_chosen(seed):
    """Repeated rows with holes have no likeliest covariance, and EM creeps towards a plane."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(80, 4)) + 3 * rng.integers(2, size=(80, 1))
    X[rng.random(X.shape) < 0.1] = np.nan
    counts = rng.integers(4, size=80)
    best = select(X, [1, 2, 3], ["full"], sample_weight=counts, missing="marginalize").best
    assert np.linalg.eigvalsh(best.covariances_).min() > 1e-6


@pytest.mark.filterwarnings("ignore::bellmix.CollapseWarning")
def test_a_point_mass_that_float32_cannot_hold_keeps_its_rows(covariance_type):
    X = np.vstack([normal(0, (200, 2)), np.full((100, 2), 6.1)])
    model = GaussianMixture(2, covariance_type=covariance_type, random_state=0).fit(X)
    assert model.weights_ * 300 == pytest.approx([200, 100], abs=0.1)


def test_a_component_that_no_row_reaches_is_starved(blobs):
    start = {"weights_init": [0.5, 0.5], "precisions_init": [np.eye(2)] * 2}
    model = GaussianMixture(2, means_init=[[0, 0], [1e3, 1e3]], **start).fit(blobs)
    assert (list(model.starved_), list(model.collapsed_)) == ([False, True], [False, False])
