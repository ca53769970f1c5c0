"""The result of `fit_many`."""

import copy
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmix._capi.mixture import COLLAPSED, STARVED, Representation
from bellmix._estimators.gaussian import GaussianMixture
from bellmix._input.arrays import Float64Array, IndexArray
from bellmix._model.fit import Report
from bellmix._model.handle import Model, Parameters


class Fits:
    """What `bellmix.fit_many` found for m arrays, in their order. A failed fit has NaN, 0 or False.

    Attributes
    ----------
    weights : float64 array of shape (m, k)
    means : float64 array of shape (m, k, d)
    covariances : float64 array
        m of `GaussianMixture.covariances_`: by default, of shape (m, k, d, d).
    noise_weight : float64 array of shape (m,), or None
        With `noise=True`.
    loadings : float64 array of shape (m, k, q, d), or None
        With factor covariance.
    log_likelihood, bic, aic : float64 arrays of shape (m,)
        Of each array under its fit. The log-likelihood is the total. BIC and AIC are NaN if the
        row weights cannot be counts.
    n_iter : int array of shape (m,)
    converged : bool array of shape (m,)
    collapsed, starved : bool arrays of shape (m, k)
    failed : bool array of shape (m,)
    failures : dict
        Why each failed fit did, by its index.
    """

    def __init__(
        self,
        template: GaussianMixture,
        names: list[str] | None,
        stacked: dict[str, NDArray[Any]],
        failures: dict[int, str],
        had_errors: bool,
    ) -> None:
        """`stacked` holds members of bmx_stacked."""
        self._template, self._names, self._stacked = template, names, stacked
        self._had_errors = had_errors
        self.weights: Float64Array = stacked["weights"]
        self.means: Float64Array = stacked["means"]
        self.covariances: Float64Array = stacked["covariances"]
        self.noise_weight: Float64Array | None = stacked.get("noise_weight")
        self.loadings: Float64Array | None = stacked.get("loadings")
        self.log_likelihood: Float64Array = stacked["log_likelihood"]
        self.bic: Float64Array = stacked["bic"]
        self.aic: Float64Array = stacked["aic"]
        self.n_iter: IndexArray = stacked["n_iter"]
        self.converged: NDArray[np.bool_] = stacked["converged"]
        self.collapsed: NDArray[np.bool_] = stacked["conditions"] & COLLAPSED > 0
        self.starved: NDArray[np.bool_] = stacked["conditions"] & STARVED > 0
        self.failed: NDArray[np.bool_] = stacked["status"] != 0
        self.failures = failures
        self._ends = np.cumsum(self.n_iter)  # of each fit's lower bounds

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        m, k, d = self.means.shape
        return (
            f"<Fits: {m} of n_components={k}, n_features={d}; {self.converged.sum()} converged, "
            f"{self.collapsed.any(axis=1).sum()} collapsed, {len(self.failures)} failed>"
        )

    def model(self, index: int) -> GaussianMixture:
        """Return a new estimator that holds one array's fit. Raises ValueError if that failed."""
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no fit {index} among {len(self)}")
        i = operator.index(index) % len(self)
        if i in self.failures:
            raise ValueError(f"the fit of arrays[{i}] failed: {self.failures[i]}")
        stacked = self._stacked
        arrays = ["weights", "means", "covariances", "noise_box", "loadings"]
        arrays += [] if math.isnan(stacked["reg_covar"][i, 0]) else ["reg_covar"]
        parameters = Parameters(
            self._template.covariance_type,
            self.means.shape[1:],
            Representation.COVARIANCES,
            names=self._names,
            noise_weight=0 if self.noise_weight is None else self.noise_weight[i],
            **{name: stacked[name][i] for name in arrays if name in stacked},
        )
        bounds = stacked["lower_bounds"][self._ends[i] - self.n_iter[i] : self._ends[i]].tolist()
        report = Report(
            bool(self.converged[i]),
            bounds[-1] if bounds else -math.inf,
            bounds,
            n_batches=1,
            total_weight=float(stacked["total_weight"][i]),
            conditions=stacked["conditions"][i].tobytes(),
            had_errors=self._had_errors,
        )
        mixture = copy.deepcopy(self._template)
        mixture._record(Model.create(parameters), report)
        return mixture
