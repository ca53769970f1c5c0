"""BayesianGaussianMixture in place of scikit-learn's class."""

import inspect
import pickle

import numpy as np
import pytest
import sklearn.mixture
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

import bellmix
from bellmix import BayesianGaussianMixture
from reference import THEIR_NUMBERS

Theirs = sklearn.mixture.BayesianGaussianMixture


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"covariance_type": "diag", "weight_concentration_prior_type": "dirichlet_distribution"},
        {"covariance_type": "tied", "missing": "marginalize"},
    ],
)
def test_check_estimator(arguments):
    results = check_estimator(BayesianGaussianMixture(**arguments))
    assert sum(result["status"] == "passed" for result in results) > 40


def test_every_argument_and_method_is_there():
    ours, theirs = (inspect.signature(cls).parameters for cls in (BayesianGaussianMixture, Theirs))
    for name, wanted in theirs.items():
        default = "auto" if name in THEIR_NUMBERS else wanted.default
        assert (ours[name].default, ours[name].kind) == (default, wanted.kind)
    assert {name for name in dir(Theirs) if name[0] != "_"} <= set(dir(BayesianGaussianMixture))


def test_a_fit_survives_pickling_and_conversion(blobs, covariance_type, tmp_path):
    model = BayesianGaussianMixture(n_components=4, covariance_type=covariance_type, tol=1)
    assert_array_equal(model.set_params(random_state=0).fit_predict(blobs), model.predict(blobs))
    scores = model.score_samples(blobs)
    assert_array_equal(pickle.loads(pickle.dumps(model)).score_samples(blobs), scores)
    assert_allclose(model.to_sklearn().score_samples(blobs), scores, 1e-10)
    model.save(tmp_path / "model.bmx")
    ordinary = bellmix.load(tmp_path / "model.bmx")
    assert_array_equal(ordinary.weights_, model.weights_)
    assert_allclose(ordinary.score_samples(blobs), ordinary.to_sklearn().score_samples(blobs))
    assert_array_equal(model.marginal(0).means_, model.means_[:, :1])


def test_restarts_keep_the_posterior_of_the_best(blobs):
    arguments = {"n_components": 5, "init_params": "random_from_data", "random_state": 1, "tol": 5}
    one, best = (BayesianGaussianMixture(n_init=n, **arguments).fit(blobs) for n in (1, 8))
    assert best.lower_bound_ > one.lower_bound_
    theirs = best.to_sklearn()
    theirs._set_parameters(theirs._get_parameters())
    assert_allclose(best.weights_, theirs.weights_)
    assert_allclose(best.mean_precision_ - 1, best.predict_proba(blobs).sum(0), atol=5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"weight_concentration_prior_type": "flat"}, "weight_concentration_prior_type"),
        ({"weight_concentration_prior": 0}, "above 0"),
        ({"mean_precision_prior": -1}, "above 0"),
        ({"degrees_of_freedom_prior": 1}, "degrees_of_freedom is 1; it must be .* more than 1"),
        ({"mean_prior": [0]}, r"mean_prior must have the shape \(2,\)"),
        ({"mean_prior": [0, np.nan]}, "mean is nan in column 1"),
        ({"covariance_prior": 1}, r"covariance_prior must have the shape \(2, 2\)"),
        ({"covariance_prior": [[1, 2], [2, 1]]}, "positive definite"),
        ({"covariance_prior": -1, "covariance_type": "spherical"}, "positive definite"),
    ],
)
def test_a_bad_prior_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        BayesianGaussianMixture(**arguments).fit([[0, 1], [1, 0], [2, 2]])
