"""MAP adaptation, against Kaldi's formulas written plainly."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from reference import (
    BOUNDS,
    COVARIANCE_TYPES,
    FLOATS,
    Evaluation,
    by_component,
    diagonals,
    moved,
    random_case,
    shaped,
)

G = [0.25, 0.75], [[0, 0], [2, 1]], [[1, 1], [4, 0.25]], "diag"
POINTS = [[1, 1], [0, 0.5], [3, 2]]
ALL = ("weights", "means", "covariances")


def plain(model, X, weights, update, tau):
    responsibilities = Evaluation(model, X).responsibilities * weights[:, None]
    counts, apart = responsibilities.sum(0), X.astype(np.float64)[:, None] - model.means_
    new = {name: getattr(model, f"{name}_") for name in ALL}
    if "weights" in update:
        new["weights"] = (counts + 2 * tau * model.weights_) / (counts.sum() + 2 * tau)
    if "means" in update:
        step = np.einsum("ij,ijd->jd", responsibilities, apart) / (counts + tau)[:, None]
        new["means"], apart = model.means_ + step, apart - step
    if "covariances" in update:
        sums = shaped(
            np.einsum("ij,ija,ijb->jab", responsibilities, apart, apart), model.covariance_type
        )
        if model.covariance_type == "tied":
            sums, counts = sums * len(counts), counts.sum()
        new["covariances"] = ((sums + 3 * tau * model.covariances_).T / (counts + 3 * tau)).T
    return new


def test_the_worked_example(given):
    background = given(*G)
    usual, whole = background.adapt(POINTS), background.adapt(POINTS, update=ALL)
    for model in usual, whole:
        np.testing.assert_allclose(model.weights_, [0.236193, 0.763807], atol=1e-6)
        want = [[0.012728, 0.03335], [1.920068, 1.057765]]
        np.testing.assert_allclose(model.means_, want, atol=1e-6)
    want = [[0.991809, 0.993206], [3.890047, 0.258631]]
    np.testing.assert_allclose(whole.covariances_, want, atol=1e-6)
    assert usual.covariances_.tolist() == G[2]
    assert background.means_.tolist() == G[1]
    assert usual.device == background.device


@hypothesis.settings(max_examples=25, derandomize=True, database=None, deadline=None)
@hypothesis.given(
    st.builds(
        random_case,
        seed=st.integers(0, 2**32),
        n=st.sampled_from([1, 10, 300]),
        d=st.integers(1, 20),
        k=st.integers(1, 20),
        covariance_type=st.sampled_from(COVARIANCE_TYPES),
        separation=st.sampled_from([1, 30]),
    ),
    st.sampled_from(FLOATS),
    st.sampled_from([0, 1e5]),
    st.sets(st.sampled_from(ALL)),
    st.sampled_from([0.1, 16]),
)
def test_any_type_at_any_offset(device, case, dtype, offset, update, tau):
    model, X = (
        moved(case[0], shift=offset).set_params(device=device),
        (case[1] + offset + 1).astype(dtype),
    )
    weights = 1 + np.arange(len(X)) % 3 / 2
    taus = {"tau_means": tau, "tau_weights": 2 * tau, "tau_covariances": 3 * tau}
    got = model.adapt(X, sample_weight=weights, update=update, **taus)
    want = plain(model, X, weights, update, tau)
    largest = diagonals(by_component(got, got.covariances_)).max()
    for name, unit in zip(ALL, (1, largest**0.5, largest), strict=True):
        bound = BOUNDS[dtype].m_step * unit
        np.testing.assert_allclose(getattr(got, f"{name}_"), want[name], rtol=0, atol=bound)
    np.testing.assert_allclose(got.score_samples(X), moved(got).score_samples(X), rtol=1e-5)


def test_a_component_with_no_rows_stays_even_without_a_prior(given):
    model = given([0.5, 0.5], [[0], [1000]], [[1], [2]], "diag")
    taus = {f"tau_{name}": 0 for name in ALL}
    got = model.adapt([[1], [5]], update=ALL, **taus)
    assert got.weights_.tolist() == [1, 0]
    np.testing.assert_allclose(got.means_, [[3], [1000]])
    np.testing.assert_allclose(got.covariances_, [[4], [2]])
    assert model.adapt([[1]], sample_weight=[0], **taus).means_.tolist() == [[0], [1000]]
    with pytest.raises(ValueError, match="raise tau_covariances"):
        model.adapt([[1]], update=ALL, **taus)


def test_faults_are_named(given):
    for options, message in [
        ({"tau_means": -1}, "tau_means must be"),
        ({"tau_weights": "10"}, "tau_weights must be"),
        ({"update": "mvw"}, "update must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            given(*G).adapt(POINTS, **options)
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        given(*G).adapt([[0, np.nan]])
