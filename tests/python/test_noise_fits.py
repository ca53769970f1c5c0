"""Whole fits with a noise component."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import bellmix
from bellmix import GaussianMixture
from reference import normal, random_case
from reference_families import check_exact, with_noise


def test_the_minefield_is_found_as_by_mclust(data_dir):
    frame = pd.read_csv(data_dir / "tables/chevron.csv")
    X = frame[["x", "y"]]
    chosen = bellmix.select(X, range(1, 5), "all", noise=True)
    row = chosen.table[0]
    assert (row["n_components"], row["covariance_type"], row["n_parameters"]) == (2, "EEV", 11)
    assert chosen.best.bic(X) == pytest.approx(row["bic"])
    certainty = chosen.best.predict_proba(X)
    certainty = np.maximum(certainty.max(1), 1 - certainty.sum(1))
    assert row["icl"] == pytest.approx(row["bic"] - 2 * np.log(certainty).sum())
    assert adjusted_rand_score(frame["class"], chosen.best.predict(X) < 0) > 0.76
    for seed in range(3):
        model = GaussianMixture(2, covariance_type="EEV", noise=True, random_state=seed).fit(X)
        assert model.bic(X) <= 21127.75


@pytest.mark.parametrize("isa", ["scalar", "avx2"])
def test_other_instruction_sets_are_exact(monkeypatch, isa, dtype):
    monkeypatch.setenv("BELLMIX_ISA", isa)
    model, X = random_case(0, 500, 3, 3, "full")
    with_noise(model, X)
    check_exact(model, X.astype(dtype))


@pytest.mark.parametrize("seed", range(4))
def test_a_small_far_cluster_is_not_left_to_noise(seed):
    X = np.vstack([normal(seed, (950, 3)), normal(seed + 9, (50, 3)) + 100, 1e5 * np.eye(3)])
    labels = GaussianMixture(2, noise=True, random_state=seed).fit_predict(X)
    assert_array_equal(labels[950:], [1] * 50 + [-1] * 3)


def test_the_box_keeps_a_long_tail_and_ignores_weightless_rows():
    X = np.column_stack([np.exp(normal(0, 1000)), np.arange(1000) % 50, np.ones(1000)])
    X[0], X[1, 0] = [2, 55, 1], 1e6
    model = GaussianMixture(noise=True).fit(X, sample_weight=np.arange(1000) > 0)
    assert_allclose(model.noise_box_[:, :2], [[X[:, 0].min(), -0.5], [X[2:, 0].max(), 49.5]])
    assert model.noise_weight_ > 0.01  # the constant column favours neither side


def test_clean_rows_get_no_noise_and_uniform_ones_get_much(blobs):
    noisy, plain = (GaussianMixture(3, noise=n, random_state=0).fit(blobs) for n in (True, False))
    assert noisy.noise_weight_ < 0.03
    assert noisy.score(blobs) > plain.score(blobs) - 1e-6
    assert plain.noise_weight_ == 0
    uniform = np.random.default_rng(0).uniform(size=(2000, 3))
    assert bellmix.select(uniform, range(1, 4), noise=True).best.noise_weight_ > 0.9


def test_samples_label_the_noise(blobs):
    model, X = random_case(0, 300, 2, 2, "diag")
    with_noise(model.set_params(random_state=0), X)
    drawn, labels = model.sample(20000)
    assert (labels < 0).mean() == pytest.approx(0.2, abs=0.01)
    assert_allclose(np.quantile(drawn[labels < 0], [0, 1], axis=0), model.noise_box_, atol=0.03)


def test_starting_weights_leave_the_rest_to_noise(blobs):
    model = GaussianMixture(2, noise=True, weights_init=[0.5, 0.25], freeze=["weights"])
    assert model.fit(blobs).noise_weight_ == 0.25
    assert model.bic(blobs) + 600 * model.score(blobs) == pytest.approx(11 * np.log(300))
    model.set_params(freeze={"weights": [0]}).fit(blobs)
    assert model.weights_[0] == 0.5
    assert model.weights_[1] + model.noise_weight_ == pytest.approx(0.5)
    with pytest.raises(ValueError, match="leave none for the noise"):
        model.set_params(weights_init=[0.5, 0.5]).fit(blobs)
    with pytest.raises(ValueError, match=r"sum to 1\.1,"):
        model.set_params(weights_init=[0.5, 0.6]).fit(blobs)


def test_a_warm_start_keeps_an_edited_box(blobs):
    model = GaussianMixture(3, noise=True, warm_start=True, random_state=0).fit(blobs)
    model.noise_box_ = np.array([[-50.0, -50], [50, 50]])
    assert model.fit(blobs).score_samples([[1e3, 0]]) == pytest.approx(
        np.log(model.noise_weight_ / 1e4)
    )
    with pytest.raises(ValueError, match="scikit-learn has no mixture with noise"):
        model.to_sklearn()
    with pytest.raises(ValueError, match="has a noise component, but the fit is to have none"):
        model.set_params(noise=False).fit(blobs)
    model.noise_box_[1, 1] = -50
    with pytest.raises(ValueError, match="from -50 to -50 in column 1"):
        model.score(blobs)
