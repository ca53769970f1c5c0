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


class CollapseWarning(UserWarning):
    """A fitted component rests on repeated values or too few rows, so its likelihood misleads."""


class Report(NamedTuple):
    """A copy of a bmx_fit_report, and what is known of the rows behind the model."""

    converged: bool
    lower_bound: float
    lower_bounds: list[float]
    n_batches: int = 0
    total_weight: float = 0.0
    posterior: Mapping[str, Any] = {}  # the attributes of a Bayesian fit
    conditions: bytes = b""  # one for each component, if they are known
    collapse: str = ""  # its cause and remedy
    had_labels: bool = False
    had_errors: bool = False


def run_fit(
    rows: Rows, options: FitOptions, compute: Compute, checkpoint: bytes | None
) -> tuple[Model, Report]:
    handle, pointer = Handle(), POINTER(FitReport)()
    lib.bmx_fit_with_checkpoint(rows.struct, options, compute, checkpoint, handle, pointer)
    try:
        model, report = Model(handle), pointer.contents
        return model, Report(
            report.converged,
            report.lower_bound,
            report.lower_bounds[: report.n_iter],
            1,
            report.total_weight,
            read_posterior(report, model),
            bytes(report.conditions[: model.n_components]),
            (report.collapse_message or b"").decode(errors="replace"),
            had_labels=bool(options.labels),
            had_errors=rows.has_errors(),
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
    return model, Report(
        False, score, [score], online.n_steps, online.total_weight, had_errors=rows.has_errors()
    )


def warn_about(report: Report, tol: float | str, max_iter: int | str, is_final: bool) -> None:
    """Warn at the line that called the estimator's method."""
    if is_final and max_iter != 0 and not report.converged:
        goal = "" if tol == "auto" else f" to tol={tol!r}"
        limit = "the usual number of" if max_iter == "auto" else f"max_iter={max_iter!r}"
        warnings.warn(
            f"The best start did not converge{goal} in {limit} iterations."
            " Raise max_iter, or try other starts.",
            ConvergenceWarning,
            stacklevel=4,
        )
    if is_final and report.collapse:
        message = f"{report.collapse[0].upper()}{report.collapse[1:]}."
        warnings.warn(message, CollapseWarning, stacklevel=4)
