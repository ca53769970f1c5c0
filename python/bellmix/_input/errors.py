"""Rows' measurement errors, as the library takes them."""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from bellmix._capi import ERROR_COVARIANCES, STANDARD_ERRORS


class Errors(TypedDict, total=False):
    """The keywords of a method that takes them."""

    errors: ArrayLike | None
    error_covariances: ArrayLike | None


def choose_errors(given: Errors, n: Any, d: int) -> tuple[int, str, tuple[Any, ...]] | None:
    """The kind, name and shape of the one that is given, if either is."""
    kinds = {"errors": STANDARD_ERRORS, "error_covariances": ERROR_COVARIANCES}
    if unknown := given.keys() - kinds.keys():
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    names = [name for name, value in given.items() if value is not None]
    if len(names) > 1:
        raise ValueError("give errors or error_covariances, not both")
    return (kinds[names[0]], names[0], (n, *[d] * kinds[names[0]])) if names else None


def lower_triangles(matrices: Any) -> Any:
    """(n, d, d) symmetric matrices as (n, d (d + 1) / 2)."""
    a, b = np.tril_indices(matrices.shape[1])
    lower, upper = matrices[:, a, b], matrices[:, b, a]
    with np.errstate(invalid="ignore", over="ignore"):
        scales = np.sqrt(np.abs(matrices[:, a, a] * matrices[:, b, b]))
        differs = (np.abs(lower - upper) > 1e-5 * scales) | (np.isnan(lower) != np.isnan(upper))
    if (differs := differs & ~np.isnan(scales)).any():
        row, at = np.argwhere(differs)[0]
        raise ValueError(
            f"error_covariances is not symmetric at row {row}, columns {b[at]} and {a[at]}"
        )
    return lower
