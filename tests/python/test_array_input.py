"""Every kind of table goes in, and plain float arrays go in without a copy."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bellmix
from bellmix import GaussianMixture
from reference import SKLEARN_1_6, assert_same_fit, normal


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


LAYOUTS = {
    "list": np.ndarray.tolist,
    "Fortran": np.asfortranarray,
    "every other row": lambda X: np.repeat(X, 2, axis=0)[::2],
    "every other column": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "backwards": lambda X: X[::-1].copy()[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "big-endian": lambda X: X.astype(">f8"),
    "object": lambda X: X.astype(object),
    "float16": lambda X: X.astype("float16"),
    "int32": lambda X: X.astype("int32"),
    "uint8": lambda X: X.astype("uint8"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_float64_result(layout, blobs):
    X = np.round(blobs * 10 + 100)
    given = LAYOUTS[layout](X)
    got, want = (GaussianMixture(3, random_state=0).fit(x) for x in (given, X))
    assert_same_fit(got, want)
    assert_array_equal(got.score_samples(given), want.score_samples(X), strict=True)


def test_overlapping_and_broadcast_rows(blobs):
    model = GaussianMixture().fit(blobs)
    windows = np.lib.stride_tricks.sliding_window_view(blobs.ravel(), 2)
    for X in (windows, np.broadcast_to(blobs[0], (5, 2))):
        assert_array_equal(model.score_samples(X), model.score_samples(X.copy()))


def test_results_have_the_rows_float_type_and_parameters_do_not(blobs, dtype):
    X = blobs.astype(dtype)
    model = GaussianMixture(3).fit(X)
    assert model.means_.dtype == model.covariances_.dtype == model.weights_.dtype == np.float64
    for method in ("score_samples", "predict_proba", "predict_log_proba", "mahalanobis"):
        assert getattr(model, method)(X).dtype == dtype
    assert [part.dtype for part in model.top_components(X, 2)] == [np.int64, dtype]


@pytest.mark.parametrize("source", ["array", "memory map", "leading columns"])
def test_float_rows_are_not_copied(source, dtype, tmp_path):
    X = normal(0, (20_000, 40)).astype(dtype)
    if source == "memory map":
        np.save(tmp_path / "rows.npy", X)
        X = np.load(tmp_path / "rows.npy", mmap_mode="r")
    elif source == "leading columns":
        X = X[:, :30]
    tracemalloc.start()
    try:
        GaussianMixture(2, covariance_type="diag").fit(X).score_samples(X)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 10


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_keep_their_column_names(library, blobs, tmp_path):
    frame = pytest.importorskip(library).DataFrame({"größe": blobs[:, 0], "b": blobs[:, 1]})
    model = GaussianMixture(3, random_state=0).fit(frame, sample_weight=frame["b"] * 0 + 1)
    assert_same_fit(model, GaussianMixture(3, random_state=0).fit(blobs), 1e-12)
    model.save(tmp_path / "model.bmx")
    theirs = [] if SKLEARN_1_6 and library == "polars" else [model.to_sklearn()]
    for fitted in (model, bellmix.load(tmp_path / "model.bmx"), *theirs):
        assert fitted.feature_names_in_.tolist() == ["größe", "b"]
        with pytest.raises(ValueError, match=r"same order|in order"):
            fitted.predict(frame[["b", "größe"]])
        with pytest.warns(UserWarning, match="feature names"):
            assert_array_equal(fitted.predict(blobs), fitted.predict(frame))
    assert not hasattr(model.fit(blobs), "feature_names_in_")


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_masked_values_are_missing(dtype):
    masked = np.ma.masked_equal(np.array([[0, 1], [2, -999], [4, 3], [5, 9]], dtype), -999)
    incomplete = masked.astype(np.float32 if dtype is np.float32 else float).filled(np.nan)
    got, want = (GaussianMixture(missing="marginalize").fit(X) for X in (masked, incomplete))
    assert_array_equal(got.means_, want.means_)
    assert_array_equal(got.impute(masked), want.impute(incomplete))
    with pytest.raises(ValueError, match="row 1, column 1"):
        GaussianMixture().fit(masked)
