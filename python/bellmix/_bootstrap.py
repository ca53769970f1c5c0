"""How sure a fit is: `bootstrap` and `likelihood_ratio_test`."""

from __future__ import annotations

import warnings
from ctypes import POINTER
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import sklearn.mixture
from numpy.typing import ArrayLike

from bellmix._capi import bootstrap as capi
from bellmix._capi import lib
from bellmix._capi.forms import FORMS
from bellmix._estimators.gaussian import GaussianMixture
from bellmix._estimators.progress import show_work
from bellmix._input.arguments import (
    CommonArguments,
    RandomState,
    c_number,
    check_amount,
    check_arguments,
    check_count,
    draw_seed,
)
from bellmix._input.arrays import Float64Array, Rows, copy_from
from bellmix._input.columns import column_names
from bellmix._input.nulls import warn_about_nulls
from bellmix._model.fit import CollapseWarning
from bellmix.typing import CovarianceType

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FEW_DROPPED = 0.05


class ParameterArrays(NamedTuple):
    """A number for each of a mixture's parameters, in the shapes of its attributes."""

    weights: Float64Array
    means: Float64Array
    covariances: Float64Array


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """What `bellmix.bootstrap` found.

    Attributes
    ----------
    standard_errors, lower, upper : ParameterArrays
        Each has `weights`, `means` and `covariances`. The last two bound percentile intervals.
    replicates : ParameterArrays
        The same, with a first axis for the replicates that were kept.
    n_dropped : int
        The others, in which a component collapsed.
    """

    standard_errors: ParameterArrays
    lower: ParameterArrays
    upper: ParameterArrays
    replicates: ParameterArrays = field(repr=False)
    n_dropped: int


@dataclass(frozen=True)
class RatioTest:
    """What `bellmix.likelihood_ratio_test` found.

    Attributes
    ----------
    n_components : int
        The fewest that were not rejected.
    statistics, p_values, n_dropped : list
        Entry i is for i + 1 components against i + 2: twice the rise in the log-likelihood, its
        p-value, and the replicates in which a component collapsed.
    collapsed : bool
        Whether the tests ended because one component more has no sound fit.
    """

    n_components: int
    statistics: list[float]
    p_values: list[float]
    n_dropped: list[int]
    collapsed: bool


def bootstrap(
    model: GaussianMixture,
    X: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    labels: ArrayLike | None = None,
    n_replicates: int = 999,
    confidence: float = 0.95,
    random_state: RandomState = 0,
) -> Bootstrap:
    """Fit the model again to samples of X, the rows that it was fitted to, with replacement.

    Each replicate's components are matched to the model's. `sample_weight`, which holds counts of
    rows, and `labels` are those of the fit, if it had any. A fit with measurement errors is
    refused. The model's `reg_covar`, `missing`, `device`, `n_threads` and `verbose` apply.

    Examples
    --------
    >>> import bellmix, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(100, 1))
    >>> result = bellmix.bootstrap(bellmix.GaussianMixture().fit(X), X)
    >>> result.standard_errors.means.round(1).tolist()
    [[0.1]]
    """
    _check_repeatable(model, labels)
    options = capi.BootstrapOptions(
        n_replicates=check_count(n_replicates, "n_replicates"),
        confidence=check_amount(confidence, "confidence"),
        seed=_seed(GaussianMixture(random_state=random_state)),
        reg_covar=c_number(model, "reg_covar"),
    )
    fitted, rows = model._prepare(X, sample_weight)
    rows.refuse_chunks("a bootstrap")
    n_batches, fitted_weight = model._seen
    if sample_weight is None and n_batches == 1 and fitted_weight != rows.n_rows:
        raise ValueError(
            f"the model was fitted to rows that count for {fitted_weight:.10g}, but X has "
            f"{rows.n_rows}: give bootstrap the same rows, and the same sample_weight"
        )
    if labels is not None:
        options.labels = rows.labels(labels, "labels")
    pointer = POINTER(capi.BootstrapResult)()
    try:
        with (
            show_work("bootstrap", model.verbose) as listener,
            model._computation(rows, listener) as compute,
        ):
            lib.bmx_bootstrap(fitted.handle, rows.struct, options, compute, pointer)
        result = pointer.contents
        if result.n_dropped > _FEW_DROPPED * options.n_replicates:
            warnings.warn(
                f"A component collapsed in {result.n_dropped} of {options.n_replicates} "
                "replicates, so the rest understate the errors. Fit fewer components, or a simpler "
                "covariance type.",
                CollapseWarning,
                stacklevel=2,
            )
        shapes = [array.shape for array in (fitted.weights(), fitted.means(), fitted.covariances())]

        def read(address: int, *leading: int) -> ParameterArrays:
            values = copy_from(address, (*leading, result.n_values))
            parts = np.split(values, np.cumsum([np.prod(shape) for shape in shapes[:2]]), axis=-1)
            return ParameterArrays(
                *(part.reshape(*leading, *shape) for part, shape in zip(parts, shapes, strict=True))
            )

        return Bootstrap(
            read(result.standard_errors),
            read(result.lower),
            read(result.upper),
            read(result.replicates, result.n_kept),
            result.n_dropped,
        )
    finally:
        lib.bmx_bootstrap_free(pointer)


