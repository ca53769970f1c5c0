"""`fit_many`: the library's calls, and the one warning that their outcomes may call for."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning

from bellmix._capi import Compute, Handle, Progress, lib
from bellmix._capi.computation import Listener
from bellmix._capi.forms import covariances_shape
from bellmix._capi.many import Outcome, Stacked
from bellmix._capi.mixture import COLLAPSED, FitOptions
from bellmix._estimators.gaussian import GaussianMixture
from bellmix._estimators.progress import show_work
from bellmix._input.arguments import EstimatorArguments, Freeze, check_arguments
from bellmix._input.arrays import address
from bellmix._input.nulls import warn_about_nulls
from bellmix._many.result import Fits
from bellmix._many.sets import Batch, SeenRows, Sets
from bellmix._model.fit import CollapseWarning
from bellmix.typing import CovarianceType

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Sets in one call. The copy of their rows, and the library's models, then stay small.
_BATCH = 1024


class _Options(EstimatorArguments, total=False):
    covariance_type: CovarianceType
    weights_init: ArrayLike | None
    means_init: ArrayLike | None
    precisions_init: ArrayLike | None
    freeze: Freeze


def fit_many(
    arrays: Iterable[ArrayLike],
    n_components: int,
    *,
    sample_weight: Iterable[ArrayLike] | None = None,
    errors: Iterable[ArrayLike] | None = None,
    error_covariances: Iterable[ArrayLike] | None = None,
    **options: Unpack[_Options],
) -> Fits:
    """Fit a mixture to each of many arrays, side by side.

    Each fit has the bits of `GaussianMixture(n_components, **options).fit(X)`, with the same seed
    for all. One that fails, as for a NaN or too few rows, is reported in the result and stops no
    other. One warning counts the fits that failed, collapsed or did not converge.

    Parameters
    ----------
    arrays : iterable of array-like
        Each of shape (n_samples, n_features), or (n_samples,) for one column. Their lengths may
        differ. A 3-D array gives a fit for each of its matrices, and a 2-D one for each of its
        rows.
    n_components : int
    sample_weight, errors, error_covariances : iterable of array-like, optional
        For each array, what `GaussianMixture.fit` takes.
    **options
        Any of `GaussianMixture`'s arguments but `labels_init` and `warm_start`.

    Examples
    --------
    >>> import bellmix
    >>> fits = bellmix.fit_many([[1.0, 2.0, 6.0], [10.0, 30.0]], 1)
    >>> fits.means.round(6).ravel().tolist()
    [3.0, 20.0]
    """
    given: dict[str, Any] = dict(options)
    for name in ("labels_init", "warm_start"):
        if given.get(name) is not None and given[name] is not False:
            raise ValueError(f"fit_many cannot take {name}, which belongs to a single fit")
    template = GaussianMixture(n_components, **given)
    check_arguments(template)
    sets = Sets(
        arrays,
        template.missing,
        sample_weight=sample_weight,
        errors=errors,
        error_covariances=error_covariances,
    )
    settings = template._options(sets.n_columns, sets.names)
    found, seen = _Results(template, sets), SeenRows(sets.n_columns)
    with show_work("fit_many", template.verbose) as show:
        for first in range(0, len(sets), _BATCH):
            batch = Batch(sets, slice(first, min(first + _BATCH, len(sets))))
            seen.add(batch)
            listener = partial(_show_share, show, batch.span, len(sets))
            with template._computation(seen, listener) as compute:
                found.fit(batch, settings, compute)
            listener(Progress(done=1))
    warn_about_nulls(seen, sets.names, stacklevel=2)
    stacked = found.stacked | {"lower_bounds": np.concatenate(found.lower_bounds)}
    had_errors = errors is not None or error_covariances is not None
    fits = Fits(copy.deepcopy(template), sets.names, stacked, found.failures, had_errors)
    _warn_about(fits, template, found.collapse)
    return fits


def _show_share(show: Listener, span: slice, n_sets: int, progress: Progress) -> None:
    """Pass on a batch's progress as that of all the sets."""
    show(Progress(done=(span.start + progress.done * (span.stop - span.start)) / n_sets))


class _Results:
    """Those of all the sets, filled in a batch at a time."""

    def __init__(self, template: GaussianMixture, sets: Sets) -> None:
        m, k, d = len(sets), template.n_components, sets.n_columns
        shapes: dict[str, tuple[int, ...]] = {
            "weights": (k,),
            "means": (k, d),
            "covariances": covariances_shape(template.covariance_type, k, d),
            "reg_covar": (d,),
            **dict.fromkeys(("log_likelihood", "bic", "aic", "total_weight"), ()),
        }
        if template.noise:
            shapes |= {"noise_weight": (), "noise_box": (2, d)}
        if template.n_factors:
            shapes["loadings"] = (k, template.n_factors, d)
        self.stacked: dict[str, NDArray[Any]] = {
            "status": np.empty(m, np.intc),
            "n_iter": np.empty(m, np.intp),
            "converged": np.empty(m, bool),
            "conditions": np.empty((m, k), np.uint8),
            **{name: np.empty((m, *shape)) for name, shape in shapes.items()},
        }
        self.lower_bounds: list[NDArray[Any]] = []  # of each batch
        self.failures: dict[int, str] = {}
        self.collapse = ""  # the first one's cause and remedy

    def fit(self, batch: Batch, settings: FitOptions, compute: Compute) -> None:
        handle = Handle()
        try:
            lib.bmx_fit_many(address(batch.structs), len(batch.structs), settings, compute, handle)
            self._read(handle, batch.span)
        finally:
            lib.bmx_fits_free(handle)

    def _read(self, handle: Handle, span: slice) -> None:
        parts = {name: array[span] for name, array in self.stacked.items()}
        lib.bmx_fits_stack(handle, Stacked(**{name: address(part) for name, part in parts.items()}))
        self.lower_bounds.append(np.empty(parts["n_iter"].sum()))
        lib.bmx_fits_stack(handle, Stacked(lower_bounds=address(self.lower_bounds[-1])))
        outcome = Outcome()
        for i in np.flatnonzero(parts["status"]).tolist():
            lib.bmx_fits_outcome(handle, i, outcome)
            self.failures[span.start + i] = outcome.message.decode(errors="replace")
        collapsed = (parts["conditions"] & COLLAPSED).any(axis=1)
        if not self.collapse and collapsed.any():
            lib.bmx_fits_outcome(handle, int(collapsed.argmax()), outcome)
            message = outcome.report.contents.collapse_message or b""
            self.collapse = message.decode(errors="replace")


def _warn_about(fits: Fits, template: GaussianMixture, collapse: str) -> None:
    """The warning is of the gravest kind that applies, and tells of them all."""
    failure = next(iter(fits.failures.values()), "")
    if "holds NaN" in failure:
        failure += '; to take NaN as a missing value, pass missing="marginalize"'
    unconverged = ~fits.converged & ~fits.failed & (template.max_iter != 0)
    kinds = [
        (FitFailedWarning, fits.failed, "failed (see .failures)", failure),
        (CollapseWarning, fits.collapsed.any(axis=1), "collapsed (see .collapsed)", collapse),
        (ConvergenceWarning, unconverged, "did not converge (see .converged)", "raise max_iter"),
    ]
    if not (met := [kind for kind in kinds if kind[1].any()]):
        return
    sentences = (
        f"{which.sum()} of {len(fits)} fits {what}, first arrays[{which.argmax()}]: {detail}."
        for _, which, what, detail in met
    )
    warnings.warn(" ".join(sentences), met[0][0], stacklevel=3)
