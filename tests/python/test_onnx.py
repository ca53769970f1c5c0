"""Converted estimators, run by ONNX Runtime, against the library and against SciPy."""

import os
import subprocess
import sys

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import sklearn.mixture
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import sqrtm
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bellmix
from bellmix import BayesianGaussianMixture, GaussianMixture, MixtureClassifier, StudentMixture
from bellmix._capi.forms import COVARIANCE_TYPES as EVERY_FORM
from reference import BOUNDS, COVARIANCE_TYPES, FLOATS, normal

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
onnxruntime = pytest.importorskip("onnxruntime")
skl2onnx = pytest.importorskip("skl2onnx")
onnx = pytest.importorskip("onnx")
pytest.importorskip("bellmix.onnx")

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SCORES = {"score_samples": True}


def clusters(seed=0, d=3, k=3):
    centres = 4 * normal(seed + 2, (k, d)).repeat(240 // k, axis=0)
    return centres + normal(seed, (240, d)) @ normal(seed + 1, (d, d))


def run(model, X, options=SCORES, **arguments):
    last = model[-1] if hasattr(model, "steps") else model
    graph = skl2onnx.to_onnx(model, X[:1], options={id(last): options}, **arguments)
    onnx.checker.check_model(graph, full_check=True)
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": X})


def check(model, X, **arguments):
    """The graph's results must be the library's in float64, but for their own rounding."""
    labels, probabilities, scores = run(model, X, **arguments)
    assert probabilities.dtype == scores.dtype == ("f" if X.dtype == "f" else "d")
    exact, bound = X.astype(np.float64), 2e-7 if X.dtype == "f" else 1e-9
    assert_array_equal(labels, model.predict(exact)[:, None], strict=True)
    assert_allclose(probabilities, model.predict_proba(exact), 0, bound)
    assert_allclose(scores, model.score_samples(exact)[:, None], bound, bound)
    return labels


@pytest.mark.parametrize("form", EVERY_FORM)
def test_every_covariance_form(form, dtype):
    X, n_factors = clusters(d=5).astype(dtype), 2 if form == "factor" else None
    check(GaussianMixture(3, covariance_type=form, n_factors=n_factors, random_state=0).fit(X), X)


@pytest.mark.parametrize("prior", ["dirichlet_process", "dirichlet_distribution"])
def test_bayesian(prior, covariance_type):
    model = BayesianGaussianMixture(n_components=8, covariance_type=covariance_type, random_state=0)
    model.set_params(weight_concentration_prior_type=prior, weight_concentration_prior=1e-3)
    check(model.fit(clusters()), clusters())


@pytest.mark.parametrize("cls", [GaussianMixture, StudentMixture])
@pytest.mark.parametrize("noise", [False, True])
def test_heavy_tails_noise_and_far_rows(cls, noise, covariance_type):
    X = clusters()
    X[::40] *= 30
    model = cls(3, covariance_type=covariance_type, noise=noise, random_state=0)
    labels = check(model.fit(X if noise else clusters()), np.vstack([X, 1e4 * X[:5]]))
    assert (-1 in labels) == noise


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(
    st.integers(0, 2**31),
    st.integers(1, 4),
    st.integers(1, 6),
    st.sampled_from(COVARIANCE_TYPES),
    st.sampled_from(FLOATS),
    st.sampled_from([0, 1e3, 5e6]),
)
@pytest.mark.filterwarnings("ignore::bellmix.CollapseWarning")
def test_any_shape_and_offset(seed, k, d, form, dtype, offset):
    X = (10 * clusters(seed, d, k) + offset).astype(dtype)
    check(GaussianMixture(k, covariance_type=form, algorithm="em", random_state=seed).fit(X), X)


def test_narrow_components_far_apart_against_scipy():
    means, covariance = np.array([[0, 0], [5e5, 4e6], [9, 9]]), [[1e-2, 9e-3], [9e-3, 1e-2]]
    model = GaussianMixture.from_parameters([0.25, 0.75, 0], means, [covariance] * 3)
    X = (means[1] + normal(0, (50, 2)) / 4).astype(np.float32)
    want = np.log(0.75) + multivariate_normal(means[1], covariance).logpdf(X)
    assert_allclose(run(model, X)[2][:, 0], want, 2e-7)


def test_float32_agrees_with_our_float32_on_survey_points(table):
    X = table("autzen-utm")[::20].astype(np.float32)
    model = GaussianMixture(4, random_state=0).fit(X)
    check(model, X)
    assert_allclose(run(model, X)[2][:, 0], model.score_samples(X), 0, BOUNDS["float32"][0])


@pytest.mark.parametrize("opset", [13, 17, 18, 21])
def test_opsets(opset):
    X = clusters()
    check(StudentMixture(3, noise=True, random_state=0).fit(X), X, target_opset=opset)


def test_integer_rows_names_and_edits():
    X = (10 * clusters()).astype(np.int64)
    model = GaussianMixture(3, random_state=0).fit(pd.DataFrame(X, columns=list("abc")))
    model.covariances_ *= 4
    with pytest.warns(UserWarning, match="feature names"):
        check(model, X)
    assert list(model.feature_names_in_) == list("abc")


@pytest.mark.parametrize("root", [np.linalg.cholesky, sqrtm], ids=["lower", "symmetric"])
def test_assigned_factors_that_are_not_upper_triangular(root):
    model = GaussianMixture(3, random_state=0).fit(clusters())
    model.precisions_cholesky_ = np.array([root(each) for each in model.precisions_])
    check(model, clusters())


@pytest.mark.parametrize("name", ["GaussianMixture", "StudentMixture"])
def test_a_fit_on_dask(name):
    X = clusters()
    check(getattr(bellmix.dask, name)(3, random_state=0).fit(da.from_array(X, chunks=80)), X)


def test_dask_is_not_needed():
    script = "import sys; sys.modules['dask'] = None; import bellmix.onnx"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_pipeline():
    X = clusters(d=4) + 1e6
    steps = StandardScaler(), PCA(3), GaussianMixture(3, random_state=0)
    labels, probabilities, scores = run(pipeline := make_pipeline(*steps).fit(X), X)
    assert_array_equal(labels[:, 0], pipeline.predict(X))
    assert_allclose(probabilities, pipeline.predict_proba(X), 0, 1e-9)
    assert_allclose(scores[:, 0], pipeline.score_samples(X), 1e-9)


@pytest.mark.parametrize("patched", [False, True])
def test_the_outputs_are_named_as_for_scikit_learn(patched, request):
    if patched:
        bellmix.patch_sklearn()
        request.addfinalizer(bellmix.unpatch_sklearn)
    X = clusters().astype(np.float32)
    models = [cls(3).fit(X) for cls in (GaussianMixture, sklearn.mixture.GaussianMixture)]
    for options in None, SCORES:
        ours, theirs = (skl2onnx.to_onnx(model, X[:1], options=options) for model in models)
        assert list(ours.graph.output) == list(theirs.graph.output)


@pytest.mark.parametrize(
    "classes", [[7, 3, 5], ["b", "é", "a"], [2.0, 1.0, 4.0], [True, False, True]]
)
def test_the_classifier(classes, dtype):
    X, y = clusters().astype(dtype), np.repeat(classes, 80)
    model = make_pipeline(MixtureClassifier([1, 2], covariance_types=["full", "VEI"])).fit(X, y)
    want, bound = model.predict_proba(X.astype(np.float64)), 2e-7 if dtype == "float32" else 1e-9
    labels, probabilities = run(model, X, {"zipmap": False})
    assert labels.tolist() == model.predict(X).tolist()
    assert_allclose(probabilities, want, 0, bound)
    if dtype == "float32":
        labels, dicts = run(model, X, {})
        assert labels.tolist() == model.predict(X).tolist()
        assert_allclose([[row[name] for name in model.classes_] for row in dicts], want, 0, bound)


def test_refusals():
    X = clusters()
    model = GaussianMixture(2).fit(X)
    for unfitted, options in (GaussianMixture(), None), (MixtureClassifier(), {"zipmap": False}):
        with pytest.raises(NotFittedError):
            skl2onnx.to_onnx(unfitted, X, options=options)
    with pytest.raises(ValueError, match=r"takes numbers of shape \(n, 3\)"):
        skl2onnx.to_onnx(model, X[:, :2])
    with pytest.raises(ValueError, match="one matrix, not 3 inputs"):
        skl2onnx.to_onnx(model, pd.DataFrame(X, columns=list("abc")))
    with pytest.raises(ValueError, match="target_opset of 13 or more, not 12"):
        skl2onnx.to_onnx(model, X, target_opset=12)
    with pytest.raises(ValueError, match="cannot take missing values"):
        skl2onnx.to_onnx(model.set_params(missing="marginalize"), X)


def test_without_skl2onnx_the_import_says_what_to_install():
    script = "import sys; sys.modules['skl2onnx'] = None; import bellmix.onnx"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'bellmix[onnx]'" in done.stderr
