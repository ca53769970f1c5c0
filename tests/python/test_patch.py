"""scikit-learn's own classes under patch_sklearn, against the same classes without it."""

import gc
import inspect
import os
import pickle
import subprocess
import sys
import weakref
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import sklearn.mixture
from hypothesis import given
from hypothesis import strategies as st
from joblib import Parallel, delayed
from joblib.parallel import LokyBackend
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.mixture._base import BaseMixture
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import bellmix
from reference import (
    COVARIANCE_TYPES,
    SKLEARN_1_6,
    assert_same_fit,
    fitted_names,
    normal,
    start_from,
)
from tensor_reference import quick

OURS = {
    GaussianMixture: bellmix.GaussianMixture,
    BayesianGaussianMixture: bellmix.BayesianGaussianMixture,
}
METHODS = ("predict", "predict_proba", "score_samples", "score")
each_class = pytest.mark.parametrize("cls", OURS, ids=["plain", "bayesian"])
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@contextmanager
def patch():
    bellmix.patch_sklearn()
    try:
        yield
    finally:
        bellmix.unpatch_sklearn()


@contextmanager
def only_bellmix():
    """Patched, and with scikit-learn's arithmetic out of order, so that no fall back passes."""

    def broken(*_, **__):
        raise AssertionError("scikit-learn did the work")

    broken.__module__ = BaseMixture.__module__  # or it would count as an override
    with patch(), mock.patch.object(BaseMixture, "_estimate_weighted_log_prob", broken):
        yield


def assert_scores_as_unpatched(model, X):
    """`model` was perhaps scored before, under the patch that is in force."""
    terms = model._estimate_log_prob(X) + model._estimate_log_weights()
    densities = np.logaddexp.reduce(terms, axis=1)
    assert_allclose(model.score_samples(X), densities, 1e-9, 1e-9)
    assert_allclose(model.predict_proba(X), np.exp(terms - densities[:, None]), atol=1e-9)
    assert_array_equal(model.predict(X), terms.argmax(axis=1))


@each_class
def test_a_class_that_was_imported_before_gives_our_plain_em(cls, blobs, covariance_type):
    model = cls(n_components=3, covariance_type=covariance_type, random_state=3)
    ours = OURS[cls](**model.get_params(), algorithm="em").fit(blobs)
    with only_bellmix():
        assert_array_equal(model.fit_predict(blobs), ours.predict(blobs))
        assert_same_fit(model, ours)
        assert (model.n_iter_, model.lower_bound_) == (ours.n_iter_, ours.lower_bound_)
        assert_scores_as_unpatched(model, blobs)
    assert type(model) is cls


@quick
@given(
    st.integers(0, 2**32 - 1),
    st.integers(1, 4),
    st.integers(1, 6),
    st.sampled_from(COVARIANCE_TYPES),
    st.booleans(),
)
def test_the_same_start_gives_scikit_learns_fit(seed, k, d, covariance_type, warm):
    X = normal(seed, (200, d)) + 3 * normal(seed + 1, (k, d))[np.arange(200) % k]
    first = GaussianMixture(k, covariance_type=covariance_type, random_state=seed, max_iter=1)
    first.fit(X).set_params(warm_start=True, max_iter=100)
    theirs = first if warm else GaussianMixture(**start_from(first))
    patched = pickle.loads(pickle.dumps(theirs))
    with only_bellmix():
        criteria = patched.fit(X).bic(X), patched.aic(X)
    assert_same_fit(patched, theirs.fit(X), 1e-7)
    assert (patched.n_iter_, patched.converged_) == (theirs.n_iter_, theirs.converged_)
    assert_allclose(criteria, [theirs.bic(X), theirs.aic(X)], 1e-8)


def test_a_bayesian_warm_start_goes_in_step(blobs, covariance_type):
    theirs = BayesianGaussianMixture(
        n_components=3, covariance_type=covariance_type, max_iter=3, warm_start=True, random_state=0
    ).fit(blobs)
    patched = pickle.loads(pickle.dumps(theirs))
    with only_bellmix():
        patched.fit(blobs)
    assert_same_fit(patched, theirs.fit(blobs), 1e-8)


