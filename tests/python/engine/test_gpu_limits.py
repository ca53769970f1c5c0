"""What is particular to GPUs: little memory, no float64, and long sums."""

import subprocess
import sys

import numpy as np
import pytest

from bellmix import GaussianMixture, softmax, squared_difference
from reference import (
    assert_same_fit,
    check_exact,
    check_update,
    moved,
    random_case,
)


@pytest.fixture
def gpu(device):
    if device == "cpu":
        pytest.skip("not a GPU back end")
    return device


@pytest.fixture
def without_float64(gpu, monkeypatch):
    if not gpu.startswith("opencl"):
        pytest.skip("CUDA always has float64")
    monkeypatch.setenv("BELLMIX_OPENCL_FLOAT64", "0")
    return gpu


@pytest.mark.parametrize(
    ("d", "k", "covariance_type"), [(21, 5, "full"), (21, 5, "tied"), (70, 70, "diag")]
)
def test_rows_stream_through_a_small_memory(d, k, covariance_type, dtype, gpu, monkeypatch):
    model, X = random_case(0, 3001, d, k, covariance_type)
    monkeypatch.setenv("BELLMIX_DEVICE_MEMORY", str(X.size * 2 / 2**20))
    check_exact(model.set_params(device=gpu), X.astype(dtype), sample_weight=np.arange(3001.0) % 4)


def test_a_streamed_fit_is_the_resident_one(gpu, mixture, monkeypatch):
    X = random_case(0, 4000, 6, 3, "full", separation=8)[1]
    want = mixture(3).fit(X)
    monkeypatch.setenv("BELLMIX_DEVICE_MEMORY", "0.1")
    got = mixture(3).fit(X)
    assert_same_fit(got, want, rtol=1e-9)
    assert_same_fit(mixture(3).fit(X), got)
    X[3999, 5] = np.inf
    with pytest.raises(ValueError, match="infinity at row 3999, column 5"):
        got.fit(X)


def test_a_bad_memory_limit_is_named(gpu, mixture, blobs, monkeypatch):
    monkeypatch.setenv("BELLMIX_DEVICE_MEMORY", "lots")
    with pytest.raises(ValueError, match='BELLMIX_DEVICE_MEMORY is "lots"'):
        mixture().fit(blobs)


@pytest.mark.parametrize("shift", [0, 1e4])
def test_exactness_without_float64(shift, covariance_type, without_float64):
    model, X = random_case(0, 1500, 19, 6, covariance_type)
    model = moved(model, shift=shift).set_params(device=without_float64)
    check_exact(model, (X + shift).astype("float32"), sample_weight=np.arange(1500.0) % 4)


def test_a_whole_fit_without_float64(without_float64, mixture, blobs):
    X = blobs.astype("float32")
    want = GaussianMixture(3, random_state=0, tol=1e-6).fit(X).score(X)
    assert mixture(3, tol=1e-6).fit(X).score(X) == pytest.approx(want, abs=1e-4)


def test_what_needs_float64_is_refused_by_name(without_float64, given):
    round_one = given([1.0], [[0, 0]], [np.eye(2)])
    with pytest.raises(RuntimeError, match="no float64, which float64 rows need"):
        round_one.score_samples(np.zeros((1, 2)))
    with pytest.raises(RuntimeError, match="no float64, which a row this far"):
        round_one.score_samples(np.full((1, 2), 1e30, "float32"))
    thin = given([1.0], [[0, 0]], [np.ones((2, 2)) + 1e-8 * np.eye(2)])
    with pytest.raises(RuntimeError, match="no float64, which this model needs"):
        thin.score_samples(np.zeros((1, 2), "float32"))


@pytest.mark.parametrize(("d", "k", "covariance_type"), [(90, 1, "full"), (256, 32, "diag")])
def test_long_sums_of_equal_terms(d, k, covariance_type, gpu):
    """Their rounding errors all lean the same way."""
    model, _ = random_case(0, 1, d, k, covariance_type, separation=40)
    X = model.means_[0] + np.tile([[1], [-1]], (4500, 1)) * np.linspace(0.5, 1.5, d)
    check_exact(model.set_params(device=gpu), X.astype("float32"), reg_covar=1e-2)


@pytest.mark.parametrize("name", ["cuda:99", "opencl:99", "cuda:", "opencl:x", "gpu"])
def test_a_missing_device_is_an_error(name, blobs):
    with pytest.raises(RuntimeError, match=r"there is no device|cannot use"):
        GaussianMixture(device=name).fit(blobs)


def test_the_cpu_loads_no_module():
    script = (
        "import bellmix, pathlib; bellmix.GaussianMixture().fit([[0], [1]]);"
        "assert 'libbellmix-' not in pathlib.Path('/proc/self/maps').read_text()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_tensors_without_float64(without_float64):
    x = np.array([[1.0, 1.0], [3.0, -np.inf]])
    got = softmax(x.astype(np.float32), device=without_float64)
    np.testing.assert_array_equal(got, [[0.5, 0.5], [1, 0]])
    for call in (softmax, lambda x, device: squared_difference(x, x, device=device)):
        with pytest.raises(RuntimeError, match="no float64, which float64 tensors need"):
            call(x, device=without_float64)


@pytest.mark.parametrize(
    ("n", "d", "k", "scale"),
    [(3001, 7, 40, 1), (20_000, 36, 9, 1), (900, 5, 6, 1e25), (900, 5, 6, 1e-25)],
)
def test_the_seeds_are_the_cpu_s(n, d, k, scale, gpu):
    """Also where squared distances leave float32's range."""
    X = (scale * random_case(5, n, d, k, "diag", separation=8)[1]).astype("float32")
    arguments = {"covariance_type": "diag", "init_params": "k-means++", "reg_covar": scale**2}
    got, want = (
        GaussianMixture(
            k, **arguments, algorithm="em", max_iter=1, random_state=0, device=device
        ).fit(X)
        for device in (gpu, "cpu")
    )
    assert_same_fit(got, want, rtol=1e-3)


@pytest.mark.parametrize(
    ("d", "covariance_type"), [(13, "full"), (33, "full"), (33, "tied"), (170, "full")]
)
def test_matrix_sums_over_many_lists(d, covariance_type, gpu):
    """One component has most of the rows, and one has hardly any."""
    model, X = random_case(6, 15_000, d, 5, covariance_type, separation=12)
    X = X[np.r_[0:15_000:5, 1:15_000:5, 0:15_000:5, 2:2000:5, 3, 4]].astype("float32")
    check_update(model.set_params(device=gpu), X, 1e-2, np.arange(len(X)) % 3 + 0.5)
