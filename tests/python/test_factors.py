"""Factor covariance. test_families.py and engine/test_factor_kernels.py have more."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.decomposition import FactorAnalysis
from sklearn.metrics import adjusted_rand_score

import bellmix
from bellmix import GaussianMixture
from reference import normal
from reference_families import check_exact, factor_case, matrices


def factors(k, q, **arguments):
    return GaussianMixture(k, covariance_type="factor", n_factors=q, random_state=0, **arguments)


@pytest.mark.parametrize("isa", ["scalar", "avx2", ""])
@pytest.mark.parametrize("q", [1, 3, 4, 6, 8, 17])
def test_every_instruction_set_is_exact(monkeypatch, isa, q):
    monkeypatch.setenv("BELLMIX_ISA", isa)
    check_exact(*factor_case(q, 301, 21, 2, q))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::bellmix.CollapseWarning")
@hypothesis.settings(max_examples=30, deadline=None, derandomize=True)
@hypothesis.given(
    st.integers(0, 99), st.integers(1, 4), st.integers(1, 4), st.integers(1, 5), st.booleans()
)
def test_the_likelihood_never_falls(seed, k, q, spare, frozen):
    X = factor_case(seed, 150, q + spare, 2, 2)[1]
    model = factors(k, q, algorithm="em", tol=0, max_iter=40, freeze=["means"] * frozen).fit(X)
    assert np.diff(model.lower_bounds_).min() > -1e-9


def test_one_component_is_factor_analysis():
    X = factor_case(0, 2000, 12, 1, 3)[1]
    ours, theirs = factors(1, 3).fit(X), FactorAnalysis(3, tol=1e-8, svd_method="lapack").fit(X)
    assert ours.score(X) == pytest.approx(theirs.score(X), abs=1e-4)
    assert_allclose(matrices(ours)[0], theirs.get_covariance(), atol=0.01)
    assert ours.aic(X) + 2 * len(X) * ours.score(X) == pytest.approx(2 * (12 + 12 + 36 - 3))


def test_known_parameters_are_recovered():
    truth = factor_case(0, 1, 10, 3, 2, separation=2)[0]
    model = factors(3, 2).fit(truth.sample(60000)[0])
    order = np.argsort(-truth.weights_)
    assert_allclose(model.means_, truth.means_[order], atol=0.1)
    assert_allclose(model.covariances_, truth.covariances_[order], rtol=0.15)
    assert_allclose(matrices(model), matrices(truth)[order], atol=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_groups_that_differ_only_in_their_subspaces(seed):
    X, labels = factor_case(seed, 1, 100, 8, 4, separation=0)[0].sample(2000)
    assert adjusted_rand_score(labels, factors(8, 4).fit_predict(X)) > 0.95


@pytest.mark.filterwarnings("ignore::bellmix.CollapseWarning")
def test_few_rows_of_many_columns_predict_new_ones():
    X = factor_case(0, 1200, 100, 3, 4)[1]
    rivals = [GaussianMixture(3, covariance_type=name, random_state=0) for name in ("full", "diag")]
    ours, *others = (model.fit(X[:200]).score(X[200:]) for model in (factors(3, 4), *rivals))
    assert ours > max(others) + 20


def test_select_compares_it_with_other_types():
    X = factor_case(0, 600, 15, 2, 2)[1]
    chosen = bellmix.select(X, range(1, 4), ["full", "diag", "factor"], n_factors=2)
    assert (chosen.best.n_components, chosen.best.loadings_.shape) == (2, (2, 2, 15))
    assert chosen.table[0]["bic"] == pytest.approx(chosen.best.bic(X))
    assert "2 components, factor covariance" in str(chosen)
    assert clone(chosen.model(2, "diag")).fit(X).n_factors is None


def test_a_column_that_the_factors_determine_keeps_a_density():
    X = factor_case(0, 500, 6, 1, 2)[1]
    X[:, 0] = X[:, 1]
    model = factors(1, 2).fit(X)
    assert_allclose(model.covariances_[0, :2], 1e-5 * X[:, 0].var(), rtol=0.01)
    assert np.isfinite(model.score(X))


def test_mistakes_are_named():
    X, model = normal(0, (50, 4)), factor_case(0, 1, 4, 2, 2)[0]
    for estimator, says in [
        (factors(2, None), "needs a number of factors"),
        (factors(2, 4), "fewer than columns, and there are 4 and 4"),
        (factors(2, 1, freeze=["covariances"]), "need a starting model with loadings"),
        (GaussianMixture(n_factors=2), "factors need factor covariance, not full"),
        (bellmix.StudentMixture(covariance_type="factor"), "cannot have factor covariance"),
        (factors(2, 2).fit(X).set_params(warm_start=True, n_factors=1), "model has 2 factors"),
    ]:
        with pytest.raises(ValueError, match=says):
            estimator.fit(X)
    with pytest.raises(ValueError, match="factor covariance cannot take measurement errors"):
        model.score(X, errors=X**2)
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 1"):
        model.predict(X)
    with pytest.raises(ValueError, match="factor covariance cannot take missing values"):
        factors(2, 2, missing="marginalize").fit(X)
    model.loadings_[1, 0, 3] = np.inf
    with pytest.raises(ValueError, match="loading of component 1 is inf in column 3"):
        model.sample()
