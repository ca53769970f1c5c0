"""The methods that stand in for scikit-learn's. Each hands its work to one of our estimators.

scikit-learn's `fit`, `score`, `bic` and `aic` call these, and so need no replacements.
"""

import weakref
from collections.abc import Callable
from functools import partial, wraps
from inspect import signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted, validate_data

from bellmix._estimators.base import Mixture
from bellmix._estimators.bayesian import BayesianGaussianMixture
from bellmix._estimators.scikit_learn import overridden_step

_Method = Callable[..., Any]

# All that scikit-learn's scoring reads. It ignores covariances_, which may be out of date.
_SCORING_STATE = (
    *("covariance_type", "weights_", "means_", "precisions_cholesky_"),
    *("weight_concentration_prior_type", "weight_concentration_"),
    *("mean_precision_", "degrees_of_freedom_"),
)
_ONLY_OURS = ("collapsed_", "starved_")


class Replacements:
    """The methods for one of scikit-learn's classes."""

    def __init__(self, theirs: type, ours: type[Mixture]) -> None:
        self._theirs, self._ours = theirs, ours
        self._arguments = list(signature(theirs).parameters)
        # scikit-learn's variational fit is in float64, whatever the rows are.
        self._dtypes = np.float64 if ours is BayesianGaussianMixture else (np.float64, np.float32)
        # By the id of each living model. They keep the library's model between calls.
        self._scorers: dict[int, tuple[Mixture, object]] = {}

    def methods(self) -> dict[str, _Method]:
        """Each one by its name. Ask before replacing any, since they fall back on the originals."""
        work: dict[str, _Method] = {"fit_predict": self._fit_predict}
        for name in "score_samples", "predict", "predict_proba":
            work[name] = partial(self._score, name)
        return {name: _or_else(work[name], getattr(self._theirs, name)) for name in work}

    def _fit_predict(self, model: Any, X: Any, y: object = None) -> Any:
        model._validate_params()
        X = validate_data(model, X, dtype=self._dtypes, ensure_min_samples=2)
        mixture = self._ours(**{name: getattr(model, name) for name in self._arguments})
        mixture.algorithm = "em"
        if model.warm_start and hasattr(model, "converged_"):
            _share(model, mixture, (*_SCORING_STATE, "converged_", "lower_bound_"))
        for name, value in vars(mixture.fit(X)).items():
            if name.endswith("_") and name not in _ONLY_OURS:
                is_array = isinstance(value, np.ndarray)
                setattr(model, name, value.astype(X.dtype, copy=False) if is_array else value)
        return self._scorer(model).predict(X)

    def _score(self, method: str, model: Any, X: Any) -> Any:
        check_is_fitted(model)
        X = validate_data(model, X, reset=False)
        is_float32 = X.dtype == np.asarray(model.means_).dtype == np.float32
        return getattr(self._scorer(model), method)(X if is_float32 else np.asarray(X, np.float64))

    def _scorer(self, model: Any) -> Mixture:
        if (key := id(model)) not in self._scorers:
            self._scorers[key] = self._ours(), weakref.ref(model, partial(self._scorers.pop, key))
        scorer, _ = self._scorers[key]
        _share(model, scorer, _SCORING_STATE)
        return scorer


def _share(model: Any, mixture: Mixture, names: tuple[str, ...]) -> None:
    for name in names:
        if hasattr(model, name):
            setattr(mixture, name, getattr(model, name))


def _or_else(work: _Method, original: _Method) -> _Method:
    """A method that leaves to the original what the library cannot or will not do.

    So whatever worked goes on working, and whatever failed raises scikit-learn's own error.
    """

    @wraps(original)
    def method(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        is_foreign = get_config()["array_api_dispatch"] and not isinstance(X, np.ndarray)
        if not is_foreign and not overridden_step(self):
            try:
                return work(self, X, *args, **kwargs)
            except ValueError:
                pass
        return original(self, X, *args, **kwargs)

    return method
