"""Copies to and from scikit-learn's own estimators."""

import copy
from typing import Any, TypeVar

from sklearn.utils.validation import check_is_fitted

from bellmix._estimators.attributes import PARAMETER_ATTRIBUTES
from bellmix._input.arrays import as_doubles

_Estimator = TypeVar("_Estimator")


def from_sklearn(fitted: Any, their_class: type, our_class: type[_Estimator]) -> _Estimator:
    if not isinstance(fitted, their_class):
        raise TypeError(f"expected scikit-learn's {their_class.__name__}, not {type(fitted)}")
    check_is_fitted(fitted)
    return _copy_fit(fitted, our_class(**_arguments_for(their_class, fitted)))


def to_sklearn(mixture: Any, their_class: type) -> Any:
    mixture._scoring_model()  # raises unless the attributes make a mixture
    arguments = _arguments_for(their_class, mixture)
    if mixture.reg_covar == "auto":
        del arguments["reg_covar"]
    return _copy_fit(mixture, their_class(**arguments))


def _arguments_for(their_class: type, estimator: Any) -> dict[str, Any]:
    return {name: copy.deepcopy(getattr(estimator, name)) for name in their_class().get_params()}


def _copy_fit(source: Any, target: _Estimator) -> _Estimator:
    for name, value in vars(source).items():
        if name.endswith("_"):
            is_parameter = name in PARAMETER_ATTRIBUTES
            setattr(target, name, copy.deepcopy(as_doubles(value, name) if is_parameter else value))
    return target
