"""Fitting, as every estimator does it."""

from __future__ import annotations

import copy
import math
import os
from contextlib import nullcontext
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from bellmix._adapt import AdaptingMixture
from bellmix._arguments import check_arguments, draw_seed
from bellmix._arrays import IndexArray, Rows, as_doubles
from bellmix._capi import COVARIANCE_TYPES, REG_AUTO, STARTS, FitOptions, c_string
from bellmix._columns import check_same_names, check_width, column_names
from bellmix._fit import Report, run_fit, warn_about
from bellmix._fitted import PARAMETER_ATTRIBUTES
from bellmix._model import Model, Parameters, c_names
from bellmix._verbose import show_progress

if TYPE_CHECKING:
    from typing_extensions import Self


class Estimator(AdaptingMixture):
    """A mixture that bmx_fit fits. A subclass adds its own arguments to `_options`."""

    n_components: int
    tol: float
    reg_covar: float | Literal["auto"]
    max_iter: int
    n_init: int
    init_params: str
    warm_start: bool
    verbose: int
    verbose_interval: int

    _seen = (0, 0.0)  # the number of batches behind the parameters, and their total weight

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Fit the mixture to X, of shape (n_samples, n_features). `y` is ignored.

        `sample_weight` holds frequencies: a row of weight 3 counts as three rows. A fit that
        fails or is interrupted leaves the estimator as it was.

        With `checkpoint`, each iteration is saved in that file, and the same call carries on from
        there. `random_state` must then be an int.
        """
        if checkpoint is not None and not isinstance(self.random_state, Integral):
            raise ValueError(
                "a checkpoint needs an int random_state, to carry on with the same one"
            )
        self._fit(X, sample_weight, checkpoint=None if checkpoint is None else c_string(checkpoint))
        return self

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> IndexArray:
        """Do `fit`, then return `predict(X)`."""
        rows = self._fit(X, sample_weight)
        return self._labels(self._scoring_model(), rows)

    def _record(self, model: Model, report: Report) -> None:
        self._adopt(model)
        self.converged_ = report.converged
        self.n_iter_ = len(report.lower_bounds)
        self.lower_bound_ = report.lower_bound
        self.lower_bounds_ = list(report.lower_bounds)
        self._seen = report.n_batches, report.total_weight

    def _fit(
        self,
        X: ArrayLike,
        sample_weight: ArrayLike | None,
        is_final: bool = True,
        checkpoint: bytes | None = None,
    ) -> Rows:
        check_arguments(self)
        names = column_names(X)
        if self.warm_start:
            check_same_names(X, self._names(), "X")
        rows = self._rows(X, sample_weight, min_rows=2 if is_final else 1)
        options = self._options(rows.n_columns, names)
        display = show_progress(self.verbose, self.verbose_interval, self.max_iter)
        with (
            display if self.verbose else nullcontext() as listener,
            self._computation(rows, listener) as compute,
        ):
            model, report = run_fit(rows, options, compute, checkpoint)
        warn_about(report, options, names, is_final)
        self._record(model, report)
        return rows

    def _options(self, n_columns: int, names: list[str] | None) -> FitOptions:
        options = FitOptions(
            n_components=self.n_components,
            covariance=COVARIANCE_TYPES.index(self.covariance_type),
            start=STARTS.index(self.init_params),
            restarts=self.n_init,
            seed=draw_seed(self.random_state),
            max_iter=self.max_iter,
            tol=self.tol,
            previous_lower_bound=-math.inf,
            reg_covar=REG_AUTO if self.reg_covar == "auto" else self.reg_covar,
            column_names=c_names(names),
        )
        if self.warm_start and hasattr(self, "converged_"):
            options.init = self._warm_parameters(n_columns).pointer()
            options.restarts = 1
            # scikit-learn's tied Bayesian fit leaves an array of one value.
            options.previous_lower_bound = np.ravel(getattr(self, "lower_bound_", -math.inf))[0]
        return options

    def _warm_parameters(self, n_columns: int) -> Parameters:
        parameters = self._parameters(self._form())
        check_width(self, n_columns, parameters.n_columns)
        if parameters.n_components != self.n_components:
            raise ValueError(
                f"warm_start cannot go from {parameters.n_components} components "
                f"to n_components={self.n_components}"
            )
        return parameters

    @classmethod
    def _from_sklearn(cls, fitted: Any, their_class: type) -> Self:
        if not isinstance(fitted, their_class):
            raise TypeError(f"expected scikit-learn's {their_class.__name__}, not {type(fitted)}")
        check_is_fitted(fitted)
        mixture = cls(**_arguments_for(their_class, fitted))
        _copy_fit(fitted, mixture)
        return mixture

    def _to_sklearn(self, their_class: type) -> Any:
        self._scoring_model()  # raises unless the attributes make a mixture
        arguments = _arguments_for(their_class, self)
        if self.reg_covar == "auto":
            del arguments["reg_covar"]
        theirs = their_class(**arguments)
        _copy_fit(self, theirs)
        return theirs


def _arguments_for(their_class: type, estimator: Any) -> dict[str, Any]:
    return {name: copy.deepcopy(getattr(estimator, name)) for name in their_class().get_params()}


def _copy_fit(source: Any, target: Any) -> None:
    for name, value in vars(source).items():
        if name.endswith("_"):
            is_parameter = name in PARAMETER_ATTRIBUTES
            setattr(target, name, copy.deepcopy(as_doubles(value, name) if is_parameter else value))
