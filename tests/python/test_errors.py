"""Rows with measurement errors."""

import hypothesis
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import bellmix
from bellmix import GaussianMixture
from reference import BOUNDS, COVARIANCE_TYPES, FLOATS, assert_same_fit, normal, random_case
from reference_families import Expectation, check_exact, with_noise
from reference_forms import CONSTRAINED

pytestmark = pytest.mark.filterwarnings("error::bellmix.CollapseWarning")
KINDS = ("errors", "error_covariances")


def blurred(X, kind="errors", dtype="float64", size=1.0):
    """The rows as measured, and the keyword that gives their errors."""
    n, d = X.shape
    roots = size * np.exp(0.7 * normal(5, (n, d, 1))) * np.eye(d)
    if kind == "errors":
        errors = np.diagonal(roots, 0, 1, 2)
    else:
        roots = roots @ (np.eye(d) + normal(6, (n, d, d)) / d)
        errors = roots @ roots.transpose(0, 2, 1)
    return (X + (roots @ normal(7, (n, d, 1)))[:, :, 0]).astype(dtype), {kind: errors.astype(dtype)}


@pytest.mark.parametrize(("isa", "d"), [("scalar", 3), ("avx2", 5), *(("", d) for d in (1, 4, 9))])
@pytest.mark.parametrize("kind", KINDS)
def test_outputs_and_a_step_are_exact(monkeypatch, covariance_type, dtype, isa, d, kind):
    monkeypatch.setenv("BELLMIX_ISA", isa)
    model, X = random_case(d, 301, d, 3, covariance_type)
    X, errors = blurred(X, kind, dtype)
    check_exact(model, X, **errors)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("noise", [False, True])
def test_missing_values_need_no_errors(covariance_type, kind, noise):
    model, X = random_case(0, 400, 4, 3, covariance_type)
    if noise:
        with_noise(model, X)
    X, errors = blurred(X, kind)
    X[holes := normal(1, X.shape) > 0.8] = errors[kind][holes] = np.nan
    check_exact(model.set_params(missing="marginalize"), X, **errors)


@pytest.mark.parametrize(("scale", "shift", "size"), [(1e-5, 0, 1), (1e5, 1e9, 1), (1, 0, 300)])
def test_scales_and_offsets_leave_them_exact(scale, shift, size):
    model, X = random_case(0, 400, 4, 3, "full")
    model.means_, model.covariances_ = model.means_ * scale + shift, model.covariances_ * scale**2
    X, errors = blurred(X * scale + shift, size=size * scale)
    check_exact(model, X, **errors)


