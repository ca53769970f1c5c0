"""Properties of any mixture, on generated shapes. The examples are the same in every run."""

import hypothesis
import numpy as np
from hypothesis import strategies as st

from reference import COVARIANCE_TYPES, FLOATS, STARTS, check_exact, moved, random_case

repeatable = hypothesis.settings(max_examples=60, derandomize=True, database=None, deadline=None)

cases = st.builds(
    random_case,
    seed=st.integers(0, 2**32),
    n=st.integers(200, 400),
    d=st.integers(1, 40),
    k=st.integers(1, 20),
    covariance_type=st.sampled_from(COVARIANCE_TYPES),
    separation=st.sampled_from([0.5, 4, 30, 1000]),
)


@repeatable
@hypothesis.given(cases, st.sampled_from(FLOATS), st.integers(-8, 8), st.floats(-1e5, 1e5))
def test_exact_at_any_scale_and_offset(device, case, dtype, exponent, offset):
    (model, X), scale = case, 10.0**exponent
    model = moved(model, scale, offset * scale).set_params(device=device)
    weights = np.arange(len(X)) % 7 / 3
    check_exact(model, ((X + offset) * scale).astype(dtype), 0.01 * scale**2, weights)


@repeatable
@hypothesis.given(
    st.integers(0, 2**32 - 1),
    st.integers(1, 4),
    st.sampled_from(COVARIANCE_TYPES),
    st.sets(st.sampled_from(["weights", "means", "covariances"])),
)
def test_the_likelihood_never_falls(mixture, seed, d, covariance_type, freeze):
    X = random_case(seed, 600, d, 3, "full", separation=5)[1]
    model = mixture(3, covariance_type=covariance_type, reg_covar=0, tol=0, max_iter=15)
    model.set_params(freeze=freeze, random_state=seed).fit(X)
    assert np.diff([*model.lower_bounds_, model.score(X)]).min() > -1e-12


@repeatable
@hypothesis.given(
    st.lists(
        st.tuples(st.integers(-2, 2), st.sampled_from([0, 0.1, 1e3])), min_size=4, max_size=40
    ),
    st.integers(1, 4),
    st.sampled_from(COVARIANCE_TYPES),
    st.sampled_from(FLOATS),
    st.sampled_from(STARTS),
)
def test_rows_full_of_repeats_always_fit(mixture, rows, k, covariance_type, dtype, start):
    X = np.array(rows, dtype)
    model = mixture(k, covariance_type=covariance_type, init_params=start).fit(X)
    assert abs(model.weights_.sum() - 1) < 1e-12
    assert np.isfinite(model.score_samples(X)).all()
    assert (X.min(0) - 1e-3 <= model.means_).all()
    assert (model.means_ <= X.max(0) + 1e-3).all()
