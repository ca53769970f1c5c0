"""What a mixture says about some columns, given others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from ctypes import Array, c_size_t
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from bellmix._arrays import FloatArray, Rows, address, as_doubles
from bellmix._capi import Handle, lib
from bellmix._columns import Columns, check_names, check_width, column_names, find_columns
from bellmix._dlpack import is_on_gpu, to_host
from bellmix._mixture import Mixture
from bellmix._model import Model

if TYPE_CHECKING:
    from bellmix._gaussian_mixture import GaussianMixture

Moments = tuple[FloatArray, FloatArray]


def _indices(columns: Columns, model: Model) -> Array[c_size_t]:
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


def _on_host(X: Any) -> Any:
    return to_host(X) if is_on_gpu(X) else X


class InferringMixture(Mixture):
    """Marginals, conditionals, regression and imputation.

    `columns` and `target` are one column or several, each a number from 0 or a name in
    `feature_names_in_`.
    """

    def marginal(self, columns: Columns) -> GaussianMixture:
        """Return the mixture of these columns alone, in this order."""
        model, handle = self._model(), Handle()
        indices = _indices(columns, model)
        lib.bmx_marginal(model.handle, indices, len(indices), handle)
        return self._derived(Model(handle))

    def condition(
        self, columns: Columns, values: ArrayLike | Mapping[str, float]
    ) -> GaussianMixture:
        """Return the mixture of the other columns, in their order, given a value for each of these.

        Its weights are the components' responsibilities for the values. If the model's columns have
        names, a dict, a series or a frame of one row gives its values by name.
        """
        model, handle = self._model(), Handle()
        indices = _indices(columns, model)
        given = np.atleast_1d(as_doubles(_by_name(values, indices, model), "values").squeeze())
        given = as_doubles(given, "values", (len(indices),))
        lib.bmx_condition(model.handle, indices, address(given), len(indices), handle)
        return self._derived(Model(handle))

    @overload
    def regress(
        self, X: ArrayLike, target: Columns, *, return_variance: Literal[False] = False
    ) -> FloatArray: ...
    @overload
    def regress(
        self, X: ArrayLike, target: Columns, *, return_variance: Literal[True]
    ) -> Moments: ...
    def regress(
        self, X: ArrayLike, target: Columns, *, return_variance: bool = False
    ) -> FloatArray | Moments:
        """Return the mean of the `target` columns, given each row's values for all the others.

        X holds just those others, in the model's order, or is a frame that has them by name. The
        result has a column for each target, in the order listed. With `return_variance`, their
        variances follow, in the same shape.
        """
        model = self._model()
        targets, names = _indices(target, model), model.column_names() or []
        given = [names[index] for index in sorted(set(range(len(names))) - set(targets))]
        table: Any = _on_host(X)
        if given and (present := column_names(table)):
            if absent := [name for name in given if name not in present]:
                raise ValueError(f"X lacks the columns {absent}")
            table = table[given]
        if len(targets) == model.n_columns - 1 and np.ndim(table) == 1:
            label = getattr(table, "name", None)
            if label in names and label not in given:
                raise ValueError(f"X is the column {label!r}, not {given[0]!r}")
            table = np.asarray(table)[:, None]
        arguments = model.handle, targets, len(targets)
        return self._moments(
            self._rows(table), len(targets), return_variance, lib.bmx_regress, *arguments
        )

    @overload
    def impute(self, X: ArrayLike, *, return_variance: Literal[False] = False) -> FloatArray: ...
    @overload
    def impute(self, X: ArrayLike, *, return_variance: Literal[True]) -> Moments: ...
    def impute(self, X: ArrayLike, *, return_variance: bool = False) -> FloatArray | Moments:
        """Return a copy of X with each NaN replaced by its mean given the rest of its row.

        This works whatever `missing` is. With `return_variance`, the variance of every value
        follows, in the same shape: 0 where the value was observed.
        """
        model = self._model()
        check_names(self, X)
        rows = Rows(_on_host(X))
        check_width(self, rows.n_columns, model.n_columns)
        return self._moments(rows, rows.n_columns, return_variance, lib.bmx_impute, model.handle)

    def _moments(
        self, rows: Rows, width: int, with_variances: bool, function: Any, *arguments: Any
    ) -> FloatArray | Moments:
        means = rows.new_result(width)
        variances = rows.new_result(width) if with_variances else None
        with self._computation(rows) as compute:
            function(*arguments, rows.struct, compute, address(means), address(variances))
        return means if variances is None else (means, variances)

    def _derived(self, model: Model) -> GaussianMixture:
        from bellmix._gaussian_mixture import GaussianMixture  # which derives from this class

        derived = GaussianMixture._from_model(model)
        for name in ("random_state", "device", "n_threads", "missing"):
            setattr(derived, name, getattr(self, name))
        return derived
