"""Known labels and frozen components, on every device."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from reference import BOUNDS, COVARIANCE_TYPES, Evaluation, m_step, random_case, start_from
from reference_forms import CONSTRAINED

repeatable = hypothesis.settings(max_examples=30, derandomize=True, database=None, deadline=None)
seeds = st.integers(0, 2**32 - 1)


def assert_is_m_step(model, X, responsibilities):
    counts, means, covariances = m_step(model.covariance_type, X, responsibilities, 0)
    bound = BOUNDS[X.dtype.name].m_step
    assert_allclose(model.weights_, counts / counts.sum(), atol=bound)
    assert_allclose(model.means_, means, atol=bound * np.abs(means).max())
    assert_allclose(model.covariances_, covariances, atol=bound * covariances.max())


def test_a_step_keeps_labelled_rows_in_their_components(mixture, covariance_type, dtype):
    start, X = random_case(0, 500, 4, 3, covariance_type, separation=2)
    X, weights = X.astype(dtype), np.arange(500) % 4 / 2
    labels = np.where(np.arange(500) % 5 < 2, np.arange(500) % 5 * 2, -1)  # none is 1
    model = mixture(**start_from(start), reg_covar=0, max_iter=1)
    model.fit(X, sample_weight=weights, labels=labels)
    want, known = Evaluation(start, X), labels >= 0
    responsibilities = np.where(known[:, None], np.eye(3)[labels], want.responsibilities)
    assert_is_m_step(model, X, responsibilities * weights[:, None])
    terms = np.where(known, want.log_joint[np.arange(500), labels], want.log_density)
    assert model.lower_bound_ == pytest.approx(np.average(terms, weights=weights), rel=1e-5)


@pytest.mark.parametrize("soft", [False, True])
def test_a_start_from_groups_is_their_m_step(mixture, covariance_type, dtype, soft):
    truth, X = random_case(1, 400, 3, 3, covariance_type, separation=2)
    X, weights = (X + 50).astype(dtype), 1.0 + np.arange(400) % 3
    groups = responsibilities = Evaluation(truth, X - 50).responsibilities
    if not soft:
        groups = np.where(np.arange(400) % 9, np.arange(400) % 5 % 3, -1)
        responsibilities = np.eye(3)[groups] * (groups >= 0)[:, None]
    model = mixture(3, covariance_type=covariance_type, labels_init=groups, max_iter=0)
    assert_is_m_step(model.fit(X, sample_weight=weights), X, responsibilities * weights[:, None])


@repeatable
@hypothesis.given(
    seeds, st.sampled_from(COVARIANCE_TYPES + CONSTRAINED), st.floats(0, 1), st.booleans()
)
def test_the_labelled_likelihood_never_falls(mixture, seed, form, share, holes):
    truth, X = random_case(seed, 200, 3, 3, "full", separation=3)
    labels = np.where(np.arange(200) < share * 200, truth.predict(X), -1)
    if holes:
        X[np.arange(0, 200, 7), np.arange(0, 200, 7) % 3] = np.nan
    model = mixture(3, covariance_type=form, missing="marginalize").fit(X, labels=labels)
    assert model.converged_
    assert np.diff(model.lower_bounds_).min(initial=0) > -1e-10


@repeatable
@hypothesis.given(
    seeds,
    st.sampled_from(["full", "diag", "spherical"]),
    st.dictionaries(
        st.sampled_from(["weights", "means", "covariances"]), st.sets(st.integers(0, 3))
    ),
)
def test_single_components_stay_frozen(mixture, seed, covariance_type, freeze):
    start, X = random_case(seed, 400, 2, 4, covariance_type, separation=3)
    X = 1.1 * X + 0.1
    before = mixture(**start_from(start), max_iter=0).fit(X)
    model = mixture(**start_from(start), freeze=freeze).fit(X)
    assert np.diff([*model.lower_bounds_, model.score(X)]).min() > -1e-10
    assert model.weights_.sum() == pytest.approx(1, abs=1e-12)
    for name in "weights", "means", "covariances":
        frozen = np.isin(np.arange(4), list(freeze.get(name, ())))
        now, then = getattr(model, f"{name}_"), getattr(before, f"{name}_")
        assert_array_equal(now[frozen], then[frozen])
        assert frozen.sum() >= 3 or (now[~frozen] != then[~frozen]).any()
