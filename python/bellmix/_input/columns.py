"""The number and the names of columns, by scikit-learn's conventions."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from bellmix._input.arrays import is_bare
from bellmix._input.tensors import is_tensor

Columns = int | str | Iterable[int | str]


def _has_no_names(X: object) -> bool:
    return is_bare(X) or is_tensor(X)


def _header(X: Any) -> Any:
    """X or, for a Dask frame, which scikit-learn does not know, an empty pandas frame like it."""
    return X._meta if hasattr(type(X), "to_dask_array") else X


def _listed(X: object) -> list[str] | None:
    """The names of a frame such as Polars', which scikit-learn 1.6 sees only before Polars 2."""
    names = getattr(X, "columns", None)
    return names if isinstance(names, list) and all(type(n) is str for n in names) else None


def column_names(X: object) -> list[str] | None:
    """The names that scikit-learn would record as `feature_names_in_`."""
    if _has_no_names(X):
        return None
    # On a scratch estimator, so that a fit that fails changes nothing.
    scratch = BaseEstimator()
    validate_data(scratch, _header(X), skip_check_array=True, ensure_2d=False)
    return list(scratch.feature_names_in_) if hasattr(scratch, "feature_names_in_") else _listed(X)


def check_names(estimator: Any, X: object) -> None:
    """Raise or warn, as scikit-learn does, if X has other column names than the fit saw."""
    wanted = list(getattr(estimator, "feature_names_in_", ()))
    if (wanted or not _has_no_names(X)) and _listed(X) != wanted:
        validate_data(estimator, _header(X), reset=False, skip_check_array=True, ensure_2d=False)
        if _listed(X):
            check_same_names(X, wanted, "X")


def check_same_names(X: object, wanted: list[str] | None, name: str) -> None:
    """Raise if both X and the model name their columns, and the names or their orders differ."""
    given = column_names(X) if wanted and hasattr(X, "columns") else None
    if given and given != wanted:
        raise ValueError(f"{name} has the columns {given}, but the model's are {wanted}, in order")


def check_width(estimator: Any, given: int, wanted: int) -> None:
    """Raise unless the widths agree, in the words that scikit-learn's checks look for."""
    if given != wanted:
        raise ValueError(
            f"X has {given} features, but {type(estimator).__name__} is expecting "
            f"{wanted} features as input."
        )


def _index_of(column: Any, names: list[str] | None, d: int) -> int:
    if isinstance(column, str):
        if names is None:
            raise ValueError(f"the model's columns have no names, so {column!r} is not one of them")
        if column not in names:
            raise ValueError(f"the model has no column {column!r}; it has {names}")
        return names.index(column)
    if not isinstance(column, Integral) or isinstance(column, bool):
        raise TypeError(f"a column must be an int or a name, not {column!r}")
    if not -d <= int(column) < d:
        raise ValueError(f"there is no column {column}: the model has {d}")
    return int(column) % d


def find_columns(columns: Columns, names: list[str] | None, d: int) -> list[int]:
    """The places among a model's d columns of one or several, each a name or a number."""
    listed = [columns] if isinstance(columns, str) or not isinstance(columns, Iterable) else columns
    return [_index_of(column, names, d) for column in listed]
