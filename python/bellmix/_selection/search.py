"""`select`: its arguments, and one call of bmx_select."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from ctypes import c_size_t
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import InvalidParameterError

from bellmix._capi import Handle, lib
from bellmix._capi import select as capi
from bellmix._capi.forms import COVARIANCE_TYPES, FORMS, LAYOUTS
from bellmix._capi.mixture import STARTS, Parameters
from bellmix._capi.select import CRITERIA, MAX_COUNTS
from bellmix._estimators.gaussian import GaussianMixture
from bellmix._estimators.progress import show_work
from bellmix._estimators.student import StudentMixture
from bellmix._input.arguments import (
    CovarianceTypes,
    EstimatorArguments,
    c_number,
    check_arguments,
    check_choice,
    check_choices,
    check_count,
    draw_seed,
)
from bellmix._input.arrays import Rows
from bellmix._input.columns import column_names
from bellmix._input.nulls import warn_about_nulls
from bellmix._model.fit import Report
from bellmix._model.handle import Model, c_names, form_name
from bellmix._selection.result import Candidate, Selection
from bellmix.typing import Criterion

if TYPE_CHECKING:
    from typing_extensions import Unpack

_DEFAULTS: dict[str, Any] = {"tol": 1e-8, "max_iter": 1000}
_LAYOUTS = cast(CovarianceTypes, LAYOUTS)
_FLAWS = (None, "repeated values in {}", "too few rows", "more components than rows")
_ONE_MODEL_ARGUMENTS = (
    "weights_init",
    "means_init",
    "precisions_init",
    "labels_init",
    "warm_start",
    "freeze",
)


def select(
    X: ArrayLike,
    n_components: int | Iterable[int] = range(1, 10),
    covariance_types: CovarianceTypes = _LAYOUTS,
    criterion: Criterion = "bic",
    sample_weight: ArrayLike | None = None,
    *,
    errors: ArrayLike | None = None,
    error_covariances: ArrayLike | None = None,
    **estimator_arguments: Unpack[EstimatorArguments],
) -> Selection:
    """Fit every number of components with every covariance type, and rank the fits.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    n_components : int or iterable of int, default=range(1, 10)
    covariance_types : str or iterable of str, default=("full", "diag", "tied", "spherical")
        "all" tries mclust's 14 forms. "factor", which that leaves out, needs `n_factors`.
    criterion : {"bic", "aic", "icl"}, default="bic"
        Lower is better. ICL is BIC with a penalty for components that overlap.
    sample_weight : array-like of shape (n_samples,), optional
        Frequencies: a row of weight 3 counts as three rows, in the criteria too.
    errors, error_covariances : array-like, optional
        The rows' measurement errors, as for `GaussianMixture.fit`.
    **estimator_arguments
        Those of `GaussianMixture`, such as `noise`, `missing`, `random_state` and `device`.
        The defaults differ in `tol=1e-8` and `max_iter=1000`, and the search has
        seed 0 unless `random_state` is given. `n_init` multiplies the number of fresh starts.
        With `df`, the fits are `StudentMixture`s.

    Returns
    -------
    Selection
        `.best` is the chosen `GaussianMixture`, and `.table` lists every fit. One that owes its
        likelihood to a collapsed component is marked there, and never chosen.

    Examples
    --------
    >>> import bellmix, numpy as np
    >>> X = np.random.default_rng(0).normal([0] * 50 + [9] * 50).reshape(-1, 1)
    >>> bellmix.select(X).best.n_components
    2
    """
    template = _template(estimator_arguments)
    names = column_names(X)
    options = _options(template, n_components, covariance_types, criterion)
    options.column_names = c_names(names)
    options.seed = draw_seed(estimator_arguments.get("random_state", 0))
    rows = Rows(X, sample_weight, min_rows=2, missing=template.missing)
    rows.add_errors({"errors": errors, "error_covariances": error_covariances})
    warn_about_nulls(rows, names, stacklevel=2)
    handle = Handle()
    try:
        with (
            show_work("select", template.verbose) as listener,
            template._computation(rows, listener) as compute,
        ):
            lib.bmx_select(rows.struct, options, compute, handle)
        candidates = [capi.Candidate() for _ in range(lib.bmx_selection_count(handle))]
        for rank, candidate in enumerate(candidates):
            lib.bmx_selection_candidate(handle, rank, candidate)
        seen = rows.total_weight(), rows.has_errors()
        mixtures = [_mixture(candidate, template, *seen) for candidate in candidates]
    finally:
        lib.bmx_selection_free(handle)
    if not candidates[0].converged:
        warnings.warn(
            f"The chosen fit did not converge to tol={template.tol} in "
            f"max_iter={template.max_iter} iterations. Raise one of them.",
            ConvergenceWarning,
            stacklevel=2,
        )
    selection = Selection(criterion, [_describe(c, names) for c in candidates], mixtures)
    selection.best._keep_summary(rows)
    return selection


def _template(arguments: Mapping[str, Any]) -> GaussianMixture:
    if "covariance_type" in arguments:
        raise TypeError("select takes covariance_types, not covariance_type")
    template = (StudentMixture if "df" in arguments else GaussianMixture)(**arguments)
    check_arguments(template)
    for name, value in _DEFAULTS.items():
        if getattr(template, name) == "auto":
            setattr(template, name, value)
    if template.algorithm != "auto":
        raise TypeError("select always searches: drop algorithm")
    for name in _ONE_MODEL_ARGUMENTS:
        value = getattr(template, name)
        if value is not None and (name.endswith("_init") or value):
            raise TypeError(f"select makes its own starts and fits every parameter: drop {name}")
    return template


def _options(
    template: GaussianMixture,
    n_components: int | Iterable[int],
    covariance_types: CovarianceTypes,
    criterion: Criterion,
) -> capi.SelectOptions:
    given = n_components if isinstance(n_components, Iterable) else [n_components]
    counts = [check_count(k, "each of n_components") for k in islice(given, MAX_COUNTS + 1)]
    if not 0 < len(counts) <= MAX_COUNTS:
        raise InvalidParameterError(f"n_components must hold from 1 to {MAX_COUNTS} numbers.")
    types: list[str] = (
        [covariance_types] if isinstance(covariance_types, str) else list(covariance_types)
    )
    if not types:
        raise InvalidParameterError(f"covariance_types must be some of {list(FORMS)}.")
    check_choices(types, "covariance_types", [*FORMS, "all"])
    if "all" in types:
        types = [name for name in COVARIANCE_TYPES if name != "factor" or name in types]
    return capi.SelectOptions(
        n_components=(c_size_t * len(counts))(*counts),
        n_counts=len(counts),
        covariances=sum({1 << FORMS[name] for name in types}),
        criterion=check_choice(criterion, "criterion", CRITERIA),
        start=STARTS.index(template.init_params),
        restarts=template.n_init,
        max_iter=template.max_iter,
        tol=template.tol,
        reg_covar=c_number(template, "reg_covar"),
        noise=template.noise,
        df=template._c_df(),
        n_factors=template.n_factors or 0,
    )


def _mixture(
    candidate: capi.Candidate, template: GaussianMixture, total_weight: float, had_errors: bool
) -> GaussianMixture | None:
    if not candidate.model:
        return None
    lib.bmx_model_parameters(candidate.model, view := Parameters())
    view.covariance = candidate.covariance
    model = Model.create(view)
    mixture = type(template)(**vars(template))  # which is not fitted; get_params is slow
    mixture.n_components = model.n_components
    mixture.covariance_type = model.covariance_type
    if template.n_factors and not view.loadings:
        mixture.n_factors = None
    report = Report(
        candidate.converged,
        candidate.lower_bound,
        lower_bounds=[],
        n_batches=1,
        total_weight=total_weight,
        conditions=bytes(candidate.conditions[: model.n_components]),
        had_errors=had_errors,
    )
    mixture._record(model, report)
    mixture.n_iter_ = candidate.n_iter
    return mixture


def _describe(candidate: capi.Candidate, names: list[str] | None) -> Candidate:
    flaw = _FLAWS[candidate.flaw]
    column = names[candidate.column] if names else f"column {candidate.column}"
    return Candidate(
        n_components=candidate.n_components,
        covariance_type=form_name(candidate.covariance),
        bic=candidate.bic,
        aic=candidate.aic,
        icl=candidate.icl,
        log_likelihood=candidate.log_likelihood,
        n_parameters=candidate.n_parameters,
        n_iter=candidate.n_iter,
        converged=candidate.converged,
        n_dropped=candidate.n_dropped,
        collapsed=bool(flaw and candidate.model),
        flaw=flaw and flaw.format(column),
    )
