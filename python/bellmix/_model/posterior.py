"""A Bayesian fit's prior and posterior, to and from scikit-learn's attributes."""

from typing import Any

import numpy as np

from bellmix._capi import lib
from bellmix._capi.forms import component_shape, is_shared
from bellmix._capi.mixture import WEIGHT_PRIORS, FitReport, Posterior
from bellmix._input.arrays import address, as_doubles, copy_from
from bellmix._model.handle import Model


def read_posterior(report: FitReport, model: Model) -> dict[str, Any]:
    """Copies of a report's prior and posterior, if it has them, by attribute."""
    if not report.posterior:
        return {}
    prior, posterior = report.prior.contents, report.posterior.contents
    k, d = (model.n_components,), model.n_columns
    concentrations = copy_from(posterior.concentrations, k)
    freedom = copy_from(posterior.degrees_of_freedom, k)
    covariance = copy_from(prior.covariance, component_shape(model.covariance_type, d))
    return {
        "weight_concentration_prior_": prior.weight_concentration,
        "mean_precision_prior_": prior.mean_precision,
        "mean_prior_": copy_from(prior.mean, (d,)),
        "degrees_of_freedom_prior_": prior.degrees_of_freedom,
        "covariance_prior_": covariance[()],
        "weight_concentration_": (
            (concentrations, copy_from(posterior.remainders, k))
            if posterior.remainders
            else concentrations
        ),
        "mean_precision_": copy_from(posterior.mean_precisions, k),
        "degrees_of_freedom_": freedom[0] if is_shared(model.covariance_type) else freedom,
    }


def variational_model(estimator: Any, model: Model) -> Model:
    """The model that scores rows, from an ordinary one and the estimator's posterior."""
    k = model.n_components
    weight_prior = WEIGHT_PRIORS.index(estimator.weight_concentration_prior_type)
    sticks = weight_prior == 0
    concentrations = as_doubles(
        estimator.weight_concentration_, "weight_concentration_", (2, k) if sticks else (k,)
    )
    precisions = as_doubles(estimator.mean_precision_, "mean_precision_", (k,))
    freedom = estimator.degrees_of_freedom_
    freedom = np.full(k, freedom) if np.ndim(freedom) == 0 else freedom
    freedom = as_doubles(freedom, "degrees_of_freedom_", (k,))
    posterior = Posterior(
        weight_prior=weight_prior,
        concentrations=address(concentrations),
        remainders=address(concentrations[1]) if sticks else None,
        mean_precisions=address(precisions),
        degrees_of_freedom=address(freedom),
    )
    return Model.made_by(lib.bmx_variational_model, model.handle, posterior)
