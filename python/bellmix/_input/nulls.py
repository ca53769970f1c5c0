"""Codes such as -999 that stand for missing values. The library has the rule."""

import warnings

import numpy as np

from bellmix import _capi
from bellmix._input.arrays import Rows, address

_MAX_LISTED = 5


class NullValueWarning(UserWarning):
    """A column holds a code such as -999, far from its other values, and it is being fitted."""


def warn_about_nulls(rows: Rows, names: list[str] | None, stacklevel: int) -> None:
    """`stacklevel` counts from the caller."""
    state, nulls = rows.null_state(), np.empty(rows.n_columns)
    _capi.lib.bmx_find_nulls(_capi.Rows(n_columns=rows.n_columns), address(state), address(nulls))
    if not nulls.any():
        return
    found = [
        f"{nulls[column]:.10g} in column {names[column] if names else column!r}"
        for column in np.flatnonzero(nulls).tolist()
    ]
    more = f" (and {len(found) - _MAX_LISTED} more)" if len(found) > _MAX_LISTED else ""
    warnings.warn(
        f"X holds {', '.join(found[:_MAX_LISTED])}{more}, far from the other values. That looks "
        "like a code for a missing value, but is fitted as a measurement. Replace it with NaN and "
        'pass missing="marginalize", or drop those rows.',
        NullValueWarning,
        stacklevel=stacklevel + 1,
    )
