"""The constrained covariance forms, on every device."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import expm

from reference import FLOATS, Evaluation, m_step, normal, random_case
from reference_forms import (
    CONSTRAINED,
    along,
    assert_in_form,
    constrain,
    layout,
    matrices,
    misfit,
    plain,
)

repeatable = hypothesis.settings(max_examples=60, derandomize=True, database=None, deadline=None)
each_form = pytest.mark.parametrize("form", CONSTRAINED)
forms, seeds = st.sampled_from(CONSTRAINED), st.integers(0, 2**32 - 1)


@each_form
@pytest.mark.parametrize("freeze", [(), ("weights",)])
def test_one_step_is_the_likeliest_that_the_form_allows(mixture, form, freeze):
    start, X = random_case(1, 400, 5, 3, layout(form), separation=3)
    counts = 1.0 + np.arange(len(X)) % 3
    model = mixture(3, covariance_type=form, reg_covar=0, max_iter=1, freeze=freeze)
    model.set_params(weights_init=start.weights_, means_init=start.means_)
    model.set_params(precisions_init=start.precisions_).fit(X, sample_weight=counts)
    responsibilities = Evaluation(start, X).responsibilities * counts[:, None]
    sums, means, scatters = m_step("full", X, responsibilities, 0)
    weights, got = sums / sums.sum(), matrices(model)
    assert_allclose(model.means_, means, atol=1e-9)
    assert_in_form(model)
    if form not in ("EVE", "VVE"):
        assert_allclose(got, constrain(form, weights, scatters), rtol=1e-8, atol=1e-9)
        return
    axes = np.linalg.eigh(got[0])[1]
    assert_allclose(got, along(axes, form[:2], weights, scatters), rtol=1e-8, atol=1e-9)
    for turn in normal(0, (20, 5, 5)):
        other = along(axes @ expm(1e-5 * (turn - turn.T)), form[:2], weights, scatters)
        assert misfit(other, weights, scatters) > misfit(got, weights, scatters)


@repeatable
@hypothesis.given(seeds, st.integers(1, 6), forms, st.booleans(), st.booleans())
def test_the_likelihood_never_falls_and_the_form_holds(mixture, seed, d, form, fast, holes):
    X = random_case(seed, 300, d, 3, "full", separation=3)[1]
    if holes:
        X[np.arange(0, 300, 7), np.arange(0, 300, 7) % d] = np.nan
    model = mixture(3, covariance_type=form, random_state=seed, missing="marginalize")
    model.set_params(**{"means_init": X[1:4]} if fast else {"tol": 0, "max_iter": 15}).fit(X)
    assert np.diff([*model.lower_bounds_, model.score(X)]).min() > -1e-10
    assert_in_form(model)


@repeatable
@hypothesis.given(
    st.lists(
        st.tuples(st.integers(-2, 2), st.sampled_from([0, 0.1, 1e3]), st.sampled_from([7, 7, 8])),
        min_size=4,
        max_size=40,
    ),
    st.integers(1, 4),
    forms,
    st.sampled_from(FLOATS),
)
@hypothesis.example(
    rows=[(0, 0.1, 7), (0, 0.1, 7), (0, 1e3, 7), (2, 0, 7)], k=2, form="EVE", dtype="float32"
)
def test_rows_full_of_repeats_always_fit(mixture, rows, k, form, dtype):
    X = np.array(rows, dtype)
    model = mixture(k, covariance_type=form).fit(X)
    assert np.isfinite(model.score_samples(X)).all()
    assert_in_form(model, 1e-5)


@each_form
def test_many_rows_reach_the_optimum_of_plain_steps(mixture, form, dtype):
    """These are enough for sweeps over batches."""
    X = random_case(2, 9000, 3, 4, "full", separation=1.5)[1].astype(dtype)
    model = mixture(4, covariance_type=form).fit(X)
    assert_in_form(model)
    before = plain(model).score(X)
    model.set_params(warm_start=True, algorithm="em", tol=0, max_iter=20).fit(X)
    assert -0.01 < (model.score(X) - before) * len(X) < 0.4