@each_class
def test_attributes_and_results_keep_their_names_shapes_and_types(
    cls, blobs, covariance_type, dtype
):
    if SKLEARN_1_6 and dtype == "float32":
        pytest.skip("scikit-learn 1.6 gives float64 results of float32 rows")
    X = pd.DataFrame(blobs.astype(dtype), columns=["a", "b"])

    def kinds():
        model = cls(n_components=3, covariance_type=covariance_type, random_state=0).fit(X)
        assert list(model.feature_names_in_) == ["a", "b"]
        arrays = [model.weights_, model.means_, model.covariances_, model.precisions_]
        arrays += [getattr(model, name)(X.astype(t)) for name in METHODS[:3] for t in "fd"]
        names = fitted_names(model) | {name for name in vars(model) if name[-1] != "_"}
        return names, [(array.shape, array.dtype) for array in arrays]

    want = kinds()
    with only_bellmix():
        assert kinds() == want


@each_class
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks_pass(cls):
    with patch():
        assert sum(result["status"] == "passed" for result in check_estimator(cls())) > 35
        check_dataframe_column_names_consistency(cls.__name__, cls())


@each_class
def test_scoring_follows_edits_and_new_fits(cls, blobs, covariance_type):
    with only_bellmix():
        model = cls(n_components=3, covariance_type=covariance_type, random_state=0).fit(blobs)
        model.covariances_ *= 9  # which scikit-learn's scoring does not read
        assert_scores_as_unpatched(model, blobs)
        for name in "means_", "precisions_cholesky_":
            getattr(model, name)[0] *= 1.5
            assert_scores_as_unpatched(model, blobs)
        wider = np.hstack([blobs, normal(1, (300, 1))])
        model.set_params(n_components=2, covariance_type="diag").fit(wider)
        assert_scores_as_unpatched(model, wider)


def test_a_model_built_by_assignment_as_astroml_builds_one():
    model, X = GaussianMixture(2, covariance_type="spherical"), normal(0, (20, 1))
    model.means_, model.weights_ = np.array([[0, 9], [2, 9]])[:, :1], np.array([0.25, 0.75])
    model.precisions_cholesky_, model.fit = np.array([1, 0.5]), None
    with only_bellmix():
        assert_scores_as_unpatched(model, X)


def test_what_only_scikit_learn_takes_still_works(blobs):
    model = GaussianMixture(3, random_state=0).fit(blobs)
    model.weights_ *= 2
    want = model.score_samples(blobs)
    with patch():
        assert_array_equal(model.score_samples(blobs), want)


@pytest.mark.parametrize(
    "call",
    [
        lambda X: GaussianMixture(covariance_type="VEV").fit(X),
        lambda X: GaussianMixture(tol="auto").fit(X),
        lambda X: GaussianMixture(5).fit(X[:3]),
        lambda X: GaussianMixture(2, weights_init=[1, 1]).fit(X),
        lambda X: GaussianMixture(reg_covar=0).fit(0 * X),
        lambda X: GaussianMixture().fit(np.where(X > 6, np.nan, X)),
        lambda X: GaussianMixture().fit(X).predict(X[:, :1]),
        lambda X: GaussianMixture().score(X),
        lambda X: BayesianGaussianMixture(degrees_of_freedom_prior=0.5).fit(X),
    ],
)
def test_errors_are_scikit_learns(call, blobs):
    with pytest.raises((ValueError, NotFittedError)) as theirs:
        call(blobs)
    with patch(), pytest.raises(theirs.type) as patched:
        call(blobs)
    assert str(patched.value) == str(theirs.value)


def test_a_fit_that_does_not_converge_warns(blobs):
    with only_bellmix(), pytest.warns(ConvergenceWarning):
        assert not GaussianMixture(3, max_iter=1).fit(blobs).converged_


class Weighted(GaussianMixture):
    """It has other arguments, an equality that leaves it no hash, and uses private methods."""

    def __init__(self, k=3):
        super().__init__(k, random_state=0)
        self.k = k

    def __eq__(self, other):
        return self.get_params() == other.get_params()

    def fit(self, X, y=None):
        self.count_ = super().fit(X)._n_parameters()
        return self


class Equal(GaussianMixture):
    def _m_step(self, *arguments, **named):
        super()._m_step(*arguments, **named)
        self.weights_[:] = 1 / self.n_components


def test_a_subclass_runs_on_bellmix_unless_it_overrides_a_private_step(blobs):
    want = Equal(3, random_state=0).fit(blobs[50:])
    with patch():
        assert_same_fit(Equal(3, random_state=0).fit(blobs[50:]), want)
    with only_bellmix():
        model = clone(Weighted()).fit(blobs)
        assert model.count_ == 17
        assert_scores_as_unpatched(model, blobs)


