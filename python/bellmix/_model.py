"""The library's model, and the parameters that make one."""

from __future__ import annotations

import os
from collections.abc import Sequence
from ctypes import POINTER, Array, c_char_p, c_double
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmix import _capi
from bellmix._arrays import Float64Array, IndexArray, Rows, address, copy_from
from bellmix._capi import COVARIANCE_TYPES, Compute, Handle, Owner, Spread, c_string, lib

MODEL_FORMATS = ("auto", "bmx", "json", "kaldi", "kaldi-text", "yael")


def spread_shape(covariance_type: str, k: int, d: int) -> tuple[int, ...]:
    """The shape of a mixture's covariances, precisions and precision factors."""
    return {"full": (k, d, d), "diag": (k, d), "tied": (d, d), "spherical": (k,)}[covariance_type]


def c_names(names: Sequence[str] | None) -> Array[c_char_p] | None:
    """Column names as an array of C strings."""
    return None if names is None else (c_char_p * len(names))(*map(c_string, names))


class Parameters(_capi.Parameters):
    """A bmx_parameters that keeps its arrays alive. They must come from `as_doubles`."""

    def __init__(
        self,
        covariance_type: str,
        shape: tuple[int, ...],
        form: Spread,
        *,
        names: Sequence[str] | None = None,
        unnormalized: bool = False,
        **arrays: Float64Array | None,
    ) -> None:
        super().__init__(
            covariance=COVARIANCE_TYPES.index(covariance_type),
            n_components=shape[0],
            n_columns=shape[1],
            form=form,
            column_names=c_names(names),
            unnormalized=unnormalized,
            **{member: address(array) for member, array in arrays.items()},
        )
        self._arrays = arrays

    def pointer(self) -> Any:
        """A pointer for another struct to hold, which keeps this one alive."""
        return POINTER(_capi.Parameters)(self)


class Model(Owner):
    """Owns a bmx_model. It never changes, so threads may share it."""

    def __init__(self, handle: Handle) -> None:
        self.handle = handle
        self._own(handle, lib.bmx_model_free)
        self._view = _capi.Parameters()
        lib.bmx_model_parameters(handle, self._view)
        self.covariance_type: str = COVARIANCE_TYPES[self._view.covariance]
        self.n_components: int = self._view.n_components
        self.n_columns: int = self._view.n_columns

    @classmethod
    def create(cls, parameters: Parameters) -> Model:
        handle = Handle()
        lib.bmx_model_create(parameters, handle)
        return cls(handle)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        handle = Handle()
        lib.bmx_model_load(c_string(path), handle)
        return cls(handle)

    def save(self, path: str | os.PathLike[str], format: int) -> None:
        lib.bmx_model_save_as(self.handle, c_string(path), format)

    def weights(self) -> Float64Array:
        return copy_from(self._view.weights, (self.n_components,))

    def means(self) -> Float64Array:
        return copy_from(self._view.means, (self.n_components, self.n_columns))

    def spread(self, form: Spread) -> Float64Array:
        out = np.empty(spread_shape(self.covariance_type, self.n_components, self.n_columns))
        lib.bmx_model_spread(self.handle, form, address(out))
        return out

    def log_determinants(self) -> Float64Array:
        return copy_from(self._view.log_determinants, (self.n_components,))

    def reg_covar(self) -> Float64Array | None:
        """What a fit added to each column's variance."""
        return copy_from(self._view.reg_covar, (self.n_columns,)) if self._view.reg_covar else None

    def column_names(self) -> list[str] | None:
        names = self._view.column_names
        return [os.fsdecode(name) for name in names[: self.n_columns]] if names else None

    def evaluate(self, rows: Rows, compute: Compute, n_top: int = 0, **out: NDArray[Any]) -> None:
        """Fill arrays from `rows.new_result`, each named for its member of bmx_outputs."""
        pointers = {member: address(array) for member, array in out.items()}
        outputs = _capi.Outputs(n_top=n_top, check_late=True, **pointers)
        lib.bmx_evaluate(self.handle, rows.struct, compute, outputs)

    def log_likelihood(self, rows: Rows, compute: Compute) -> tuple[float, float]:
        """The weighted sum of the rows' log densities, and the sum of their weights."""
        total, weight = c_double(), c_double()
        lib.bmx_log_likelihood(self.handle, rows.struct, compute, total, weight)
        return total.value, weight.value

    def bic(self, log_likelihood: float, total_weight: float) -> float:
        return float(lib.bmx_bic(self.handle, log_likelihood, total_weight))

    def aic(self, log_likelihood: float) -> float:
        return float(lib.bmx_aic(self.handle, log_likelihood))

    def sample(self, n: int, seed: int) -> tuple[Float64Array, IndexArray]:
        rows, labels = np.empty((n, self.n_columns)), np.empty(n, np.int64)
        lib.bmx_sample(self.handle, seed, 0, n, address(rows), address(labels))
        return rows, labels
