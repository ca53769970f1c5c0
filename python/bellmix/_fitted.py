"""Keeps an estimator's fitted attributes and the library's model in step.

The attributes are the truth: users assign them and edit them in place. The model is a cache, good
for as long as they hold the same bytes.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from bellmix._arguments import check_arguments
from bellmix._arrays import Float64Array, as_doubles
from bellmix._capi import Spread
from bellmix._model import Model, Parameters, spread_shape

_SPREAD_ATTRIBUTES = {
    Spread.PRECISION_FACTORS: "precisions_cholesky_",
    Spread.COVARIANCES: "covariances_",
    Spread.PRECISIONS: "precisions_",
}
PARAMETER_ATTRIBUTES = ("weights_", "means_", *_SPREAD_ATTRIBUTES.values())


class _Snapshot:
    """Copies of some arrays, under a heading that includes their shapes."""

    def __init__(self, heading: object, arrays: list[Float64Array]) -> None:
        self._heading = heading
        self._copies = [array.tobytes() for array in arrays]

    def matches(self, heading: object, arrays: list[Float64Array]) -> bool:
        # Unlike ==, startswith compares with an array's memory in place.
        return heading == self._heading and all(
            copy.startswith(array.data) for copy, array in zip(self._copies, arrays, strict=True)
        )


class FittedParameters(BaseEstimator):  # type: ignore[misc]
    """The parameters of a mixture, under scikit-learn's names."""

    covariance_type: str
    weights_: Float64Array
    means_: Float64Array
    covariances_: Float64Array
    precisions_: Float64Array
    precisions_cholesky_: Float64Array
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    _added_variances: Float64Array | None = None
    _cache: tuple[_Snapshot, Model] | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return (
            hasattr(self, "weights_")
            and hasattr(self, "means_")
            and any(hasattr(self, name) for name in _SPREAD_ATTRIBUTES.values())
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_cache"}

    def _adopt(self, model: Model) -> None:
        """Set every parameter from a model."""
        names = model.column_names()
        self.__dict__.update(
            {name: model.spread(form) for form, name in _SPREAD_ATTRIBUTES.items()},
            weights_=model.weights(),
            means_=model.means(),
            n_features_in_=model.n_columns,
            _added_variances=model.reg_covar(),
        )
        if names is None:
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(names, dtype=object)
        self._cache = _Snapshot(*self._state(Spread.PRECISION_FACTORS)), model

    def _model(self, preferred: Spread = Spread.PRECISION_FACTORS) -> Model:
        """The model that the attributes describe now."""
        form = self._form(preferred)
        state = self._state(form)
        cache = self._cache
        if cache is None or not cache[0].matches(*state):
            cache = _Snapshot(*state), Model.create(self._parameters(form, self._names()))
            if preferred is Spread.PRECISION_FACTORS:
                self._cache = cache
        return cache[1]

    def _form(self, preferred: Spread = Spread.PRECISION_FACTORS) -> Spread:
        """Which attribute gives the spread: the preferred one, unless only others were assigned."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet: call fit, or assign "
                "weights_, means_ and precisions_cholesky_."
            )
        if hasattr(self, _SPREAD_ATTRIBUTES[preferred]):
            return preferred
        return next(form for form, name in _SPREAD_ATTRIBUTES.items() if hasattr(self, name))

    def _names(self) -> list[str] | None:
        names = getattr(self, "feature_names_in_", None)
        return None if names is None else list(names)

    def _state(self, form: Spread) -> tuple[object, list[Float64Array]]:
        attributes = ("weights_", "means_", _SPREAD_ATTRIBUTES[form])
        arrays = [as_doubles(getattr(self, name), name) for name in attributes]
        return (self.covariance_type, form, self._names(), [a.shape for a in arrays]), arrays

    def _parameters(self, form: Spread, names: list[str] | None = None) -> Parameters:
        check_arguments(self, "covariance_type")
        attributes = ("weights_", "means_", _SPREAD_ATTRIBUTES[form])
        arrays = {name: getattr(self, name) for name in attributes}
        return whole_parameters(
            self.covariance_type, form, arrays, names, self._added_variances, unnormalized=True
        )


def whole_parameters(
    covariance_type: str,
    form: Spread,
    arrays: dict[str, Any],
    names: list[str] | None = None,
    reg_covar: Float64Array | None = None,
    unnormalized: bool = False,
) -> Parameters:
    """Check the shapes of weights, means and spread, given in that order under the user's names."""
    weights_name, means_name, spread_name = arrays
    means = as_doubles(arrays[means_name], means_name)
    if means.ndim != 2:
        raise ValueError(
            f"{means_name} must have the shape (n_components, n_features), not {means.shape}"
        )
    k, d = means.shape
    if names is not None and len(names) != d:
        raise ValueError(f"feature_names_in_ has {len(names)} names for {d} columns of means")
    return Parameters(
        covariance_type,
        (k, d),
        form,
        names=names,
        unnormalized=unnormalized,
        weights=as_doubles(arrays[weights_name], weights_name, (k,)),
        means=means,
        spread=as_doubles(arrays[spread_name], spread_name, spread_shape(covariance_type, k, d)),
        reg_covar=reg_covar if reg_covar is not None and len(reg_covar) == d else None,
    )