def test_isinstance_and_conversions(blobs):
    before = GaussianMixture(2).fit(blobs)
    for cls, ours in OURS.items():
        (other,) = set(OURS) - {cls}
        model = ours(n_components=2).fit(blobs)
        assert not isinstance(model, (cls, BaseMixture))
        with patch():
            assert getattr(sklearn.mixture, cls.__name__) is cls
            assert isinstance(before, sklearn.mixture.GaussianMixture)
            assert isinstance(model, cls)
            assert isinstance(model, BaseMixture)
            assert not isinstance(model, (other, Weighted))
            assert not isinstance(bellmix.StudentMixture(), cls)
            back = ours.from_sklearn(theirs := model.to_sklearn())
            assert (type(theirs), type(back)) == (cls, ours)
            assert_same_fit(back, model)
            with pytest.raises(TypeError, match="expected scikit-learn's"):
                ours.from_sklearn(model)
        assert not isinstance(model, (cls, BaseMixture))


def test_patching_twice_and_undoing_leaves_nothing_changed():
    def state():
        classes = (*OURS, *OURS.values(), BaseMixture, LokyBackend)
        return [dict(vars(cls)) for cls in classes]

    before, signature = state(), inspect.signature(GaussianMixture.fit_predict)
    bellmix.unpatch_sklearn()
    with patch():
        during = state()
        bellmix.patch_sklearn()
        assert state() == during != before
        assert inspect.signature(GaussianMixture.fit_predict) == signature
    assert state() == before


def test_nothing_outlives_a_model(blobs):
    with patch():
        model = GaussianMixture(2).fit(blobs)
        means = weakref.ref(model.means_)
        del model
        gc.collect()
        assert means() is None


def test_a_pickle_opens_without_bellmix(blobs):
    with patch():
        models = [cls(n_components=3, random_state=0).fit(blobs) for cls in OURS]
        sent = pickle.dumps((models, blobs, [model.score(blobs) for model in models]))
    script = """if True:
        import pickle, sys
        sys.modules["bellmix"] = None
        models, X, scores = pickle.load(sys.stdin.buffer)
        for model, score in zip(models, scores):
            assert abs(model.score(X) - score) < 1e-12
            assert abs(model.set_params(warm_start=True).fit(X).score(X) - score) < 0.01
    """
    subprocess.run([sys.executable, "-c", script], input=sent, check=True)


def test_workers_are_patched_for_as_long_as_their_parent(blobs):
    def fit(seed):
        return GaussianMixture(5, random_state=seed).fit(blobs).means_

    def in_workers():
        return Parallel(2)(delayed(fit)(seed) for seed in range(4))

    theirs = [fit(seed) for seed in range(4)]
    with patch():
        ours = [fit(seed) for seed in range(4)]
        assert_array_equal(in_workers(), ours)
    assert not np.allclose(ours, theirs)
    assert_allclose(in_workers(), theirs, 1e-9)


def test_tensors_under_array_api_dispatch_stay_with_scikit_learn():
    """In a new process, since SciPy reads its variable when it is imported."""
    pytest.importorskip("torch")
    script = """if True:
        import bellmix, sklearn.mixture, torch
        sklearn.set_config(array_api_dispatch=True)
        bellmix.patch_sklearn()
        X = torch.arange(40.0).reshape(20, 2) % 7
        model = sklearn.mixture.GaussianMixture(2, init_params="random", random_state=0).fit(X)
        assert type(model.means_) is type(model.predict(X)) is torch.Tensor
    """
    environment = os.environ | {"SCIPY_ARRAY_API": "1"}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)


def test_scikit_image_takes_its_own_model_and_ours(blobs):
    feature = pytest.importorskip("skimage.feature")
    ours = bellmix.GaussianMixture(3, covariance_type="diag").fit(blobs)
    with only_bellmix():
        models = feature.learn_gmm(blobs, n_modes=3), ours
        vectors = [feature.fisher_vector(blobs[:50], model) for model in models]
    for model, vector in zip((models[0], ours.to_sklearn()), vectors, strict=True):
        assert_allclose(vector, feature.fisher_vector(blobs[:50], model), 1e-8, 1e-12)


@pytest.mark.parametrize(
    "name",
    [
        "mixture.GMMClassifier",
        "mixture.BayesianGMMClassifier",
        "naive_bayes.GaussianMixtureNB",
        "naive_bayes.BayesianGaussianMixtureNB",
    ],
)
def test_scikit_legos_classifiers(name, blobs):
    module, name = name.split(".")
    model = getattr(pytest.importorskip(f"sklego.{module}"), name)(n_components=2, random_state=0)
    y = np.repeat([0, 1, 1], 100)
    want = clone(model).fit(blobs, y).predict(blobs)
    with only_bellmix():
        assert (model.fit(blobs, y).predict(blobs) == want).mean() > 0.98
