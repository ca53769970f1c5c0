"""fit_many against separate fits, scikit-learn and SciPy."""

import os
import pickle
import signal
import threading
import time
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn.mixture
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning

import bellmix
from bellmix import CollapseWarning, GaussianMixture, NullValueWarning, fit_many
from bellmix._capi.forms import COVARIANCE_TYPES

quiet = pytest.mark.filterwarnings(
    "ignore::bellmix.CollapseWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)


def make_arrays(m=6, d=2, seed=0, least=40, most=150):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(least, most, m)
    return [rng.normal(size=(n, d)) + 5 * rng.integers(2, size=(n, 1)) for n in lengths]


def assert_separate(fits, arrays, k, per_row=None, **options):
    """Every result, and every fitted attribute of each model, has a separate fit's bits."""
    assert len(fits) == len(arrays)
    for i, X in enumerate(arrays):
        given = {name: values[i] for name, values in (per_row or {}).items()}
        want, got = GaussianMixture(k, **options).fit(X, **given), fits.model(i)
        names = {name for name in vars(want) if name.endswith("_")}
        assert names == {name for name in vars(got) if name.endswith("_")}
        for name in names:
            np.testing.assert_array_equal(getattr(got, name), getattr(want, name), err_msg=name)
            if getattr(fits, name[:-1], None) is not None:
                np.testing.assert_array_equal(getattr(fits, name[:-1])[i], getattr(want, name))
        assert (fits.bic[i], fits.aic[i]) == (want.bic(X, **given), want.aic(X, **given))
        assert got.bic(X, **given) == fits.bic[i]
        assert np.array_equal(got.score_samples(X), want.score_samples(X))


@quiet
@pytest.mark.parametrize("algorithm", ["auto", "em"])
@pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)
def test_every_form_has_the_bits_of_separate_fits(covariance_type, algorithm):
    arrays = make_arrays(3, d=3)
    options = {"covariance_type": covariance_type, "algorithm": algorithm, "random_state": 3}
    options["n_factors"] = 1 if covariance_type == "factor" else None
    assert_separate(fit_many(arrays, 2, **options), arrays, 2, **options)


