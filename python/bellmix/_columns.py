"""scikit-learn's conventions for the number and the names of columns."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from bellmix._arrays import is_bare


def _header(X: Any) -> Any:
    """X or, for a Dask frame, which scikit-learn does not know, an empty pandas frame like it."""
    return X._meta if hasattr(type(X), "to_dask_array") else X


def column_names(X: object) -> list[str] | None:
    """The names that scikit-learn would record as `feature_names_in_`."""
    if is_bare(X):
        return None
    # On a scratch estimator, so that a fit that fails changes nothing.
    scratch = BaseEstimator()
    validate_data(scratch, _header(X), skip_check_array=True, ensure_2d=False)
    return list(scratch.feature_names_in_) if hasattr(scratch, "feature_names_in_") else None


def check_names(estimator: Any, X: object) -> None:
    """Raise or warn, as scikit-learn does, if X has other column names than the fit saw."""
    if not is_bare(X) or hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, _header(X), reset=False, skip_check_array=True, ensure_2d=False)


def check_same_names(given: list[str] | None, wanted: list[str] | None, name: str) -> None:
    """Raise if both the data and the model name their columns, and the names or orders differ."""
    if given and wanted and given != wanted:
        raise ValueError(f"{name} has the columns {given}, but the model's are {wanted}, in order")


def check_width(estimator: Any, given: int, wanted: int) -> None:
    """Raise unless the widths agree, in the words that scikit-learn's checks look for."""
    if given != wanted:
        raise ValueError(
            f"X has {given} features, but {type(estimator).__name__} is expecting "
            f"{wanted} features as input."
        )
