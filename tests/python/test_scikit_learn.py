"""In place of scikit-learn's class: its checks, its results and its tools."""

import copy
import inspect
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn.mixture
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from bellmix import BayesianGaussianMixture, GaussianMixture
from reference import SKLEARN_1_6, THEIR_NUMBERS, assert_same_fit, fitted_names, start_from

Theirs = sklearn.mixture.GaussianMixture
PARAMETERS = ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_")


def assert_same_scores(ours, theirs, X):
    assert_array_equal(ours.predict(X), theirs.predict(X))
    for method in ("score_samples", "predict_proba", "score"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), 1e-8, 1e-12)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator(covariance_type):
    results = check_estimator(GaussianMixture(covariance_type=covariance_type))
    assert sum(result["status"] == "passed" for result in results) > 40


def test_column_name_checks():
    check_dataframe_column_names_consistency("GaussianMixture", GaussianMixture())


def test_every_argument_method_and_attribute_is_there(blobs, covariance_type):
    ours, theirs = (inspect.signature(cls).parameters for cls in (GaussianMixture, Theirs))
    for name, wanted in theirs.items():
        default = "auto" if name in THEIR_NUMBERS else wanted.default
        assert (ours[name].default, ours[name].kind) == (default, wanted.kind)
    assert {name for name in dir(Theirs) if name[0] != "_"} <= set(dir(GaussianMixture))
    ours, theirs = (
        cls(3, covariance_type=covariance_type).fit(blobs) for cls in (GaussianMixture, Theirs)
    )
    assert fitted_names(ours) == fitted_names(theirs)
    for name in PARAMETERS:
        assert getattr(ours, name).shape == getattr(theirs, name).shape


def test_the_same_start_gives_the_same_fit(each_table, covariance_type):
    X = each_table - each_table.mean(0)
    start = start_from(
        Theirs(3, covariance_type=covariance_type, random_state=0, max_iter=0).fit(X)
    )
    ours, theirs = (
        cls(**start, tol=1e-3, reg_covar=1e-6).fit(X) for cls in (GaussianMixture, Theirs)
    )
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
    for name in (*PARAMETERS, "lower_bound_", *{"lower_bounds_"} & fitted_names(theirs)):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-8, err_msg=name)
    assert_same_scores(ours, theirs, X)
    assert_allclose([ours.bic(X), ours.aic(X)], [theirs.bic(X), theirs.aic(X)], rtol=1e-8)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_warm_starts_go_in_step(blobs, covariance_type):
    start = start_from(GaussianMixture(3, covariance_type=covariance_type, max_iter=0).fit(blobs))
    ours, theirs = (
        cls(**start, tol=1e-3, reg_covar=1e-6, warm_start=True, max_iter=1, n_init=2)
        for cls in (GaussianMixture, Theirs)
    )
    for _ in range(30):
        assert ours.fit(blobs).converged_ == theirs.fit(blobs).converged_
        assert_same_fit(ours, theirs, 1e-8)
    assert ours.converged_


def test_a_model_built_by_assignment(blobs, covariance_type):
    theirs = Theirs(3, covariance_type=covariance_type, random_state=0).fit(blobs)
    ours = GaussianMixture(covariance_type=covariance_type)
    for name in ("weights_", "means_", "precisions_cholesky_"):
        setattr(ours, name, getattr(theirs, name).tolist())
    assert_same_scores(ours, theirs, blobs)
    assert ours.sample(4)[0].shape == (4, 2)


def test_lower_triangular_factors_as_tutorials_assign_them(blobs):
    theirs = Theirs(3, random_state=0).fit(blobs)
    theirs.precisions_cholesky_ = np.linalg.cholesky(np.linalg.inv(theirs.covariances_))
    assert_same_scores(GaussianMixture.from_sklearn(theirs), theirs, blobs)


def test_edits_after_a_fit_take_effect(blobs, covariance_type):
    ours = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(blobs)
    theirs = ours.to_sklearn()
    for name in ("weights_", "means_", "precisions_cholesky_"):
        before = ours.score(blobs)
        for model in (ours, theirs):
            getattr(model, name)[0] *= 1.5
            model.weights_ /= model.weights_.sum()
        assert ours.score(blobs) != before
        assert_same_scores(ours, theirs, blobs)


