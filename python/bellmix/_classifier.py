"""A classifier with a mixture for each class."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from bellmix._estimators.gaussian import GaussianMixture
from bellmix._input.arguments import CovarianceTypes, RandomState, check_arguments
from bellmix._input.arrays import Float64Array, FloatArray, Rows, as_doubles, is_known
from bellmix._input.columns import check_names, check_width, column_names
from bellmix._input.dlpack import to_host
from bellmix._input.tensors import is_tensor, like_input
from bellmix._selection.result import Selection
from bellmix._selection.search import select
from bellmix._tensor.operations import log_softmax
from bellmix.typing import Criterion, Missing

if TYPE_CHECKING:
    from typing_extensions import Self

_SHARED = ("reg_covar", "missing", "random_state", "device", "n_threads")


class MixtureClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies by Bayes' rule, with a Gaussian mixture chosen for each class.

    Parameters
    ----------
    n_components : int or iterable of int, default=(1, 2, 3, 4, 5)
    covariance_types : str or iterable of str, default="all"
    criterion : {"bic", "aic", "icl"}, default="bic"
        What `bellmix.select` tries for each class, and how it chooses. A class gets several
        components only if it has as many rows as they have parameters.
    priors : array-like of shape (n_classes,), optional
        The classes' probabilities, in the order of `classes_`. By default, their shares of rows.
    reg_covar, missing, random_state, device, n_threads
        As for `GaussianMixture`, but the seed is 0 by default.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    priors_ : float64 array of shape (n_classes,)
    mixtures_ : list of GaussianMixture
        One for each class.
    n_features_in_ : int
    feature_names_in_ : array of str
        The column names, if the data had any.

    Examples
    --------
    >>> import bellmix, numpy as np
    >>> X = np.random.default_rng(0).normal([0] * 30 + [9] * 30 + [18] * 30).reshape(-1, 1)
    >>> y = ["outer"] * 30 + ["inner"] * 30 + ["outer"] * 30
    >>> bellmix.MixtureClassifier().fit(X, y).predict([[1], [8], [17]]).tolist()
    ['outer', 'inner', 'outer']
    """

    def __init__(
        self,
        n_components: int | Iterable[int] = (1, 2, 3, 4, 5),
        *,
        covariance_types: CovarianceTypes = "all",
        criterion: Criterion = "bic",
        priors: ArrayLike | None = None,
        reg_covar: float | Literal["auto"] = "auto",
        missing: Missing = "error",
        random_state: RandomState = 0,
        device: str | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_types = covariance_types
        self.criterion = criterion
        self.priors = priors
        self.reg_covar = reg_covar
        self.missing = missing
        self.random_state = random_state
        self.device = device
        self.n_threads = n_threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "marginalize"
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Choose a mixture for the rows of each class. `sample_weight` holds counts of rows."""
        check_arguments(self, *_SHARED)
        if y is None:
            raise ValueError("MixtureClassifier requires y to be passed, but the target y is None")
        names, rows = column_names(X), Rows(to_host(X), sample_weight, 2, self.missing)
        matrix, weights = rows.checked()
        targets = column_or_1d(to_host(y), warn=True)
        for row, name in enumerate(targets if targets.dtype == object else ()):
            if not is_known(name):
                raise ValueError(f"y has no class in row {row}: leave such rows out")
        check_classification_targets(targets)
        if len(targets) != len(matrix):
            raise ValueError(f"X has {len(matrix)} rows, but y has {len(targets)}")
        classes = np.unique(targets[weights > 0])
        members = [(targets == name) & (weights > 0) for name in classes]
        priors = self._priors(np.array([weights[own].sum() for own in members]))
        counts_and_forms = self.n_components, self.covariance_types
        # An iterator would be spent on the first class.
        tried: list[Any] = [list(a) if isinstance(a, Iterator) else a for a in counts_and_forms]
        shared = {name: getattr(self, name) for name in _SHARED}
        mixtures = []
        for name, own in zip(classes.tolist(), members, strict=True):
            counts = None if sample_weight is None else weights[own]
            try:
                selection = select(
                    matrix[own], tried[0], tried[1], self.criterion, counts, **shared
                )
            except ValueError as error:
                error.args = (f"for class {name!r}: {error}",)
                raise
            mixtures.append(_best_supported(selection, weights[own].sum()))
        self.classes_, self.priors_, self.mixtures_ = classes, priors, mixtures
        self.n_features_in_ = rows.n_columns
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return each row's likeliest class: as a tensor, if X is one and classes are numbers."""
        likeliest = self._log_posteriors(X)[0].argmax(axis=1)
        classes = np.asarray(self.classes_[likeliest])
        return like_input(classes, X) if classes.dtype.kind in "biuf" else classes

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Return each class's probability for each row: (n_samples, n_classes)."""
        logs, dtype = self._log_posteriors(X)
        return like_input(np.exp(logs).astype(dtype, copy=False), X)

    def predict_log_proba(self, X: ArrayLike) -> FloatArray:
        """Return the logarithms of `predict_proba`, which stay accurate where it underflows."""
        logs, dtype = self._log_posteriors(X)
        return like_input(logs.astype(dtype, copy=False), X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of the rows whose class is predicted rightly."""
        return float(super().score(to_host(X), to_host(y), to_host(sample_weight)))

    def _log_posteriors(self, X: ArrayLike) -> tuple[Float64Array, DTypeLike]:
        """Those, and the type that the caller gets them in."""
        check_is_fitted(self)
        check_arguments(self, "missing", "device", "n_threads")
        check_names(self, X)
        rows = Rows(to_host(X), missing=self.missing)
        matrix, _ = rows.checked()
        check_width(self, rows.n_columns, self.n_features_in_)
        densities = [rows.new_result() for _ in self.mixtures_]
        # The mixtures' own settings are those of the fit, and the classifier's may have changed.
        with rows.computation(self.device, self.n_threads) as compute:
            for mixture, result in zip(self.mixtures_, densities, strict=True):
                mixture._scoring_model().evaluate(rows, compute, log_density=result)
        with np.errstate(divide="ignore"):
            joint = np.column_stack(densities) + np.log(self.priors_)
        if len(lost := np.flatnonzero(joint.max(axis=1) == -np.inf)):
            raise ValueError(
                f"row {lost[0]} is so far from every class that its densities overflow"
            )
        logs = log_softmax(joint, axis=1, n_threads=self.n_threads)
        return logs, matrix.dtype if is_tensor(X) else np.float64

    def _priors(self, sizes: Float64Array) -> Float64Array:
        if not len(sizes):
            raise ValueError("every sample_weight is zero")
        if self.priors is None:
            return np.asarray(sizes / sizes.sum())
        priors = as_doubles(self.priors, "priors", sizes.shape).copy()
        if not (priors.min() >= 0 and abs(priors.sum() - 1) <= 1e-5):
            raise ValueError(f"priors must not be negative, and must sum to 1, unlike {priors}")
        return priors


def _best_supported(selection: Selection, n_rows: float) -> GaussianMixture:
    """With fewer rows than parameters, a good search finds clusters in chance."""
    for row in selection.table:
        if not row["flaw"] and (row["n_components"] == 1 or row["n_parameters"] <= n_rows):
            return selection.model(row["n_components"], row["covariance_type"])
    return selection.best
