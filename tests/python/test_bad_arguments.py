"""Bad input is an error that names the cause, and it costs nothing that was there before."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import bellmix
from bellmix import GaussianMixture


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_components", 0),
        ("n_components", 2.0),
        ("n_components", 2**64 + 1),
        ("covariance_type", "round"),
        ("tol", -1),
        ("tol", np.nan),
        ("reg_covar", -1.0),
        ("reg_covar", "none"),
        ("max_iter", -1),
        ("n_init", 0),
        ("init_params", ["kmeans"]),
        ("random_state", -1),
        ("random_state", np.random.default_rng(0)),
        ("warm_start", "yes"),
        ("verbose", -1),
        ("verbose_interval", 0),
        ("device", 0),
        ("n_threads", 0),
        ("freeze", ["variances"]),
        ("freeze", None),
        ("weights_init", [0.5, 0.5]),
        ("means_init", [[0, 0, 0]]),
        ("means_init", [["a", "b"]]),
        ("precisions_init", np.eye(2)),
    ],
)
def test_a_bad_argument_is_named(name, value, blobs):
    with pytest.raises(ValueError, match=name):
        GaussianMixture(**{name: value}).fit(blobs)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights_init": [0.5, 0.6]}, "sum"),
        ({"weights_init": [1.5, -0.5]}, "weight"),
        ({"means_init": [[0, 0], [0, np.nan]]}, "mean"),
        ({"precisions_init": [np.eye(2), [[1, 2], [2, 1]]]}, "positive definite"),
        ({"precisions_init": [np.eye(2), [[1, 0.5], [0, 1]]]}, "symmetric"),
        ({"precisions_init": [1, 0], "covariance_type": "spherical"}, "positive"),
        ({"n_components": 301}, "301"),
    ],
)
def test_a_bad_start_is_explained(arguments, message, blobs):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(2).set_params(**arguments).fit(blobs)


@pytest.mark.parametrize(
    ("X", "weights", "message"),
    [
        ([1.0, 2, 3], None, "2D"),
        ([[1.0, 2]], None, "minimum of 2"),
        (np.empty((5, 0)), None, "0 feature"),
        ([["a"], ["b"]], None, "string"),
        ([[1], [np.nan], [2]], None, "NaN"),
        ([[1], [2], [3]], [1, -1, 1], r"row 1\b"),
        ([[1], [2], [3]], [1, 1, np.inf], r"row 2\b"),
        ([[1], [2], [3]], [1, 0, 0], "weight"),
        ([[1], [2], [3]], [[1, 1, 1]], "sample_weight"),
        ([[1], [2], [3]], [1j, 1, 1], "sample_weight"),
    ],
)
def test_a_failed_fit_leaves_the_earlier_one(X, weights, message, blobs):
    model = GaussianMixture(2).fit(blobs)
    attributes, scores = dict(vars(model)), model.score_samples(blobs)
    with pytest.raises(ValueError, match=message):
        model.fit(X, sample_weight=weights)
    assert all(value is attributes[name] for name, value in vars(model).items())
    assert_array_equal(model.score_samples(blobs), scores)


def test_bad_calls_on_a_fitted_model(blobs):
    model = GaussianMixture(2, warm_start=True).fit(blobs)
    for call, message in [
        (lambda: model.predict(blobs[:, :1]), "1 features.*expecting 2"),
        (lambda: model.predict(blobs[:0]), "0 sample"),
        (lambda: model.top_components(blobs, 3), "from 1 to 2"),
        (lambda: model.sample(0), "n_samples"),
        (lambda: model.score(blobs, sample_weight=0), "weight"),
        (lambda: model.fit(blobs[:, :1]), "1 features.*expecting 2"),
        (lambda: model.set_params(n_components=3).fit(blobs), "warm_start"),
        (lambda: model.set_params(covariance_type="diag").score(blobs), "precisions_cholesky_"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_bad_parameters_are_named():
    for arguments, message in [
        (([1], [0], [[[1]]]), "means"),
        (([0.5, 0.5], [[0]], [[[1]]]), "weights"),
        (([1], [[0]], [[1]]), "covariances"),
        (([1], [[0]], [[[-1]]]), "positive"),
        (([1], [[0]], [[[1]]], "round"), "covariance_type"),
    ]:
        with pytest.raises(ValueError, match=message):
            GaussianMixture.from_parameters(*arguments)


def test_an_unknown_device_is_never_replaced_by_the_cpu(blobs):
    with pytest.raises(RuntimeError, match="abacus"):
        GaussianMixture(device="abacus").fit(blobs)


def test_nothing_works_before_a_fit(blobs, tmp_path):
    model = GaussianMixture()
    for call in (lambda: model.bic(blobs), model.sample, lambda: model.save(tmp_path / "m.bmx")):
        with pytest.raises(NotFittedError):
            call()


def test_bad_files(blobs, tmp_path):
    model, path = GaussianMixture().fit(blobs), tmp_path / "model.bmx"
    with pytest.raises(FileNotFoundError, match=r"model\.bmx"):
        bellmix.load(path)
    with pytest.raises(FileNotFoundError, match="nowhere"):
        model.save(tmp_path / "nowhere" / "model.bmx")
    with pytest.raises(ValueError, match="null character"):
        model.save(f"{path}\0.old")
    model.save(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"model\.bmx"):
        bellmix.load(path)
