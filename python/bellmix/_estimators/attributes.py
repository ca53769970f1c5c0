"""Keeps an estimator's fitted attributes and the library's model in step.

The attributes are the truth: users assign them and edit them in place. The model is a cache, good
for as long as they hold the same bytes. Three attributes state the covariances; when one has been
edited, the next use makes the others follow it.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError

from bellmix._capi.forms import component_shape, covariances_shape
from bellmix._capi.mixture import Representation
from bellmix._input.arguments import check_arguments
from bellmix._input.arrays import Float64Array, as_doubles
from bellmix._model.handle import Model, Parameters

# Of those that agree, the model is made from the first.
_REPRESENTATIONS = {
    "precisions_cholesky_": Representation.PRECISION_FACTORS,
    "covariances_": Representation.COVARIANCES,
    "precisions_": Representation.PRECISIONS,
}
PARAMETER_ATTRIBUTES = ("weights_", "means_", *_REPRESENTATIONS)
FAMILY_ATTRIBUTES = ("noise_weight_", "noise_box_", "df_", "loadings_")  # plain ones have none

# Two of them agree if no entry (i, j) differs by more than this times sqrt(a_ii a_jj). It leaves
# room for a matrix that was inverted in float32.
_AGREEMENT = 1e-2

_Arrays = dict[str, Float64Array]


class _Cache:
    """A model, with copies of all that it was made from."""

    def __init__(self, estimator: Any, model: Model) -> None:
        arrays = _read(estimator)
        self.model, self.heading = model, _heading(estimator, arrays)
        self._copies = {name: (array.shape, array.tobytes()) for name, array in arrays.items()}

    def is_edited(self, name: str, array: Float64Array) -> bool:
        shape, copy = self._copies.get(name, (None, b""))
        # Unlike ==, startswith compares with an array's memory in place.
        return shape != array.shape or not copy.startswith(array.data)


def has_parameters(estimator: Any) -> bool:
    weights, means, *covariances = (hasattr(estimator, name) for name in PARAMETER_ATTRIBUTES)
    return weights and means and any(covariances)


def fitted_names(estimator: Any) -> list[str] | None:
    names = getattr(estimator, "feature_names_in_", None)
    return None if names is None else list(names)


def set_parameters(estimator: Any, model: Model) -> None:
    """Set every parameter from a model."""
    for name in FAMILY_ATTRIBUTES:
        vars(estimator).pop(name, None)
    vars(estimator).update(
        {name: model.covariances(given_as) for name, given_as in _REPRESENTATIONS.items()},
        **model.family(),
        weights_=model.weights(),
        means_=model.means(),
        n_features_in_=model.n_columns,
        _added_variances=model.reg_covar(),
    )
    estimator._weight_sum = _weight_sum(estimator)
    if (names := model.column_names()) is None:
        vars(estimator).pop("feature_names_in_", None)
    else:
        estimator.feature_names_in_ = np.array(names, dtype=object)
    estimator._cache = _Cache(estimator, model)


def current_model(estimator: Any) -> Model:
    """The model that the attributes describe now."""
    arrays = _read(estimator)
    cache: _Cache | None = estimator._cache
    edited = [name for name, array in arrays.items() if not cache or cache.is_edited(name, array)]
    if cache and not edited and cache.heading == _heading(estimator, arrays):
        return cache.model
    present = [name for name in _REPRESENTATIONS if name in arrays]
    source, *others = deciding = [name for name in present if name in edited] or present[:1]
    model = Model.create(_parameters(estimator, source, fitted_names(estimator)))
    differing = [name for name in others if not _agrees(model, name, arrays[name])]
    if differing and (cache or not _are_stale(estimator, differing, arrays)):
        raise ValueError(
            f"{source} and {differing[0]} describe different covariances. Delete the one that is "
            "out of date, and it will be computed from the other."
        )
    for name, given_as in _REPRESENTATIONS.items():
        if name in differing or name not in (deciding if source in edited else present):
            setattr(estimator, name, model.covariances(given_as))
    estimator._cache = _Cache(estimator, model)
    return model


def current_parameters(estimator: Any, source: str = "precisions_cholesky_") -> Parameters:
    """The same as parameters, with the very bits of the attribute `source`."""
    current_model(estimator)
    return _parameters(estimator, source)


def settle_edits(estimator: Any) -> None:
    """Do this before a copy, which will not know which attributes were edited."""
    if not (cache := estimator._cache):
        return
    try:
        arrays = _read(estimator)
        present = [name for name in _REPRESENTATIONS if name in arrays]
        if edited := [name for name in present if cache.is_edited(name, arrays[name])]:
            for name in set(present) - set(edited):
                delattr(estimator, name)
            current_model(estimator)
    except (TypeError, ValueError):
        pass  # the copy raises the same when it is used


def _read(estimator: Any) -> _Arrays:
    if not has_parameters(estimator):
        raise NotFittedError(
            f"This {type(estimator).__name__} instance is not fitted yet: call fit, or assign "
            "weights_, means_ and covariances_."
        )
    present = [name for name in PARAMETER_ATTRIBUTES if hasattr(estimator, name)]
    present += [name for name in FAMILY_ATTRIBUTES if name in vars(estimator)]
    return {name: as_doubles(getattr(estimator, name), name) for name in present}


def _weight_sum(estimator: Any) -> float:
    return float(as_doubles(estimator.weights_, "weights_").sum() + estimator.noise_weight_)


def _heading(estimator: Any, arrays: _Arrays) -> object:
    return estimator.covariance_type, fitted_names(estimator), list(arrays), _fixes_df(estimator)


def _fixes_df(estimator: Any) -> bool:
    return not isinstance(getattr(estimator, "df", "auto"), str)


def _agrees(model: Model, name: str, given: Float64Array) -> bool:
    own = model.covariances(_REPRESENTATIONS[name])
    scale = own
    if len(component_shape(model.covariance_type, 1)) == 2:
        roots = np.sqrt(own.diagonal(axis1=-2, axis2=-1))
        scale = roots[..., :, None] * roots[..., None, :]
    return given.shape == own.shape and bool((np.abs(given - own) <= _AGREEMENT * scale).all())


def _are_stale(estimator: Any, differing: list[str], arrays: _Arrays) -> bool:
    """With no record of the edits, whether these were left behind by scikit-learn's usual ones.

    Those assign precisions_cholesky_, which its scoring reads, with or without covariances_.
    """
    if not arrays.keys() >= _REPRESENTATIONS.keys() or "precisions_" not in differing:
        return False
    if "covariances_" not in differing:
        return True
    before = Model.create(_parameters(estimator, "covariances_"))
    return _agrees(before, "precisions_", arrays["precisions_"])


def _parameters(estimator: Any, source: str, names: list[str] | None = None) -> Parameters:
    check_arguments(estimator, "covariance_type")
    arrays = {name: getattr(estimator, name) for name in (*PARAMETER_ATTRIBUTES[:2], source)}
    # Weights must sum to 1, unless they came so from a file, as Kaldi's can.
    is_as_loaded = _weight_sum(estimator) == estimator._weight_sum
    given_as, added = _REPRESENTATIONS[source], estimator._added_variances
    family = {name: vars(estimator).get(name) for name in FAMILY_ATTRIBUTES}
    parameters = whole_parameters(
        estimator.covariance_type, given_as, arrays, names, added, is_as_loaded, **family
    )
    parameters.fixed_df = _fixes_df(estimator)
    return parameters


def whole_parameters(
    covariance_type: str,
    given_as: Representation,
    arrays: dict[str, Any],
    names: list[str] | None = None,
    reg_covar: Float64Array | None = None,
    unnormalized: bool = False,
    noise_weight_: float | None = None,
    noise_box_: ArrayLike | None = None,
    df_: ArrayLike | None = None,
    loadings_: ArrayLike | None = None,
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
    loadings = None if loadings_ is None else as_doubles(loadings_, "loadings_")
    if loadings is not None and (loadings.ndim != 3 or loadings.shape[::2] != (k, d)):
        raise ValueError(
            f"loadings_ must have the shape ({k}, n_factors, {d}), not {loadings.shape}"
        )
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
        noise_weight=float(noise_weight_ or 0),
        noise_box=None if noise_box_ is None else as_doubles(noise_box_, "noise_box_", (2, d)),
        df=None if df_ is None else as_doubles(df_, "df_", (k,)),
        loadings=loadings,
    )