def test_conversion_both_ways_copies_everything(blobs, covariance_type, dtype):
    theirs = Theirs(3, covariance_type=covariance_type, tol=0.01).fit(blobs.astype(dtype))
    ours = GaussianMixture.from_sklearn(theirs)
    back = ours.to_sklearn()
    assert type(back) is Theirs
    assert back.get_params() == theirs.get_params()
    assert fitted_names(back) == fitted_names(theirs)
    assert SKLEARN_1_6 or back.lower_bounds_ == theirs.lower_bounds_
    assert_same_fit(back, theirs)
    assert ours.means_.dtype == np.float64
    assert not np.shares_memory(ours.means_, theirs.means_)
    assert not np.shares_memory(ours.means_, back.means_)
    assert_allclose(ours.score_samples(blobs), theirs.score_samples(blobs), rtol=1e-5)


def test_conversion_refuses_what_it_cannot_convert(blobs):
    with pytest.raises(NotFittedError):
        GaussianMixture.from_sklearn(Theirs())
    with pytest.raises(NotFittedError):
        GaussianMixture().to_sklearn()
    with pytest.raises(TypeError, match="BayesianGaussianMixture"):
        GaussianMixture.from_sklearn(sklearn.mixture.BayesianGaussianMixture().fit(blobs))
    assert GaussianMixture(reg_covar="auto").fit(blobs).to_sklearn().fit(blobs).reg_covar == 1e-6


def test_pickles_and_copies_score_the_same_bits(blobs, covariance_type):
    model = GaussianMixture(3, covariance_type=covariance_type, freeze=("weights",)).fit(blobs)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), copy.copy(model)):
        assert_array_equal(twin.score_samples(blobs), model.score_samples(blobs))
    assert clone(model).get_params() == model.get_params()
    assert not fitted_names(clone(model))


def test_grid_search_over_a_pipeline_in_other_processes(blobs):
    pipeline = make_pipeline(StandardScaler(), GaussianMixture(random_state=0))
    grid = {"gaussianmixture__n_components": [1, 2, 3]}
    search = GridSearchCV(pipeline, grid, n_jobs=2, cv=KFold(3, shuffle=True, random_state=0))
    assert len(set(search.fit(blobs).predict(blobs))) == 3


def test_sample_takes_a_whole_float():
    model = GaussianMixture.from_parameters([1], [[0]], [[[1]]])
    assert model.sample(1e3)[0].shape == (1000, 1)
    with pytest.raises(ValueError, match="n_samples"):
        model.sample(2.5)


@pytest.mark.parametrize("base", [GaussianMixture, BayesianGaussianMixture])
@pytest.mark.parametrize(
    "step", ["_m_step", "_e_step", "_initialize_parameters", "_estimate_log_prob", "_n_parameters"]
)
def test_an_overridden_private_step_is_refused_by_name(base, step, blobs):
    members = {step: lambda self, *arguments: None}
    assigned = base().fit(blobs)
    setattr(assigned, step, members[step])
    for call in (
        type("Mine", (base,), members)().fit,
        type("Mine", (type("Mixin", (), members), base), {})().fit_predict,
        assigned.predict,
    ):
        with pytest.raises(TypeError, match=f"overrides {step}, a private step"):
            call(blobs)


def test_other_subclasses_work(blobs):
    class Mine(GaussianMixture, Theirs):
        def _helper(self):
            return self.means_

    assert_allclose(Mine().fit(blobs)._helper(), [blobs.mean(0)])


def test_array_api_dispatch():
    """In a new process, since SciPy reads its variable when it is imported."""
    pytest.importorskip("torch")
    script = """if True:
        import bellmix, numpy as np, sklearn, torch
        X = np.random.default_rng(0).normal(size=(50, 2)).astype("float32")
        want = bellmix.GaussianMixture(2, random_state=0).fit(X).predict_proba(X)
        for dispatch in False, True:
            sklearn.set_config(array_api_dispatch=dispatch)
            rows = torch.tensor(X, requires_grad=True)
            model = bellmix.GaussianMixture(2, random_state=0)
            assert type(model.fit_predict(rows, sample_weight=torch.ones(50))) is torch.Tensor
            got = model.fit(rows).predict_proba(rows)
            assert type(got) is torch.Tensor and np.array_equal(got, want)
            assert np.allclose(model.predict_proba(X.tolist()), want, atol=1e-4)
            assert bellmix.select(rows.bfloat16(), 1).best.bic(rows) > 0
            assert model.regress(rows[:, :1], 1).shape == (50, 1)
    """
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"SCIPY_ARRAY_API": "1"}
    )