def likelihood_ratio_test(
    X: ArrayLike,
    covariance_type: CovarianceType = "full",
    *,
    max_components: int = 9,
    n_replicates: int = 199,
    alpha: float = 0.05,
    **estimator_arguments: Unpack[CommonArguments],
) -> RatioTest:
    """Test k components against k + 1, from k = 1 until a p-value is above `alpha`.

    Each test fits both to `n_replicates` samples drawn from the fit of k. The other arguments are
    `GaussianMixture`'s `reg_covar`, `missing`, `random_state`, `device`, `n_threads` and `verbose`.
    The seed is 0 unless one is given.

    Examples
    --------
    >>> import bellmix, numpy as np
    >>> X = np.random.default_rng(0).normal([0] * 50 + [9] * 50).reshape(-1, 1)
    >>> bellmix.likelihood_ratio_test(X, "tied", n_replicates=39).n_components
    2
    """
    if others := sorted(estimator_arguments.keys() - CommonArguments.__optional_keys__):
        raise TypeError(f"likelihood_ratio_test takes no {others[0]}")
    arguments: dict[str, Any] = {"random_state": 0, **estimator_arguments}
    template = GaussianMixture(covariance_type=covariance_type, **arguments)
    check_arguments(template)
    options = capi.RatioTestOptions(
        covariance=FORMS[covariance_type],
        max_components=check_count(max_components, "max_components"),
        n_replicates=check_count(n_replicates, "n_replicates"),
        alpha=check_amount(alpha, "alpha"),
        seed=_seed(template),
        reg_covar=c_number(template, "reg_covar"),
    )
    rows = Rows(X, min_rows=2, missing=template.missing)
    warn_about_nulls(rows, column_names(X), stacklevel=2)
    pointer = POINTER(capi.RatioTestResult)()
    try:
        with (
            show_work("test", template.verbose) as listener,
            template._computation(rows, listener) as compute,
        ):
            lib.bmx_likelihood_ratio_test(rows.struct, options, compute, pointer)
        result, n = pointer.contents, pointer.contents.n_tests
        columns = result.statistics[:n], result.p_values[:n], result.n_dropped[:n]
        return RatioTest(result.n_components, *columns, result.collapsed)
    finally:
        lib.bmx_ratio_test_free(pointer)


def _check_repeatable(model: GaussianMixture, labels: ArrayLike | None) -> None:
    """Raise unless the replicates can be fitted as the model was."""
    if sklearn.mixture.GaussianMixture in type(model).__mro__:  # ours may pass isinstance
        raise TypeError("the model is scikit-learn's: convert it by GaussianMixture.from_sklearn")
    if not isinstance(model, GaussianMixture):
        raise TypeError(f"bootstrap takes a bellmix.GaussianMixture, not a {type(model).__name__}")
    check_arguments(model)
    if len(model.freeze):
        raise ValueError("a bootstrap cannot keep parameters frozen: drop freeze")
    if model._had_labels and labels is None:
        raise ValueError("the model was fitted with labels, so give bootstrap the same")
    if model._had_errors:
        raise ValueError("the model was fitted with measurement errors, but a bootstrap takes none")


def _seed(estimator: GaussianMixture) -> int:
    check_arguments(estimator, "random_state")
    return draw_seed(estimator.random_state)
