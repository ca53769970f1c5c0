"""What a model says about some columns, given others."""

from collections.abc import Iterable
from ctypes import Array, c_size_t
from typing import Any

import numpy as np

from bellmix._capi import Compute, lib
from bellmix._input.arrays import FloatArray, Rows, address, as_doubles
from bellmix._input.columns import Columns, column_names, find_columns
from bellmix._input.dlpack import to_host
from bellmix._input.errors import Errors
from bellmix._input.tensors import like_input
from bellmix._model.handle import Model

Moments = tuple[FloatArray, FloatArray]


def column_indices(columns: Columns, model: Model) -> Array[c_size_t]:
    indices = find_columns(columns, model.column_names(), model.n_columns)
    return (c_size_t * len(indices))(*indices)


def _by_name(values: Any, indices: Iterable[int], model: Model) -> Any:
    """Those of a mapping, a series or a frame, if its labels are names; otherwise all, in order."""
    names = model.column_names()
    labels = list(values.keys()) if hasattr(values, "keys") else []
    if not names or not labels or not all(isinstance(label, str) for label in labels):
        return values
    wanted = [names[index] for index in indices]
    if absent := [name for name in wanted if name not in labels]:
        raise ValueError(f"values lacks the columns {absent}")
    return [values[name] for name in wanted]


def marginal(model: Model, columns: Columns) -> Model:
    indices = column_indices(columns, model)
    return Model.made_by(lib.bmx_marginal, model.handle, indices, len(indices))


def condition(model: Model, columns: Columns, values: Any) -> Model:
    indices = column_indices(columns, model)
    given = np.atleast_1d(as_doubles(_by_name(values, indices, model), "values").squeeze())
    given = as_doubles(given, "values", (len(indices),))
    return Model.made_by(lib.bmx_condition, model.handle, indices, address(given), len(indices))


def predictors(model: Model, X: Any, targets: Array[c_size_t]) -> Any:
    """X as a table of the columns that are not targets, in the model's order."""
    names = model.column_names() or []
    given = [names[index] for index in sorted(set(range(len(names))) - set(targets))]
    table = to_host(X)
    if given and (present := column_names(table)):
        if absent := [name for name in given if name not in present]:
            raise ValueError(f"X lacks the columns {absent}")
        table = table[given]
    if len(targets) == model.n_columns - 1 and np.ndim(table) == 1:
        label = getattr(table, "name", None)
        if label in names and label not in given:
            raise ValueError(f"X is the column {label!r}, not {given[0]!r}")
        table = np.asarray(table)[:, None]
    return table


def moments(
    call: Any, rows: Rows, compute: Compute, width: int, with_variances: bool, X: Any
) -> FloatArray | Moments:
    """Finish a call of bmx_regress or bmx_impute, which fills `width` columns for each row.

    The rows are on the host, but the results are tensors on the device of X, if that is one.
    """
    means = rows.new_result(width)
    variances = rows.new_result(width) if with_variances else None
    call(rows.struct, compute, address(means), address(variances))
    first = like_input(means, X)
    return first if variances is None else (first, like_input(variances, X))


def log_density_gradient(
    model: Model, missing: str, device: str | None, n_threads: int | None, errors: Errors, X: Any
) -> FloatArray:
    """The gradient at each row of X, which has been scored with these arguments."""
    rows = Rows(X, missing=missing)
    rows.add_errors(errors)
    with rows.computation(device, n_threads) as compute:
        return model.gradient(rows, compute)
