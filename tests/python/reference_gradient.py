"""The gradient of a row's log density in NumPy float64, and models of every kind to try it on."""

import numpy as np

from bellmix import BayesianGaussianMixture, GaussianMixture, StudentMixture
from bellmix._capi.forms import COVARIANCE_TYPES, LAYOUTS, layout_of
from reference import BOUNDS, assert_within, by_component, random_case
from reference_families import Expectation, factor_case, with_noise

KINDS = (
    *COVARIANCE_TYPES,
    *(f"{family} {layout}" for family in ("student", "bayesian") for layout in LAYOUTS),
    *("noisy full", "noisy diag", "noisy factor", "noisy student full"),
)


def case(kind, seed=0, n=150, d=5, k=3, separation=3.0):
    """A model, and rows near it."""
    *families, form = kind.split()
    if form == "factor":
        model, X = factor_case(seed, n, d, k, min(d - 1, 1 + seed % 9), separation / d)
    else:
        model, X = random_case(seed, n, d, k, layout_of(form), separation)
    fit = {"n_components": k, "covariance_type": form, "random_state": 0, "max_iter": 5}
    if "bayesian" in families:
        model = BayesianGaussianMixture(**fit).fit(X)
    elif "student" in families:
        parameters = model.weights_, model.means_, model.covariances_
        model = StudentMixture.from_parameters(*parameters, form, np.geomspace(3, 50, k))
        X[::5] *= 10
    elif form != model.covariance_type:
        model = GaussianMixture(**fit).fit(X)
    if "noisy" in families:
        with_noise(model, X)
    return model, X


def whole_covariances(model):
    """(k, d, d), for any form."""
    k, d = model.means_.shape
    own = model.covariances_
    own = by_component(model, own) if model.covariance_type == "tied" else own
    own = own if own.ndim == 3 else own.reshape(k, -1, 1) * np.eye(d)
    loadings = getattr(model, "loadings_", own[:, :0])
    return own + loadings.transpose(0, 2, 1) @ loadings


def responsibilities(model, X):
    """A Bayesian model's are scikit-learn's."""
    if isinstance(model, BayesianGaussianMixture):
        return model.to_sklearn().predict_proba(X)
    if hasattr(model, "df_") or hasattr(model, "loadings_") or model.noise_weight_:
        return Expectation(model, X).responsibilities[:, :-1]
    full = GaussianMixture.from_parameters(model.weights_, model.means_, whole_covariances(model))
    return Expectation(full, X).responsibilities[:, :-1]


def check_gradient(model, X, got):
    """Hold it to the bound of docs/pytorch.md."""
    bound, X = BOUNDS[X.dtype.name].responsibility, X.astype(np.float64)
    precisions = np.linalg.inv(whole_covariances(model))
    towards = model.means_[:, None] - X
    slopes = towards @ precisions
    squared = (slopes * towards).sum(2)
    multiples = responsibilities(model, X).T
    if hasattr(model, "df_"):
        multiples = multiples * (model.df_[:, None] + X.shape[1]) / (model.df_[:, None] + squared)
    steepness = np.sqrt(np.diagonal(precisions, 0, 1, 2))
    sizes = (multiples * (1 + np.sqrt(squared))).T @ steepness + steepness.min(0)
    assert_within(got, (multiples[:, :, None] * slopes).sum(0), bound * sizes, "gradient")