@quiet
@pytest.mark.parametrize("seed", range(40))
def test_random_options_have_the_bits_of_separate_fits(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    k, d = pick(1, 2, 3, 5), pick(1, 2, 4, 9)
    arrays = [X.round(pick(0, 1, 12)).astype(pick("f4", "f8")) for X in make_arrays(5, d, seed)]
    options = {
        "algorithm": pick("auto", "em"),
        "covariance_type": pick("full", "diag", "tied", "spherical"),
        "init_params": pick("kmeans", "k-means++", "random", "random_from_data"),
        "n_init": pick(1, 2),
        "max_iter": pick("auto", "auto", 0, 5),
        "reg_covar": pick("auto", 1e-4),
        "noise": pick(False, False, True),
        "missing": pick("error", "marginalize"),
        "random_state": seed,
    }
    if pick(False, False, True):
        options |= {"means_init": arrays[0][:k], "freeze": pick((), ["means"], {"means": [0]})}
    for X in arrays[1:3] if options["missing"] == "marginalize" else ():
        X[rng.random(X.shape) < 0.05] = np.nan
    per_row = {}
    if pick(False, True):
        per_row["sample_weight"] = [rng.integers(4, size=len(X)) for X in arrays]
    if pick(False, False, True):
        per_row["errors"] = [rng.uniform(0.05, 0.3, X.shape) for X in arrays]
    elif pick(False, False, True):
        per_row["error_covariances"] = [rng.random((len(X), 1, 1)) * np.eye(d) / 9 for X in arrays]
    fits = fit_many(arrays, k, n_threads=pick(1, 2, 7), **per_row, **options)
    assert_separate(fits, arrays, k, per_row, **options)


def test_results_agree_with_scikit_learn_and_scipy():
    arrays = make_arrays()
    start = {
        "weights_init": [0.5, 0.5],
        "means_init": [[0, 0], [4, 4]],
        "precisions_init": [np.eye(2)] * 2,
        "reg_covar": 1e-6,
    }
    fits = fit_many(arrays, 2, algorithm="em", **start)
    for i, X in enumerate(arrays):
        theirs = sklearn.mixture.GaussianMixture(2, **start).fit(X)
        np.testing.assert_allclose(fits.means[i], theirs.means_, atol=1e-9)
        np.testing.assert_allclose(fits.covariances[i], theirs.covariances_, atol=1e-9)
        np.testing.assert_allclose([fits.bic[i], fits.aic[i]], [theirs.bic(X), theirs.aic(X)])
        parts = zip(fits.weights[i], fits.means[i], fits.covariances[i], strict=True)
        joint = [np.log(w) + multivariate_normal(mean, c).logpdf(X) for w, mean, c in parts]
        assert fits.log_likelihood[i] == pytest.approx(logsumexp(joint, axis=0).sum(), rel=1e-12)


def test_large_sets_among_small_ones_keep_their_places_and_bits():
    arrays = make_arrays(8)
    arrays[2:2] = make_arrays(1, least=60_000, most=60_001)
    arrays[6:6] = make_arrays(1, least=25_000, most=25_001)
    options = {"algorithm": "em", "random_state": 0}
    assert_separate(fit_many(arrays, 2, n_threads=3, **options), arrays, 2, **options)


def test_arrays_come_in_many_kinds():
    cube = np.stack(make_arrays(4, least=60, most=61)).round(3)
    want = fit_many(list(cube), 2, random_state=0)
    wide = np.repeat(cube, 2, axis=2)
    frames = [pd.DataFrame(X, columns=["a", "b"]) for X in cube]
    for arrays in (
        cube,
        cube.tolist(),
        iter(cube),
        np.asfortranarray(cube),
        wide[:, :, ::2],
        cube.astype(">f8"),
        frames,
        [frame.astype("Float64") for frame in frames],
    ):
        assert np.array_equal(fit_many(arrays, 2, random_state=0).means, want.means)
    assert list(fit_many(frames, 2).model(-1).feature_names_in_) == ["a", "b"]

    counts = (cube[:, :, 0] * 100).astype(int)
    want = fit_many(counts[:, :, None].astype(float), 2, random_state=0)
    for arrays in (counts, [pd.Series(x) for x in counts], [counts[0, :, None], *counts[1:]]):
        assert np.array_equal(fit_many(arrays, 2, random_state=0).means, want.means)


def test_masked_values_and_pandas_na_are_missing():
    X = make_arrays(1)[0]
    X[::7, 0] = np.nan
    masked = np.ma.array(np.nan_to_num(X, nan=50), mask=np.isnan(X))
    arrays = [X, masked, pd.DataFrame(X).astype("Float64")]
    fits = fit_many(arrays, 2, missing="marginalize", random_state=0)
    assert np.array_equal(fits.means[1:], fits.means[[0, 0]])


@pytest.mark.parametrize("batch", [1, 3, 8])
def test_failures_are_reported_by_index_and_lose_nothing_else(monkeypatch, batch):
    monkeypatch.setattr("bellmix._many.fit._BATCH", batch)
    arrays = make_arrays(8)
    arrays[1][5, 1] = np.nan
    arrays[3], arrays[6] = arrays[3][:1], []
    weights = [np.ones(len(X)) for X in arrays]
    weights[7][2] = -1
    with pytest.warns(FitFailedWarning, match=r"4 of 8 .*arrays\[1\].*marginalize") as caught:
        fits = fit_many(arrays, 2, sample_weight=weights, random_state=0)
    assert [warning.filename for warning in caught] == [__file__]
    assert list(fits.failures) == np.flatnonzero(fits.failed).tolist() == [1, 3, 6, 7]
    causes = ["NaN at row 5, column 1", "to 1 row", "to 0 rows", "weight of row 2 is -1"]
    assert all(map(str.__contains__, fits.failures.values(), causes))
    for stack in (fits.weights, fits.means, fits.covariances, fits.log_likelihood, fits.bic):
        assert np.isnan(stack[fits.failed]).all()
    assert not fits.converged[fits.failed].any()
    with pytest.raises(ValueError, match=r"arrays\[3\] failed: cannot fit 2"):
        fits.model(3)
    with pytest.raises(IndexError, match="no fit 8 among 8"):
        fits.model(8)
    for i in (0, 2, 4, 5):
        want = GaussianMixture(2, random_state=0).fit(arrays[i], sample_weight=weights[i])
        assert np.array_equal(fits.means[i], want.means_)
        assert fits.model(i).lower_bounds_ == want.lower_bounds_
    assert "4 failed" in repr(fits)


def test_one_warning_tells_of_every_trouble():
    arrays = make_arrays(50)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fit_many(arrays, 2, random_state=0)
        fit_many(arrays, 2, random_state=0, max_iter=0)
    options = {"algorithm": "em", "tol": 0, "max_iter": 3, "random_state": 0}
    with pytest.warns(ConvergenceWarning, match="50 of 50 fits did not converge") as caught:
        fit_many(arrays, 2, **options)
    assert len(caught) == 1
    for X in arrays[10:13]:
        X[:20] = 30
    with pytest.warns(CollapseWarning, match=r"3 of 50 .*arrays\[10\]: comp.* 50 of 50") as caught:
        fits = fit_many(arrays, 2, **options)
    assert len(caught) == 1
    assert np.flatnonzero(fits.collapsed.any(axis=1)).tolist() == [10, 11, 12]


@quiet
def test_null_codes_warn_once(monkeypatch):
    monkeypatch.setattr("bellmix._many.fit._BATCH", 6)
    arrays = make_arrays(20)
    arrays[4][0, 1] = arrays[9][3, 1] = -999
    with pytest.warns(NullValueWarning, match="-999 in column 1") as caught:
        fit_many(arrays, 1)
    assert [warning.filename for warning in caught] == [__file__]


def test_weights_that_are_no_counts_leave_no_criteria():
    arrays = make_arrays(2)
    weights = [np.full(len(arrays[0]), 1e-3), np.ones(len(arrays[1]))]
    fits = fit_many(arrays, 2, sample_weight=weights)
    assert np.isnan(fits.bic).tolist() == np.isnan(fits.aic).tolist() == [True, False]
    total = fits.model(0).score_samples(arrays[0]) @ weights[0]
    assert fits.log_likelihood[0] == pytest.approx(total)


X = np.arange(20.0).reshape(10, 2)


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ([], {}, "nothing to fit"),
        ([[], []], {}, "no rows"),
        ([X[:, :0]], {}, "no columns"),
        (3, {}, "an array for each fit"),
        ({"a": X}, {}, r"values\(\)"),
        (pd.DataFrame(X), {}, r"to_numpy\(\).T"),
        (X[:, 0], {}, r"arrays\[0\] has the shape \(\), but each"),
        ([X, X[None]], {}, r"arrays\[1\] has the shape \(1, 10, 2\)"),
        ([X, X[:, 0]], {}, r"arrays\[1\] has the shape \(10,\), but arrays\[0\] has 2 columns"),
        ([X, [["a", "b"]]], {}, r"arrays\[1\] must be an array of real numbers"),
        ([X, [[1, 2], [3]]], {}, r"arrays\[1\] must be an array of real numbers"),
        ([X, X + 1j], {}, r"arrays\[1\] .* complex"),
        ([pd.DataFrame(X, columns=list(c)) for c in ("ab", "ba")], {}, r"arrays\[1\] has the col"),
        ([X, X], {"sample_weight": [np.ones(10)]}, "holds 1 arrays, but there are 2"),
        ([X, X], {"sample_weight": [np.ones(10), np.ones(9)]}, r"sample_weight\[1\] must have"),
        ([X], {"errors": [np.ones(10)]}, r"errors\[0\] must have the shape \(10, 2\)"),
        (
            [X, X],
            {"error_covariances": [np.ones((10, 2, 2)), np.tril(np.ones((10, 2, 2)))]},
            r"arrays\[1\], error_covariances is not symmetric at row 0",
        ),
        ([X], {"labels_init": np.zeros(10)}, "cannot take labels_init"),
        ([X], {"warm_start": True}, "cannot take warm_start"),
        ([X], {"covariance_type": "diagonal"}, "covariance_type"),
        ([X], {"covariance_type": "factor", "n_factors": 2}, "factors"),
        ([X], {"n_componets": 2}, "n_componets"),
    ],
)
def test_mistakes_in_the_arguments_raise(arrays, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit_many(arrays, 2, **options)


def test_fits_pickle_and_their_models_are_their_own():
    arrays = make_arrays(3)
    fits = fit_many(arrays, 2, random_state=0, noise=True)
    assert isinstance(fits, bellmix.Fits)
    fits.model(1).set_params(noise=False).means_[:] = 0
    assert_separate(pickle.loads(pickle.dumps(fits)), arrays, 2, random_state=0, noise=True)


def test_verbose_shows_a_bar(capsys):
    fit_many(make_arrays(), 2, verbose=1)
    assert "fit_many" in capsys.readouterr().err


def test_ctrl_c_stops_the_fits():
    endless = {"algorithm": "em", "tol": 0, "max_iter": 10**8}
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    began = time.monotonic()
    try:
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            fit_many(make_arrays(), 2, **endless)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - began < 10
