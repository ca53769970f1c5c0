"""Marginals, conditionals and regression, against blocks of the covariances."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bellmix import GaussianMixture
from reference import COVARIANCE_TYPES, moved, random_case
from reference_missing import Evaluation, imputation, matrices_of

PAIR = ([1], [[0, 0]], [[[2, 1], [1, 2]]])


def test_the_published_example():
    """sklearn#15591."""
    model = GaussianMixture.from_parameters(*PAIR)
    rest = model.condition([0], [1])
    assert_allclose([rest.means_[0], rest.covariances_[0, 0]], [[0.5], [1.5]], 1e-15)
    assert_allclose(model.regress([1.0], 1, return_variance=True), [[[0.5]], [[1.5]]], 1e-15)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    covariance_type=st.sampled_from(COVARIANCE_TYPES),
    order=st.integers(2, 20).flatmap(lambda d: st.permutations(range(d))),
    fraction=st.floats(0, 0.99),
    k=st.integers(1, 10),
    shift=st.sampled_from([0, 1e9]),
)
def test_any_split_of_the_columns(covariance_type, order, fraction, k, shift):
    d = len(order)
    listed = order[: 1 + int(fraction * (d - 1))]
    others = sorted(set(order) - set(listed))
    model, X = random_case(d, 70, d, k, covariance_type)
    model, X = moved(model, shift=shift), X + shift
    incomplete = X.copy()
    incomplete[:, others] = np.nan
    want, rounding = Evaluation(model, incomplete), np.spacing(shift)

    marginal = model.marginal(listed)
    assert marginal.covariance_type == covariance_type
    assert_array_equal(matrices_of(marginal), matrices_of(model)[:, listed][:, :, listed])
    assert_allclose(marginal.score_samples(X[:, listed]), want.log_density, 0, 1e-10)

    rest = model.condition(listed, X[0, listed])
    assert_allclose(rest.weights_, want.responsibilities[0], 0, 1e-10)
    assert_allclose(
        rest.means_, (model.means_ + want.offsets[:, 0])[:, others], 0, 1e-10 + rounding
    )
    assert_allclose(matrices_of(rest), want.conditionals[0][1][:, others][:, :, others], 0, 1e-10)
    chained = want.log_density[0] + rest.score_samples(X[:1, others])
    assert_allclose(chained, model.score_samples(X[:1]), 0, 1e-10 + 10 * d * rounding)

    means, variances = imputation(model, incomplete)
    targets = order[len(listed) :]
    got = model.regress(X[:, sorted(listed)], targets, return_variance=True)
    assert_allclose(got[0], means[:, targets], 0, 1e-10 + 2 * rounding)
    assert_allclose(got[1], variances[:, targets], 1e-9)


def test_samples_follow_the_conditional_moments():
    model = random_case(0, 1, 3, 4, "full", separation=6)[0].set_params(random_state=0)
    drawn, _ = model.condition(1, 0.3).sample(40_000)
    means, variances = model.regress([0.3], [0, 2], return_variance=True)
    assert_allclose(drawn.mean(0), means[0], atol=0.05)
    assert_allclose(drawn.var(0), variances[0], rtol=0.05)


def test_a_far_value_gives_the_widest_component_all_the_weight():
    model = GaussianMixture.from_parameters([0.5, 0.5], [[0, 1], [0, 2]], [1, 4], "spherical")
    for value in (1e3, 1e200):
        assert_array_equal(model.condition(0, value).weights_, [0, 1])
        assert_array_equal(model.regress([value], 1, return_variance=True), [[[2]], [[4]]])


def test_columns_go_by_name():
    frame = pd.DataFrame(random_case(1, 80, 3, 2, "full")[1], columns=["a", "b", "c"])
    model = GaussianMixture(2, random_state=0).fit(frame)
    assert list(model.marginal(["c", "a"]).feature_names_in_) == ["c", "a"]
    assert list(model.condition("b", 1).feature_names_in_) == ["a", "c"]
    by_number = model.regress(frame.to_numpy()[:, [0, 2]], -2)
    assert_array_equal(model.regress(frame[["c", "b", "a"]], "b"), by_number)
    assert_array_equal(model.regress(frame["a"], ["c", "b"]), model.regress(frame, [2, 1]))
    with pytest.raises(ValueError, match=r"lacks the columns \['c'\]"):
        model.regress(frame[["a", "b"]], "b")


def test_regression_can_do_without_some_given_values():
    model, X = random_case(2, 4, 3, 2, "full")
    X[:, 1:] = np.nan
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        model.regress(X[:, :2], 2)
    got = model.set_params(missing="marginalize").regress(np.float32(X[:, :2]), 2)
    assert got.dtype == np.float32
    assert_allclose(got, imputation(model, X)[0][:, 2:], atol=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.marginal([]), "at least one column"),
        (lambda model: model.marginal([0, -2]), "column 0 is listed twice"),
        (lambda model: model.marginal(2), "no column 2"),
        (lambda model: model.marginal("a"), "have no names"),
        (lambda model: model.marginal([True, False]), "an int or a name"),
        (lambda model: model.condition([0, 1], [1, 2]), "none is left"),
        (lambda model: model.condition(0, [1, 2]), r"shape \(1,\)"),
        (lambda model: model.condition(1, np.nan), "column 1 is nan"),
        (lambda model: model.regress([[1, 2]], [0, 1]), "none is left"),
        (lambda model: model.regress([[1, 2]], 0), "2 columns, but the model has 1 beside"),
        (lambda model: model.impute([[1, np.inf]]), "infinity at row 0, column 1"),
        (lambda model: model.impute([[1]]), "expecting 2 features"),
    ],
)
def test_bad_arguments_are_refused(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call(GaussianMixture.from_parameters(*PAIR))


def test_labelled_values_are_taken_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=["a", "b", "c"])
    model = GaussianMixture().fit(frame)
    row = frame.iloc[0]
    want = model.condition(["c", "a"], [row["c"], row["a"]]).means_
    for values in row, row[["a", "c"]], row.to_dict(), frame[:1], pd.Series([row["c"], row["a"]]):
        assert_array_equal(model.condition(["c", "a"], values).means_, want)
    with pytest.raises(ValueError, match=r"values lacks the columns \['c'\]"):
        model.condition(["c", "a"], row[["a", "b"]])
    with pytest.raises(ValueError, match="X is the column 'b', not 'a'"):
        model.regress(frame["b"], ["b", "c"])
