"""The library's model, and the parameters that make one."""

from __future__ import annotations

import os
from collections.abc import Sequence
from ctypes import POINTER, Array, c_char_p, c_double
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bellmix._capi import Compute, Handle, Owner, c_string, lib, mixture
from bellmix._capi.forms import COVARIANCE_TYPES, FORMS, covariances_shape, describe
from bellmix._capi.mixture import Outputs, Representation
from bellmix._input.arrays import Float64Array, FloatArray, IndexArray, Rows, address, copy_from
from bellmix.typing import CovarianceType

MODEL_FORMATS = ("auto", "bmx", "json", "kaldi", "kaldi-text", "yael")


def form_name(form: int) -> CovarianceType:
    return cast(CovarianceType, COVARIANCE_TYPES[form])


def c_names(names: Sequence[str] | None) -> Array[c_char_p] | None:
    """Column names as an array of C strings."""
    return None if names is None else (c_char_p * len(names))(*map(c_string, names))


class Parameters(mixture.Parameters):
    """A bmx_parameters that keeps its arrays alive. They must come from `as_doubles`."""

    def __init__(
        self,
        covariance_type: str,
        shape: tuple[int, ...],
        representation: Representation,
        *,
        names: Sequence[str] | None = None,
        unnormalized: bool = False,
        noise_weight: float = 0,
        covariances: Float64Array | None = None,
        **arrays: Float64Array | None,
    ) -> None:
        super().__init__(
            covariance=FORMS[covariance_type],
            n_components=shape[0],
            n_columns=shape[1],
            form=representation,
            spread=address(covariances),
            column_names=c_names(names),
            unnormalized=unnormalized,
            noise_weight=noise_weight,
            **{member: address(array) for member, array in arrays.items()},
        )
        if (loadings := arrays.get("loadings")) is not None:
            self.n_factors = loadings.shape[1]
        self._arrays = covariances, arrays

    def pointer(self) -> Any:
        """A pointer for a fit's `init`, which takes a layout. It keeps this struct alive."""
        self.covariance: int = describe(COVARIANCE_TYPES[self.covariance]).layout
        return POINTER(mixture.Parameters)(self)


class Model(Owner):
    """Owns a bmx_model. It never changes, so threads may share it."""

    def __init__(self, handle: Handle) -> None:
        self.handle = handle
        self._own(handle, lib.bmx_model_free)
        self._view = mixture.Parameters()
        lib.bmx_model_parameters(handle, self._view)
        self.covariance_type = form_name(lib.bmx_model_form(handle))
        self.n_components: int = self._view.n_components
        self.n_columns: int = self._view.n_columns
        self.fixed_df: bool = self._view.fixed_df

    @classmethod
    def create(cls, parameters: mixture.Parameters) -> Model:
        return cls.made_by(lib.bmx_model_create, parameters)

    @classmethod
    def made_by(cls, function: Any, *arguments: Any) -> Model:
        """Call a function of the library whose last argument receives a new model."""
        function(*arguments, handle := Handle())
        return cls(handle)

    def weights(self) -> Float64Array:
        return copy_from(self._view.weights, (self.n_components,))

    def means(self) -> Float64Array:
        return copy_from(self._view.means, (self.n_components, self.n_columns))

    def covariances(self, given_as: Representation = Representation.COVARIANCES) -> Float64Array:
        out = np.empty(covariances_shape(self.covariance_type, self.n_components, self.n_columns))
        lib.bmx_model_spread(self.handle, given_as, address(out))
        return out

    def log_determinants(self) -> Float64Array:
        return copy_from(self._view.log_determinants, (self.n_components,))

    def family(self) -> dict[str, Any]:
        """What it has beyond Gaussians, under the names of an estimator's attributes."""
        view, found = self._view, {}
        if view.noise_box:
            found["noise_weight_"] = view.noise_weight
            found["noise_box_"] = copy_from(view.noise_box, (2, self.n_columns))
        if view.df:
            found["df_"] = copy_from(view.df, (self.n_components,))
        if view.loadings:
            shape = self.n_components, view.n_factors, self.n_columns
            found["loadings_"] = copy_from(view.loadings, shape)
        return found

    def reg_covar(self) -> Float64Array | None:
        """What a fit added to each column's variance."""
        return copy_from(self._view.reg_covar, (self.n_columns,)) if self._view.reg_covar else None

    def column_names(self) -> list[str] | None:
        names = self._view.column_names
        return [os.fsdecode(name) for name in names[: self.n_columns]] if names else None

    def evaluate(self, rows: Rows, compute: Compute, n_top: int = 0, **out: NDArray[Any]) -> None:
        """Fill arrays from `rows.new_result`, each named for its member of bmx_outputs."""
        pointers = {member: address(array) for member, array in out.items()}
        outputs = Outputs(n_top=n_top, check_late=True, **pointers)
        lib.bmx_evaluate(self.handle, rows.struct, compute, outputs)

    def gradient(self, rows: Rows, compute: Compute) -> FloatArray:
        """That of each row's log density, with respect to the row."""
        result = rows.new_result(rows.n_columns)
        lib.bmx_log_density_gradient(self.handle, rows.struct, compute, address(result))
        return result

    def log_likelihood(self, rows: Rows, compute: Compute) -> tuple[float, float]:
        """The weighted sum of the rows' log densities, and the sum of their weights."""
        total, weight = c_double(), c_double()
        lib.bmx_log_likelihood(self.handle, rows.struct, compute, total, weight)
        return total.value, weight.value

    def sample(self, n: int, seed: int) -> tuple[Float64Array, IndexArray]:
        rows, labels = np.empty((n, self.n_columns)), np.empty(n, np.int64)
        lib.bmx_sample(self.handle, seed, 0, n, address(rows), address(labels))
        return rows, labels