def test_an_enormous_error_is_a_missing_value():
    model, X = random_case(0, 100, 6, 3, "full")
    errors, holes = np.ones_like(X), normal(1, X.shape) > -0.5
    got = model.predict_proba(X, errors=np.where(holes, 1e99, errors))
    model.set_params(missing="marginalize")
    assert_allclose(got, model.predict_proba(np.where(holes, np.nan, X), errors=errors), atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_denoised_rows_are_their_posteriors(covariance_type, dtype, kind):
    model, truth = random_case(0, 301, 3, 3, covariance_type, separation=6)
    X, errors = blurred(truth, kind, dtype)
    X[::5, 1] = np.nan
    got = model.set_params(missing="marginalize").denoise(X, return_variance=True, **errors)
    assert_allclose(got, Expectation(model, X, **errors).denoised(), atol=BOUNDS[dtype].m_step)
    assert np.mean((got[0] - truth) ** 2) < np.nanmean((X - truth) ** 2) / 2


def test_zero_errors_give_the_gaussian_fit(covariance_type):
    _, X = random_case(0, 600, 3, 3, covariance_type, separation=6)
    model = GaussianMixture(3, covariance_type=covariance_type, algorithm="em", random_state=0)
    assert_same_fit(clone(model).fit(X, errors=0 * X), model.fit(X), 1e-10)
    model.set_params(algorithm="auto")
    assert clone(model).fit(X, errors=0 * X).score(X) == pytest.approx(model.fit(X).score(X), 1e-6)


def test_known_parameters_are_recovered_on_any_number_of_threads():
    truth, _ = random_case(2, 1, 3, 3, "full", separation=7)
    X, errors = blurred(truth.set_params(random_state=0).sample(60000)[0], "error_covariances")
    model, other = (
        GaussianMixture(3, random_state=0, n_threads=n).fit(X, **errors) for n in (1, 2)
    )
    assert_same_fit(model, other)
    order = np.argsort(-truth.weights_)
    assert_allclose(model.means_, truth.means_[order], atol=0.05)
    assert_allclose(model.covariances_, truth.covariances_[order], atol=0.1)


def test_the_gaia_cluster(data_dir):
    stars = pd.read_csv(data_dir / "tables/gaia-cluster.csv")
    X, errors = stars[["Plx", "pmRA", "pmDE"]], stars[["e_Plx", "e_pmRA", "e_pmDE"]]
    model = GaussianMixture().fit(X, errors=errors)
    assert_allclose(np.sqrt(model.covariances_[0].diagonal()), [0.062, 0.570, 0.479], atol=5e-4)
    assert model.summary().bic == pytest.approx(model.bic(X, errors=errors))


def test_error_bars_make_no_populations():
    errors = np.where(np.arange(2000) % 2, 0.1, 3)[:, None] * np.ones(2)
    X = (normal(0, (2000, 2)) + errors * normal(1, (2000, 2))).round(1)
    assert bellmix.select(X, range(1, 4)).best.n_components > 1
    chosen = bellmix.select(X, range(1, 4), errors=errors)
    assert chosen.best.n_components == 1
    assert chosen.table[0]["bic"] == pytest.approx(chosen.best.bic(X, errors=errors))


def test_a_spread_that_is_all_error_has_not_collapsed():
    X = np.column_stack([normal(0, 500), 0.9 * normal(1, 500)]).round(1)
    model = GaussianMixture().fit(X, errors=np.tile([0.5, 1], (500, 1)))
    assert model.covariances_[0, 1, 1] < 0.02


@pytest.mark.filterwarnings("ignore::bellmix.CollapseWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@hypothesis.settings(max_examples=40, derandomize=True, database=None, deadline=None)
@hypothesis.given(
    st.integers(0, 2**32 - 1),
    st.sampled_from(COVARIANCE_TYPES + CONSTRAINED),
    st.sampled_from(FLOATS),
    st.sampled_from(KINDS),
    st.sampled_from(["auto", "em"]),
)
def test_the_likelihood_never_falls(seed, form, dtype, kind, algorithm):
    X, errors = blurred(random_case(seed, 200, 3, 2, "full", separation=5)[1], kind, dtype)
    X[::9, seed % 3] = np.nan
    model = GaussianMixture(2, covariance_type=form, algorithm=algorithm, missing="marginalize")
    model.set_params(random_state=0, max_iter=200).fit(X, **errors)
    assert np.diff(model.lower_bounds_).min() > (-1e-10 if dtype == "float64" else -1e-6)


@pytest.mark.parametrize(("kind", "n"), [("errors", 30000), ("error_covariances", 600)])
def test_dask_gives_the_fit_of_the_whole(kind, n):
    da = pytest.importorskip("dask.array")
    pytest.importorskip("distributed")
    X, errors = blurred(random_case(0, n, 2, 3, "full", separation=7)[1], kind)
    chunks, lazy = da.from_array(X, ((1, 0, n - 201, 200), 2)), {kind: da.from_array(errors[kind])}
    whole = GaussianMixture(3, random_state=0).fit(X, **errors)
    model = bellmix.dask.GaussianMixture(3, random_state=0).fit(chunks, **lazy)
    assert model.score(chunks, **lazy) == pytest.approx(whole.score(X, **errors), abs=1e-5)
    assert_array_equal(model.predict(chunks, **errors).compute(), model.predict(X, **errors))
    assert_allclose(model.denoise(chunks, **lazy).compute(), model.denoise(X, **errors))


def test_labels_streams_and_checkpoints_take_them(tmp_path):
    X, errors = blurred(random_case(0, 6000, 2, 2, "full", separation=9)[1])
    model = GaussianMixture(2, random_state=0)
    best = clone(model).fit(X, checkpoint=tmp_path / "state", **errors).score(X, **errors)
    with pytest.raises(ValueError, match="other data"):
        clone(model).fit(X, checkpoint=tmp_path / "state", errors=2 * errors["errors"])
    labelled = clone(model).fit(X, labels=np.arange(6000) % 2, **errors)
    assert labelled.score(X, **errors) == pytest.approx(best, abs=1e-3)
    for rows in 3 * np.split(np.arange(6000), 12):
        model.partial_fit(X[rows], errors=errors["errors"][rows])
    assert model.score(X, **errors) == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_a_bad_error_is_named(blobs, value):
    errors = np.ones_like(blobs)
    errors[7, 1] = value
    with pytest.raises(ValueError, match=f"error at row 7, column 1 is {value}"):
        GaussianMixture().fit(blobs, errors=errors)
    matrices = np.tile(np.eye(2), (300, 1, 1))
    matrices[7, 1, 1] = value
    with pytest.raises(ValueError, match=f"error variance at row 7, column 1 is {value}"):
        GaussianMixture().fit(blobs).score(blobs, error_covariances=matrices)


def test_other_mistakes_are_named(blobs):
    model, matrices = GaussianMixture().fit(blobs), np.ones((300, 2, 2))
    assert np.isfinite(model.score(blobs, error_covariances=matrices))  # singular, but allowed
    matrices[3, 0, 1] = 2
    with pytest.raises(ValueError, match="not symmetric at row 3, columns 0 and 1"):
        model.predict(blobs, error_covariances=matrices)
    matrices[3, 1, 0] = 2
    with pytest.raises(ValueError, match="row 3 is not positive semidefinite"):
        model.predict(blobs, error_covariances=matrices)
    with pytest.raises(ValueError, match=r"errors must have the shape \(300, 2\)"):
        model.predict(blobs, errors=np.ones(300))
    with pytest.raises(ValueError, match="not both"):
        model.fit(blobs, errors=blobs**2, error_covariances=matrices)
    with pytest.raises(TypeError, match="unexpected keyword argument 'error'"):
        model.predict(blobs, error=blobs**2)
    with pytest.raises(TypeError, match="denoise needs errors"):
        model.denoise(blobs)
    for other in bellmix.StudentMixture(), bellmix.BayesianGaussianMixture():
        with pytest.raises(ValueError, match="cannot take measurement errors"):
            other.fit(blobs, errors=blobs**2)
    blobs[2, 0] = np.nan
    with pytest.raises(ValueError, match="NaN at row 2, column 0"):
        model.score_samples(blobs, errors=np.ones_like(blobs))
