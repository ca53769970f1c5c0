"""Keeps an estimator's fitted attributes and the library's model in step.

The attributes are the truth: users assign them and edit them in place. The model is a cache, good
for as long as they hold the same bytes.
"""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from bellmix._capi.forms import covariances_shape
from bellmix._capi.mixture import Representation
from bellmix._input.arguments import check_arguments
from bellmix._input.arrays import Float64Array, as_doubles
from bellmix._model.handle import Model, Parameters

# Scoring reads the first of these that the estimator has.
_COVARIANCE_ATTRIBUTES = {
    Representation.PRECISION_FACTORS: "precisions_cholesky_",
    Representation.COVARIANCES: "covariances_",
    Representation.PRECISIONS: "precisions_",
}
PARAMETER_ATTRIBUTES = ("weights_", "means_", *_COVARIANCE_ATTRIBUTES.values())
_FOR_SCORING = Representation.PRECISION_FACTORS


class _Snapshot:
    """The bytes of an estimator's parameters, with all else that its model depends on."""

    def __init__(self, heading: object, arrays: list[Float64Array]) -> None:
        self._heading = heading
        self._copies = [array.tobytes() for array in arrays]

    def matches(self, heading: object, arrays: list[Float64Array]) -> bool:
        # Unlike ==, startswith compares with an array's memory in place.
        return heading == self._heading and all(
            copy.startswith(array.data) for copy, array in zip(self._copies, arrays, strict=True)
        )


def has_parameters(estimator: Any) -> bool:
    weights, means, *covariances = (hasattr(estimator, name) for name in PARAMETER_ATTRIBUTES)
    return weights and means and any(covariances)


def fitted_names(estimator: Any) -> list[str] | None:
    names = getattr(estimator, "feature_names_in_", None)
    return None if names is None else list(names)


def set_parameters(estimator: Any, model: Model) -> None:
    """Set every parameter from a model."""
    vars(estimator).update(
        {name: model.covariances(given_as) for given_as, name in _COVARIANCE_ATTRIBUTES.items()},
        weights_=model.weights(),
        means_=model.means(),
        n_features_in_=model.n_columns,
        _added_variances=model.reg_covar(),
    )
    if (names := model.column_names()) is None:
        vars(estimator).pop("feature_names_in_", None)
    else:
        estimator.feature_names_in_ = np.array(names, dtype=object)
    estimator._cache = _Snapshot(*_state(estimator, *_read(estimator, _FOR_SCORING))), model


def current_model(estimator: Any, preferred: Representation = _FOR_SCORING) -> Model:
    """The model that the attributes describe now."""
    state = _state(estimator, *_read(estimator, preferred))
    cache: tuple[_Snapshot, Model] | None = estimator._cache
    if cache is None or not cache[0].matches(*state):
        parameters = current_parameters(estimator, fitted_names(estimator), preferred)
        cache = _Snapshot(*state), Model.create(parameters)
        if preferred is _FOR_SCORING:
            estimator._cache = cache
    return cache[1]


def current_parameters(
    estimator: Any, names: list[str] | None = None, preferred: Representation = _FOR_SCORING
) -> Parameters:
    given_as, arrays = _read(estimator, preferred)
    check_arguments(estimator, "covariance_type")
    added = estimator._added_variances
    return whole_parameters(estimator.covariance_type, given_as, arrays, names, added, True)


def _read(
    estimator: Any, preferred: Representation
) -> tuple[Representation, dict[str, Float64Array]]:
    """Weights, means and covariances: as preferred, unless only another kind was assigned."""
    if not has_parameters(estimator):
        raise NotFittedError(
            f"This {type(estimator).__name__} instance is not fitted yet: call fit, or assign "
            "weights_, means_ and precisions_cholesky_."
        )
    kinds = (preferred, *_COVARIANCE_ATTRIBUTES)
    given_as = next(kind for kind in kinds if hasattr(estimator, _COVARIANCE_ATTRIBUTES[kind]))
    names = (*PARAMETER_ATTRIBUTES[:2], _COVARIANCE_ATTRIBUTES[given_as])
    return given_as, {name: as_doubles(getattr(estimator, name), name) for name in names}


def _state(
    estimator: Any, given_as: Representation, arrays: dict[str, Float64Array]
) -> tuple[object, list[Float64Array]]:
    shapes = [array.shape for array in arrays.values()]
    return (estimator.covariance_type, given_as, fitted_names(estimator), shapes), [
        *arrays.values()
    ]


def whole_parameters(
    covariance_type: str,
    given_as: Representation,
    arrays: dict[str, Any],
    names: list[str] | None = None,
    reg_covar: Float64Array | None = None,
    unnormalized: bool = False,
) -> Parameters:
    """Check the shapes of weights, means and covariances, in that order under the user's names."""
    weights_name, means_name, covariances_name = arrays
    means = as_doubles(arrays[means_name], means_name)
    if means.ndim != 2:
        raise ValueError(
            f"{means_name} must have the shape (n_components, n_features), not {means.shape}"
        )
    k, d = means.shape
    shape = covariances_shape(covariance_type, k, d)
    if names is not None and len(names) != d:
        raise ValueError(f"feature_names_in_ has {len(names)} names for {d} columns of means")
    return Parameters(
        covariance_type,
        (k, d),
        given_as,
        names=names,
        unnormalized=unnormalized,
        weights=as_doubles(arrays[weights_name], weights_name, (k,)),
        means=means,
        covariances=as_doubles(arrays[covariances_name], covariances_name, shape),
        reg_covar=reg_covar if reg_covar is not None and len(reg_covar) == d else None,
    )
