"""Copies to and from scikit-learn's own estimators, and what of theirs cannot be overridden."""

import copy
from typing import Any, TypeVar

import sklearn.mixture
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bellmix._capi.forms import layout_of
from bellmix._capi.mixture import AUTO
from bellmix._estimators.attributes import PARAMETER_ATTRIBUTES
from bellmix._input.arrays import as_doubles

_Estimator = TypeVar("_Estimator")


# The private methods that scikit-learn's mixtures call as they work.
_STEPS = {
    name
    for cls in (sklearn.mixture.GaussianMixture, sklearn.mixture.BayesianGaussianMixture)
    for name in set(dir(cls)) - set(dir(BaseEstimator))
    if name.startswith("_") and not name.startswith("__") and callable(getattr(cls, name))
}


def overridden_step(mixture: object) -> str | None:
    """One of those that a subclass, a mixin or an assignment supplies, if there is any."""
    for name in _STEPS:
        step = getattr(mixture, name, None)
        if step and not str(getattr(step, "__module__", "")).startswith("sklearn.mixture"):
            return name
    return None


def refuse_overrides(mixture: object) -> None:
    """Raise if the mixture has a step of its own, which would never be called."""
    if name := overridden_step(mixture):
        raise TypeError(
            f"{type(mixture).__name__} overrides {name}, a private step of scikit-learn's that "
            "bellmix never calls. Derive from scikit-learn's class instead, or see whether "
            "freeze, sample_weight or warm_start does the job."
        )


def from_sklearn(fitted: Any, their_class: type, our_class: type[_Estimator]) -> _Estimator:
    if their_class not in type(fitted).__mro__:  # under patch_sklearn, ours pass isinstance too
        raise TypeError(f"expected scikit-learn's {their_class.__name__}, not {type(fitted)}")
    check_is_fitted(fitted)
    return _copy_fit(fitted, our_class(**_arguments_for(their_class, fitted)))


def to_sklearn(mixture: Any, their_class: type) -> Any:
    if extras := mixture._scoring_model().family():
        raise ValueError(f"scikit-learn has no mixture with {next(iter(extras))}")
    arguments = _arguments_for(their_class, mixture)
    arguments["covariance_type"] = layout_of(mixture.covariance_type)
    for name in AUTO:
        if isinstance(arguments[name], str):
            del arguments[name]
    return _copy_fit(mixture, their_class(**arguments))


def _arguments_for(their_class: type, estimator: Any) -> dict[str, Any]:
    return {name: copy.deepcopy(getattr(estimator, name)) for name in their_class().get_params()}


def _copy_fit(source: Any, target: _Estimator) -> _Estimator:
    for name, value in vars(source).items():
        if name.endswith("_"):
            is_parameter = name in PARAMETER_ATTRIBUTES
            setattr(target, name, copy.deepcopy(as_doubles(value, name) if is_parameter else value))
    return target
