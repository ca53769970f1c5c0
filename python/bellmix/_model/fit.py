"""A whole fit or one step of online EM, and the warnings that a report calls for."""

import math
import warnings
from collections.abc import Mapping
from ctypes import POINTER
from typing import Any, NamedTuple

from sklearn.exceptions import ConvergenceWarning

from bellmix._capi import Compute, Handle, lib
from bellmix._capi.mixture import FitOptions, FitReport, Online
from bellmix._input.arrays import Rows
from bellmix._model.handle import Model
from bellmix._model.posterior import read_posterior

# A column is drowned when reg_covar is over this fraction of its variance. A component's own
# variance is usually much less than the column's.
_DROWNING_FRACTION = 0.1


class Report(NamedTuple):
    """A copy of a bmx_fit_report, and how many batches are behind the model, if that is known."""

    converged: bool
    lower_bound: float
    lower_bounds: list[float]
    column_variances: list[float]
    n_batches: int = 0
    total_weight: float = 0.0
    posterior: Mapping[str, Any] = {}  # the attributes of a Bayesian fit


def run_fit(
    rows: Rows, options: FitOptions, compute: Compute, checkpoint: bytes | None
) -> tuple[Model, Report]:
    handle, pointer = Handle(), POINTER(FitReport)()
    lib.bmx_fit_with_checkpoint(rows.struct, options, compute, checkpoint, handle, pointer)
    try:
        model, report = Model(handle), pointer.contents
        variances = report.column_variances
        return model, Report(
            report.converged,
            report.lower_bound,
            report.lower_bounds[: report.n_iter],
            variances[: rows.n_columns] if variances else [],
            1,
            report.total_weight,
            read_posterior(report, model),
        )
    finally:
        lib.bmx_fit_report_free(pointer)


def run_step(
    model: Model,
    rows: Rows,
    options: FitOptions,
    compute: Compute,
    learning_decay: float,
    seen: tuple[int, float],
) -> tuple[Model, Report]:
    """`seen` is the number of batches so far, and their total weight."""
    online = Online(learning_decay=learning_decay, n_steps=seen[0], total_weight=seen[1])
    online.lower_bound = -math.inf  # stays so for a batch of no weight
    model = Model.made_by(lib.bmx_partial_fit, model.handle, rows.struct, options, compute, online)
    score = online.lower_bound
    return model, Report(False, score, [score], [], online.n_steps, online.total_weight)


def warn_about(
    report: Report, options: FitOptions, names: list[str] | None, is_final: bool = True
) -> None:
    """Warn at the line that called the estimator's method."""
    if is_final and options.max_iter > 0 and not report.converged:
        warnings.warn(
            f"The best start did not converge to tol={options.tol:g} in max_iter={options.max_iter}"
            " iterations. Raise one of them, or try other starts.",
            ConvergenceWarning,
            stacklevel=4,
        )
    least = options.reg_covar / _DROWNING_FRACTION
    drowned = [(v, column) for column, v in enumerate(report.column_variances) if 0 < v < least]
    if drowned:
        variance, column = min(drowned)
        others = f" (and {len(drowned) - 1} more)" if len(drowned) > 1 else ""
        warnings.warn(
            f"reg_covar={options.reg_covar:g} drowns column {names[column] if names else column!r},"
            f" whose variance is {variance:.3g}{others}. Pass reg_covar='auto', or rescale X.",
            UserWarning,
            stacklevel=4,
        )
