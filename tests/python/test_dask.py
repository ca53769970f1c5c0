"""bellmix.dask, on worker processes and on threads."""

import os
import signal
import subprocess
import sys
from collections import Counter
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, wait
from distributed.utils import get_mp_context
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmix
import bellmix.dask
from bellmix.dask import _passes
from reference import normal

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

# Sorted, and more rows than a start samples.
X = normal(0, (40_000, 3)) + np.repeat([[0, 0, 0], [3, 0, 0], [0, 4, 1], [3, 3, 3]], 10_000, axis=0)
UNEVEN = (0, 1, 999, 0, 9000, 2000, 3000, 5000, 15_000, 5000, 0)


def test_the_module_is_imported_on_first_use():
    script = """if True:
        import sys, bellmix
        assert "dask" not in sys.modules and not hasattr(bellmix, "disk")
        assert issubclass(bellmix.dask.GaussianMixture, bellmix.GaussianMixture)
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def fit_both(chunked, rows, k=4, weights=(None, None), **arguments):
    arguments = {"random_state": 0, "max_iter": 3, **arguments}
    distributed_fit = bellmix.dask.GaussianMixture(k, **arguments).fit(
        chunked, sample_weight=weights[0]
    )
    alone = bellmix.GaussianMixture(k, **arguments).fit(rows, sample_weight=weights[1])
    for name in ("weights_", "means_", "covariances_", "lower_bounds_"):
        np.testing.assert_allclose(
            getattr(distributed_fit, name), getattr(alone, name), 0, 1e-9, err_msg=name
        )
    return distributed_fit, alone


def test_a_default_fit_is_as_likely_as_in_one_process():
    """Its search and its sweeps run on rows that are fetched."""
    spread = bellmix.dask.GaussianMixture(4, random_state=0).fit(da.from_array(X, (UNEVEN, -1)))
    alone = bellmix.GaussianMixture(4, random_state=0).fit(X)
    assert spread.converged_
    assert spread.score(X) * len(X) == pytest.approx(alone.score(X) * len(X), abs=0.5)


def test_steps_on_a_sample_are_those_of_one_process():
    tall = np.tile(X[:, :2], (4, 1)) + normal(1, (4 * len(X), 2)) / 10
    fit_both(da.from_array(tall, (50_000, -1)), tall, max_iter="auto")


@pytest.mark.parametrize(("noise", "max_iter"), [(False, 1000), (True, 1000), (True, "auto")])
def test_blocks_deal_their_own_batches_where_a_sample_is_too_little(noise, max_iter):
    """Sorted and periodic rows, with chunks that are empty or weigh nothing.

    With no budget, steps on a sample take the place of those batches.
    """
    n = 1_700_000
    rows = normal(0, (n, 8)).astype(np.float32)
    rows[:, 0] += 2.5 * (np.arange(n) % 2) + 5 * (np.arange(n) > n // 3)
    rows[::1000] *= 1 + 5 * noise
    weights = np.arange(n) >= 1000
    chunks = (0, 1000, 3, 900_000, n - 901_003)
    arguments = {"covariance_type": "spherical", "noise": noise, "random_state": 0}
    arguments["max_iter"] = max_iter
    spread = bellmix.dask.GaussianMixture(4, **arguments).fit(
        da.from_array(rows, (chunks, -1)), sample_weight=weights
    )
    alone = bellmix.GaussianMixture(4, **arguments).fit(rows[1000:])
    assert spread.converged_
    assert spread.lower_bound_ * n == pytest.approx(alone.lower_bound_ * n, abs=2)


def test_a_cluster_gives_one_process_result_even_if_a_worker_is_killed(monkeypatch):
    """One test, since starting the processes takes longer than the rest."""
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    monkeypatch.setitem(
        dask.config.get("distributed.worker"), "multiprocessing-method", "forkserver"
    )
    get_mp_context().set_forkserver_preload(
        ["bellmix.dask", "dask.dataframe"]
    )  # one import for all the workers
    with (
        mock.patch.dict(os.environ),  # the cluster sets OMP_NUM_THREADS=1 here, for its workers
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as cluster,
        Client(cluster) as client,
    ):
        chunked = da.from_array(X, chunks=(UNEVEN, 3)).persist()
        wait(chunked)
        holders = client.who_has(chunked)
        whole, alone = fit_both(chunked, X, max_iter=4, tol=0, algorithm="em")
        assert whole.score(chunked) == pytest.approx(alone.score(X), abs=1e-9)
        logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log)).values()
        moved = {key for log in logs for transfer in log for key in transfer["keys"]} & {*holders}
        most_held = max(Counter(workers[0] for workers in holders.values()).values())
        assert len(moved) <= most_held - 6  # only what one worker has past its even part of 11
        np.testing.assert_array_equal(whole.predict(chunked).compute(), alone.predict(X))
        frame = pd.DataFrame(X[::100], columns=["a", "b", "c"])
        fit_both(dd.from_pandas(frame, npartitions=3), frame, 2, max_iter=1)
        counts, rows = np.arange(400) % 3, da.from_array(X[::100], chunks=(150, 3))
        for weights in counts, da.from_array(counts, chunks=70), da.ones(400) * 2:
            model, alone = fit_both(rows, X[::100], 2, (weights, np.asarray(weights)), max_iter=1)
            assert model.bic(rows, weights) == pytest.approx(
                alone.bic(X[::100], np.asarray(weights))
            )
        stored = dd.from_pandas(frame.assign(w=counts), npartitions=3)
        fit_both(stored[["a", "b", "c"]], frame, 2, (stored.w, counts), max_iter=1)
        with pytest.raises(RuntimeError, match="cpu:7"):
            bellmix.dask.GaussianMixture(device="cpu:7").fit(chunked)

        victim = Counter(w[0] for w in client.who_has(chunked).values()).most_common(1)[0][0]
        process = client.run(os.getpid)[victim]
        passes, assign = [], _passes.assign

        def assign_and_kill(*arguments):
            passes.append(assign(*arguments))
            if len(passes) == 10:  # an EM iteration, whose tasks are now tied to their workers
                os.kill(process, signal.SIGKILL)
            return passes[-1]

        monkeypatch.setattr(_passes, "assign", assign_and_kill)
        survived = bellmix.dask.GaussianMixture(**whole.get_params()).fit(chunked)
        assert victim not in client.nthreads()
        np.testing.assert_array_equal(survived.covariances_, whole.covariances_)


def test_chunks_are_tied_to_their_workers_up_to_a_fair_share():
    holders = [["a", "b"], ["a"], ["a"], ["a"], ["a"], [], ["gone"], ["b"]]
    workers = _passes.assign(holders, {"a": 3, "b": 4, "new": 1})
    assert workers == ["b", "a", "a", "a", None, None, None, "b"]


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(
    cuts=st.lists(st.integers(0, 300), max_size=11),
    covariance_type=st.sampled_from(["full", "diag", "tied", "spherical"]),
    init_params=st.sampled_from(["kmeans", "k-means++", "random", "random_from_data"]),
    has_missing=st.booleans(),
)
def test_any_chunks_give_the_same_fit(cuts, covariance_type, init_params, has_missing):
    rows, weights = X[::133][:300] + 1e4, np.arange(300) % 4
    rows[:100, 1] = np.nan if has_missing else rows[:100, 1]
    chunked = da.from_array(rows, chunks=(tuple(np.diff([0, *sorted(cuts), 300]).tolist()), 2))
    arguments = {"covariance_type": covariance_type, "init_params": init_params}
    with dask.config.set(scheduler="synchronous"):
        fit_both(chunked, rows, 3, (weights, weights), missing="marginalize", **arguments)


def test_a_short_last_chunk_and_one_cluster_in_each_chunk():
    fit_both(da.from_array(X[::4], chunks=999), X[::4], 5, init_params="k-means++")
    apart = np.vstack([normal(0, (100, 2)), 50 + normal(1, (100, 2))])
    model, _ = fit_both(da.from_array(apart, chunks=100), apart, 2, means_init=[[1, 1], [40, 40]])
    np.testing.assert_allclose(model.means_, [apart[:100].mean(0), apart[100:].mean(0)])


def test_float32_rows_far_from_zero_and_nearly_collinear():
    rows = (X[::40] @ [[1, 1, 0], [0, 1e-3, 0], [0, 0, 1]] + 100).astype(np.float32)
    model = bellmix.dask.GaussianMixture(reg_covar=0).fit(da.from_array(rows, chunks=300))
    whitened = (rows - rows.mean(0, np.float64)) @ model.precisions_cholesky_[0]
    np.testing.assert_allclose(np.cov(whitened.T, bias=True), np.eye(3), atol=1e-4)


def test_results_for_each_row_are_lazy_arrays(dtype):
    rows = X[::100].astype(dtype)
    chunked = da.from_array(rows, chunks=((0, 150, 0, 250), 2))
    model = bellmix.dask.GaussianMixture(4, random_state=0)
    labels = model.fit_predict(chunked)
    pairs = [(labels, model.predict(rows))]
    pairs += zip(model.top_components(chunked, 2), model.top_components(rows, 2), strict=True)
    for name in ("score_samples", "predict_proba", "predict_log_proba", "mahalanobis", "impute"):
        pairs.append((getattr(model, name)(chunked), getattr(model, name)(rows)))
    assert model.bic(chunked) == pytest.approx(model.bic(rows))
    model.means_ += 1  # too late to matter
    for lazy, wanted in pairs:
        assert (type(lazy), lazy.shape, lazy.dtype) == (da.Array, wanted.shape, wanted.dtype)
        np.testing.assert_allclose(lazy.compute(), wanted, 1e-5, 1e-6)


def test_parquet_frames_and_zarr_arrays(tmp_path):
    frame = pd.DataFrame(X[::50], columns=["a", "b", "c"]).assign(w=np.arange(800) % 3)
    frame["c"] = frame.c.round().astype("Int64")
    dd.from_pandas(frame, npartitions=4).to_parquet(tmp_path / "rows")
    stored = dd.read_parquet(tmp_path / "rows")
    stored, frame = stored[stored.b < 2], frame[frame.b < 2]  # leaves partitions all but empty
    columns = ["a", "b", "c"]
    for weights in stored.w, frame.w.to_numpy():
        model, alone = fit_both(stored[columns], frame[columns], 2, (weights, frame.w))
    assert list(model.feature_names_in_) == columns
    scores = model.score_samples(stored[columns]).compute()
    np.testing.assert_allclose(scores, alone.score_samples(frame[columns]))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(stored[["b", "a", "c"]])

    da.from_array(X[::50], chunks=(300, 2)).to_zarr(tmp_path / "rows.zarr")
    fit_both(da.from_zarr(tmp_path / "rows.zarr"), X[::50])


def test_a_collection_can_be_one_batch_of_a_stream():
    distributed_fit, alone = fit_both(da.from_array(X[::50], chunks=300), X[::50])
    distributed_fit.partial_fit(da.from_array(X[1::50], chunks=300))
    np.testing.assert_allclose(distributed_fit.means_, alone.partial_fit(X[1::50]).means_, 0, 1e-9)


@pytest.mark.parametrize(
    ("rows", "weights", "message"),
    [
        (da.ones(5), None, "two dimensions"),
        (da.ones((5, 2), dtype=complex), None, "real numbers"),
        (da.ones((0, 2)), None, "to 0 rows"),
        (da.ones((5, 2)), np.ones(4), r"shape \(5,\)"),
        (da.ones((5, 2)), -1, "weight of row 0"),
        (da.from_array([[0], [1], [np.nan]], chunks=2), None, "block 1: .* NaN at row 0"),
    ],
)
def test_bad_input_is_refused(rows, weights, message):
    with pytest.raises(ValueError, match=message):
        bellmix.dask.GaussianMixture().fit(rows, sample_weight=weights)


def test_a_null_value_is_judged_against_all_the_chunks():
    rows = np.r_[np.full((5, 2), -999.0), X[:95, :2] * [1, 500]]
    with pytest.warns(bellmix.NullValueWarning, match="holds -999 in column 0, far"):
        bellmix.dask.GaussianMixture().fit(da.from_array(rows, chunks=(5, 2)))
