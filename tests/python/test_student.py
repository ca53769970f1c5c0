"""Student-t components."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import bellmix
from bellmix import GaussianMixture, StudentMixture
from reference import COVARIANCE_TYPES, FLOATS, assert_same_fit, random_case, start_from
from reference_families import check_exact, with_noise
from reference_forms import CONSTRAINED

pytestmark = pytest.mark.filterwarnings("ignore::bellmix.CollapseWarning")


def student_case(seed, n, d, k, covariance_type, separation=5, scale=1, shift=0):
    """A model with various degrees of freedom, and rows from it."""
    g, _ = random_case(seed, 1, d, k, covariance_type, separation)
    parameters = g.weights_, g.means_ * scale + shift, g.covariances_ * scale**2, covariance_type
    model = StudentMixture.from_parameters(*parameters, df=np.geomspace(1.5, 40, k))
    return model, model.set_params(random_state=seed).sample(n)[0]


@pytest.mark.parametrize("isa", ["scalar", "avx2", "avx512"])
@pytest.mark.parametrize(("d", "k"), [(1, 2), (5, 7), (20, 3)])
def test_outputs_and_a_step_are_exact(monkeypatch, isa, covariance_type, dtype, d, k):
    monkeypatch.setenv("BELLMIX_ISA", isa)
    model, X = student_case(d, 1001, d, k, covariance_type)
    check_exact(model, X.astype(dtype))


@pytest.mark.parametrize(("scale", "shift"), [(1e-5, 0), (1e5, 0), (1, 1e4)])
def test_scales_and_offsets_leave_them_exact(covariance_type, dtype, scale, shift):
    model, X = student_case(0, 1000, 6, 3, covariance_type, 30, scale, shift)
    check_exact(model, X.astype(dtype))


@pytest.mark.parametrize("size", [1e3, 1e8, 1e25])
@pytest.mark.parametrize("d", [3, 12])
def test_a_gross_outlier_counts_for_as_much_as_it_should(dtype, d, size):
    model, X = student_case(0, 301, d, 3, "full")
    X[[5, -1]] = size
    check_exact(model, X.astype(dtype))


def test_correlated_columns_and_noise(dtype):
    model, X = student_case(0, 1000, 3, 3, "full")
    mixing = np.array([[1, 1, 1], [0, 0.02, 0], [0, 0, 0.01]])
    model.means_, model.covariances_ = model.means_ @ mixing, mixing.T @ model.covariances_ @ mixing
    with_noise(model, X := X @ mixing)
    check_exact(model, X.astype(dtype))


def test_the_density_and_the_draws_are_scipys():
    shape = np.array([[2, 1], [1, 3]])
    model = StudentMixture.from_parameters([1], [[1, 2]], [shape], df=0.7)
    X, _ = model.set_params(random_state=0).sample(5000)
    assert_allclose(model.score_samples(X), stats.multivariate_t([1, 2], shape, 0.7).logpdf(X))
    assert stats.kstest(X[:, 1], stats.t(0.7, 2, np.sqrt(3)).cdf).pvalue > 0.01


def test_very_many_degrees_of_freedom_give_the_gaussian_fit(covariance_type, dtype):
    start, X = random_case(0, 900, 3, 3, covariance_type, separation=5)
    arguments = start_from(start) | {"tol": 1e-4}
    t, gaussian = StudentMixture(df=1e12, **arguments), GaussianMixture(**arguments)
    X, tolerance = X.astype(dtype), 1e-9 if dtype == "float64" else 1e-4
    assert_same_fit(t.fit(X), gaussian.fit(X), tolerance)
    assert t.bic(X) == pytest.approx(gaussian.bic(X), rel=tolerance)


def test_known_parameters_are_recovered():
    truth, X = student_case(3, 60000, 3, 3, "full", separation=12)
    model = StudentMixture(3, random_state=0).fit(X)
    order = np.argsort(model.df_)
    assert_allclose(1 / model.df_[order], 1 / truth.df_, atol=0.02)
    assert_allclose(model.means_[order], truth.means_, atol=0.04)
    assert_allclose(model.covariances_[order], truth.covariances_, atol=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_population_is_found_beside_heavy_tails(seed):
    y = np.repeat([0, 1, 2], [5000, 2000, 100])
    X = stats.multivariate_t(np.zeros(4), df=2, seed=seed).rvs(len(y)) + 12 * np.eye(4)[y]
    chosen = bellmix.select(X, range(1, 6), "full", df="auto").best
    labels = chosen.predict(X)
    assert isinstance(chosen, StudentMixture)
    assert chosen.n_components == 3
    assert adjusted_rand_score(y, labels) > 0.95
    assert (labels[y == 2] == 2).mean() > 0.85


@hypothesis.settings(max_examples=40, derandomize=True, database=None, deadline=None)
@hypothesis.given(
    st.integers(0, 2**32 - 1),
    st.sampled_from(COVARIANCE_TYPES + CONSTRAINED),
    st.sampled_from(FLOATS),
    st.sampled_from(["auto", 1, 4]),
    st.sampled_from(["auto", "em"]),
)
def test_the_likelihood_never_falls(seed, form, dtype, df, algorithm):
    _, X = student_case(seed, 300, 3, 3, "full")
    model = StudentMixture(3, df, covariance_type=form, algorithm=algorithm, random_state=0)
    model.fit(X.astype(dtype))
    assert np.diff(model.lower_bounds_).min() > (-1e-10 if dtype == "float64" else -1e-5)


def test_ellipses_and_contours_hold_what_they_say():
    path = pytest.importorskip("matplotlib.path")
    model = StudentMixture.from_parameters([1], [[0, 0]], [[[2, 1], [1, 3]]], df=3)
    X, _ = model.set_params(random_state=0).sample(20000)
    for contours, wanted in (False, [0.95]), (True, [0.95, 0.75, 0.5, 0.25]):
        lines = model.plot(contours=contours, limits={0: (-20, 20), 1: (-20, 20)}).axes[0].lines
        loops = [path.Path(line.get_xydata()[:-1]) for line in lines if len(line.get_xydata()) > 9]
        assert_allclose([loop.contains_points(X).mean() for loop in loops], wanted, atol=0.01)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks_pass():
    assert sum(result["status"] == "passed" for result in check_estimator(StudentMixture())) > 40


def test_what_it_cannot_take_is_refused(blobs):
    with pytest.raises(ValueError, match="'df' parameter of StudentMixture must be"):
        StudentMixture(df=0).fit(blobs)
    with pytest.raises(ValueError, match="df is -2"):
        StudentMixture.from_parameters([1], [[0]], [[[1]]], df=-2)
    with pytest.raises(ValueError, match=r"df must be one number or have the shape \(1,\)"):
        StudentMixture.from_parameters([1], [[0]], [[[1]]], df=[3, 4])
    blobs[0, 0] = np.nan
    with pytest.raises(ValueError, match="Student-t components cannot take missing values"):
        StudentMixture(2, missing="marginalize").fit(blobs)
