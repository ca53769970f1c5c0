"""BIC and AIC count what was fitted, and take row weights only as counts."""

import dask.array as da
import numpy as np
import pytest

import bellmix
from bellmix import BayesianGaussianMixture, GaussianMixture
from reference import random_case, start_from

X = np.arange(1.0, 200, 2)[:, None]
DENSITY = np.exp(-(((X[:, 0] - 100) / 20) ** 2) / 2) / (20 * np.sqrt(2 * np.pi))

USES = {
    "bic": lambda w: GaussianMixture().fit(X, sample_weight=w).bic(X, w),
    "aic": lambda w: GaussianMixture().fit(X, sample_weight=w).aic(X, w),
    "icl": lambda w: bellmix.select(X, 1, criterion="icl", sample_weight=w),
    "bayesian": lambda w: BayesianGaussianMixture().fit(X, sample_weight=w),
    "dask": lambda w: bellmix.dask.GaussianMixture().fit(X).bic(da.from_array(X, chunks=30), w),
}


@pytest.mark.parametrize("use", USES)
def test_weights_that_are_no_counts_are_refused(use):
    one_dominates = np.r_[0.9, np.full(99, 0.001)]
    for weights in DENSITY, 20 * DENSITY, np.full(100, 0.01), np.full(100, 0.1), one_dominates:
        with pytest.raises(ValueError, match=r"counts of rows; scale them"):
            USES[use](weights)
    for weights in 1000 * DENSITY, np.linspace(0, 1, 100), np.full(100, 0.5):
        assert USES[use](weights)


def test_one_row_is_a_count():
    model = GaussianMixture().fit(X)
    assert model.bic(X[:1]) == model.bic(X[:1], [1]) == pytest.approx(-2 * model.score(X[:1]))


@pytest.mark.parametrize(
    "freeze", [[], ["weights"], ["means"], ["covariances"], ["weights", "means", "covariances"]]
)
def test_frozen_parameters_are_not_counted(freeze, covariance_type, blobs):
    counts = {"weights": 2, "means": 6}
    counts["covariances"] = {"full": 9, "diag": 6, "tied": 3, "spherical": 3}[covariance_type]
    free = sum(count for name, count in counts.items() if name not in freeze)
    start = start_from(random_case(0, 0, 2, 3, covariance_type)[0])
    model = GaussianMixture(**start, freeze=freeze).fit(blobs)
    deviance = -600 * model.score(blobs)
    assert model.bic(blobs) == pytest.approx(deviance + free * np.log(300))
    assert model.aic(blobs) == pytest.approx(deviance + 2 * free)
