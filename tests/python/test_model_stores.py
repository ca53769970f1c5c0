"""Estimators through skops and mlflow, by the manual's lines, in local files."""

import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bellmix

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

MODELS = {
    "GaussianMixture": make_pipeline(StandardScaler(), bellmix.GaussianMixture(3, noise=True)),
    "BayesianGaussianMixture": bellmix.BayesianGaussianMixture(n_components=4),
    "StudentMixture": bellmix.StudentMixture(3, covariance_type="VEV"),
    "MixtureClassifier GaussianMixture": bellmix.MixtureClassifier(1),
}


def through_skops(model, trusted, folder):
    io = pytest.importorskip("skops.io")
    io.dump(model, folder / "model.skops")
    assert io.get_untrusted_types(file=folder / "model.skops") == sorted(trusted)
    return io.loads((folder / "model.skops").read_bytes(), trusted=trusted)


def through_mlflow(model, trusted, folder):
    flavor, path = pytest.importorskip("mlflow.sklearn"), str(folder / "model")
    flavor.save_model(model, path, skops_trusted_types=trusted, pip_requirements=["bellmix"])
    return flavor.load_model(path)


@pytest.mark.parametrize("store", [through_skops, through_mlflow])
@pytest.mark.parametrize("names", MODELS)
def test_a_model_comes_back_with_the_same_bits(store, names, blobs, tmp_path):
    X, y = pd.DataFrame(blobs, columns=["a", "b"]), np.repeat(["p", "q", "r"], 100)
    model = clone(MODELS[names]).fit(X, y)
    loaded = store(model, [f"bellmix.{name}" for name in names.split()], tmp_path)
    assert repr(loaded) == repr(model)
    assert list(loaded.feature_names_in_) == ["a", "b"]
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_model_saved_while_patched_needs_no_trust(blobs, tmp_path, request):
    bellmix.patch_sklearn()
    request.addfinalizer(bellmix.unpatch_sklearn)
    model = GaussianMixture(3).fit(blobs)
    assert through_skops(model, [], tmp_path).score(blobs) == model.score(blobs)
