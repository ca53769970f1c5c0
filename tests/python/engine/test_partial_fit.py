"""Stepwise online EM."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from bellmix import GaussianMixture
from reference import normal


def as_matrices(model):
    k, d = model.means_.shape
    covariances = model.covariances_
    if model.covariance_type in ("diag", "spherical"):
        return covariances.reshape(k, -1, 1) * np.eye(d)
    return np.broadcast_to(covariances, (k, d, d))


def raw_moments(weights, means, covariances):
    outer = covariances + means[:, :, None] * means[:, None]
    return [weights, weights[:, None] * means, weights[:, None, None] * outer]


def test_steps_follow_the_textbook_recursion(mixture, blobs, covariance_type):
    """s <- (1 - t^-0.7) s + t^-0.7 s(batch), on raw moments."""
    batches, reg = np.split(np.random.default_rng(0).permutation(blobs), 5), 0.01
    model = mixture(3, covariance_type=covariance_type, reg_covar=reg).partial_fit(batches[0])
    for t, X in enumerate(batches[1:], 2):
        parameters = model.weights_, model.means_, as_matrices(model)
        joint = [w * multivariate_normal(m, c).pdf(X) for w, m, c in zip(*parameters, strict=True)]
        r = joint / np.sum(joint, axis=0) / len(X)
        new = r.sum(1), r @ X, np.einsum("kn,na,nb->kab", r, X, X)
        old = raw_moments(*parameters[:2], parameters[2] - reg * np.eye(2))
        weights, first, second = (a + t**-0.7 * (b - a) for a, b in zip(old, new, strict=True))
        means = first / weights[:, None]
        full = (
            second / weights[:, None, None] - means[:, :, None] * means[:, None] + reg * np.eye(2)
        )
        diag = full.diagonal(axis1=1, axis2=2)
        wanted = {"full": full, "diag": diag, "spherical": diag.mean(1), "tied": (full.T @ weights)}

        model.partial_fit(X)
        np.testing.assert_allclose(model.weights_, weights, atol=1e-10)
        np.testing.assert_allclose(model.means_, means, atol=1e-10)
        np.testing.assert_allclose(model.covariances_, wanted[covariance_type], atol=1e-10)
        assert model.lower_bound_ == pytest.approx(np.log(np.sum(joint, axis=0)).mean(), abs=1e-10)


@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@for_all(cuts=st.sets(st.integers(1, 59), max_size=6), is_float32=st.booleans())
def test_without_decay_any_batches_give_one_gaussians_fit(mixture, cuts, is_float32):
    X = (normal(0, (60, 2)) + np.arange(60)[:, None]).astype(
        np.float32 if is_float32 else np.float64
    )
    X += 1e4 if is_float32 else 1e7
    weights = 1.0 + np.arange(60) % 3
    model = mixture(learning_decay=1, reg_covar=1e-6)
    for part in np.split(np.arange(60), sorted(cuts)):
        model.partial_fit(X[part], sample_weight=weights[part])
    repeated = np.repeat(X.astype(np.float64), weights.astype(int), axis=0)
    tolerance = 1e-4 if is_float32 else 1e-9
    np.testing.assert_allclose(model.means_[0], repeated.mean(0), 0, 17 * tolerance)
    wanted = np.cov(repeated.T, bias=True) + 1e-6 * np.eye(2)
    np.testing.assert_allclose(model.covariances_[0], wanted, tolerance)


@pytest.mark.parametrize("covariance_type", ["full", "diag"])
def test_a_column_that_starts_constant_is_not_drowned_later(mixture, covariance_type):
    X = normal(0, (300, 2)) + np.array([0, 1.7e9])
    X[:100, 1] = 1.7e9
    model = mixture(covariance_type=covariance_type, learning_decay=1)
    for batch in np.split(X, 6):
        model.partial_fit(batch)
    assert model.covariances_.ravel()[-1] == pytest.approx(X[:, 1].var(), rel=1e-6)


def test_one_pass_over_a_stream_comes_close_to_a_whole_fit(mixture, table):
    X = np.random.default_rng(0).permutation(table("gvhd-pos"))
    model = mixture(5)
    for batch in np.array_split(X, 18):
        model.partial_fit(batch)
    assert model.score(X) > mixture(5, algorithm="em").fit(X).score(X) - 0.05


def test_every_chunk_counts_though_each_holds_one_cluster(mixture):
    start = {"weights_init": [0.5, 0.5], "means_init": [[-1], [9]], "precisions_init": [1, 1]}
    model = mixture(2, covariance_type="spherical", **start)
    for seed in range(40):
        model.partial_fit(normal(seed, (100, 1)) + 10 * (seed % 2))
    np.testing.assert_allclose(model.means_.ravel(), [0, 10], atol=0.1)
    np.testing.assert_allclose(model.weights_, 0.5, atol=0.05)


def test_a_short_batch_takes_a_short_step(mixture, blobs):
    model = mixture(3).fit(blobs)
    before = model.means_.copy()
    model.partial_fit([[1e3, 1e3]], sample_weight=[0])
    np.testing.assert_array_equal(model.means_, before)
    model.partial_fit(blobs[:1])
    assert 0 < np.abs(model.means_ - before).max() < 0.03


def test_a_stream_survives_pickling_and_a_bad_batch(mixture, blobs):
    frame = pd.DataFrame(np.random.default_rng(0).permutation(blobs) * 1e-4, columns=["a", "b"])
    model = mixture(3, reg_covar="auto", freeze=["weights"]).partial_fit(frame[:100])
    weights, added = model.weights_.copy(), model._added_variances.copy()
    model.partial_fit(frame[100:200])
    copy = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match="NaN at row 0, column 0"):
        model.partial_fit(frame * np.nan)
    with pytest.raises(ValueError, match="feature names"):
        model.partial_fit(frame[["b", "a"]])
    for each in model, copy:
        each.partial_fit(frame[200:])
    np.testing.assert_allclose(copy.means_, model.means_, 1e-12)
    np.testing.assert_array_equal(model.weights_, weights)
    np.testing.assert_array_equal(model._added_variances, added)
    assert list(model.feature_names_in_) == ["a", "b"]
    with pytest.raises(ValueError, match="from 3 components"):
        model.set_params(n_components=4).partial_fit(frame)


def test_missing_values_and_a_given_model(given, blobs):
    X = np.random.default_rng(0).permutation(np.tile(blobs, (10, 1)))
    X[::3, 0] = np.nan
    means = [[0.5, 0], [4.5, 0], [0.5, 5]]
    model = given([1 / 3] * 3, means, [np.eye(2)] * 3).set_params(missing="marginalize")
    for batch in np.split(X, 15):
        model.partial_fit(batch)
    np.testing.assert_allclose(
        model.means_, GaussianMixture(3, means_init=means).fit(blobs).means_, 0, 0.15
    )
