"""PyTorch and CuPy arrays on a CUDA device."""

import os

import numpy as np
import pytest

from bellmix import GaussianMixture
from reference import assert_same_fit, normal, random_case


@pytest.fixture(params=["torch", "cupy"])
def library(request, device):
    if not device.startswith("cuda"):
        pytest.skip("only CUDA takes arrays by DLPack")
    return pytest.importorskip(request.param)


def to_gpu(library, array):
    return library.asarray(array, device="cuda") if is_torch(library) else library.asarray(array)


def to_numpy(library, array):
    return array.cpu().numpy() if is_torch(library) else array.get()


def is_torch(library):
    return library.__name__ == "torch"


@pytest.mark.parametrize(("d", "k"), [(7, 3), (64, 130)])
def test_results_stay_on_the_device(library, d, k, covariance_type, dtype, device):
    model, X = random_case(0, 700, d, k, covariance_type)
    X = X.astype(dtype)
    on_gpu = to_gpu(library, X)
    for method in ("score_samples", "predict", "predict_proba", "predict_log_proba", "mahalanobis"):
        got = getattr(model.set_params(device=None), method)(on_gpu)
        want = getattr(model.set_params(device=device), method)(X)
        assert type(got) is type(on_gpu)
        np.testing.assert_array_equal(to_numpy(library, got), want, strict=True)
    for got, want in zip(model.top_components(on_gpu, 2), model.top_components(X, 2), strict=True):
        np.testing.assert_array_equal(to_numpy(library, got), want, strict=True)


def test_a_fit_is_that_of_the_same_rows_on_the_host(library, mixture, covariance_type):
    X = random_case(0, 5000, 8, 4, "full")[1].astype(np.float32)
    weights = np.arange(5000.0) % 3
    got = GaussianMixture(4, covariance_type=covariance_type, random_state=0)
    got.fit(to_gpu(library, X), sample_weight=to_gpu(library, weights))
    assert_same_fit(got, mixture(4, covariance_type=covariance_type).fit(X, sample_weight=weights))


@pytest.mark.parametrize(
    "view", [np.s_[:, 4:12], np.s_[:, 1:9], np.s_[3::2, :8], np.s_[:, ::2]], ids=str
)
@pytest.mark.parametrize("kind", ["float32", "float16", "int32"])
def test_views_and_other_types(library, view, kind, device):
    model, _ = random_case(0, 1, 8, 3, "full")
    X = np.random.default_rng(0).integers(-4, 5, (300, 16)).astype(kind)
    got = to_numpy(library, model.score_samples(to_gpu(library, X)[view]))
    same = X[view].astype("float64" if kind == "int32" else "float32")
    np.testing.assert_array_equal(got, model.set_params(device=device).score_samples(same))


def test_work_waiting_in_another_stream_comes_first(library):
    model, X = random_case(0, 200_000, 16, 4, "full")
    on_gpu = to_gpu(library, X.astype(np.float32))
    want = to_numpy(library, model.score_samples(on_gpu))
    late, busy = library.zeros_like(on_gpu), to_gpu(library, np.ones(1 << 27, np.float32))
    to_numpy(library, busy[:1])
    if is_torch(library):
        stream = library.cuda.stream(library.cuda.Stream())
    else:
        stream = library.cuda.Stream(non_blocking=True)
    with stream:
        for _ in range(200):
            busy += 1
        late += on_gpu
        np.testing.assert_array_equal(to_numpy(library, model.score_samples(late)), want)


def test_bad_arrays_are_named(library):
    model, X = random_case(0, 50, 3, 2, "diag")
    with pytest.raises(ValueError, match="X is on cuda:0, but device='cpu'"):
        model.set_params(device="cpu").predict(to_gpu(library, X))
    model.set_params(device=None)
    with pytest.raises(ValueError, match="2D array"):
        model.predict(to_gpu(library, X[0]))
    X[17, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 17, column 2"):
        model.predict(to_gpu(library, X))


@pytest.mark.skipif("PYTEST_XDIST_WORKER" in os.environ, reason="it needs the card to itself")
def test_a_full_device_is_an_error_and_no_more(library):
    """What needs a lot of memory fails cleanly, and rows from the host stream through the rest."""
    if not is_torch(library):
        pytest.skip("one library is enough to fill the device")
    model, X = random_case(0, 1000, 16, 3, "full")
    want = model.set_params(device="cuda").score(X)
    wide = GaussianMixture.from_parameters(
        np.full(2000, 1 / 2000), 1e3 * normal(0, (2000, 640)), np.eye(640), "tied"
    ).set_params(device="cuda")
    filler = library.empty(
        library.cuda.mem_get_info()[0] - (1 << 29), dtype=library.uint8, device="cuda"
    )
    with pytest.raises(MemoryError, match="cuda:0 is out of memory for the model"):
        wide.score(wide.means_[:2].astype(np.float32))
    assert model.score(np.tile(X, (16_000, 1))) == pytest.approx(want, abs=1e-9)
    del filler
    library.cuda.empty_cache()
