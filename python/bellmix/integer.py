"""Diagonal mixtures scored in integers by Intel GNA's rule, and quantising models to them."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from bellmix import _capi
from bellmix._capi import Handle, Owner, lib
from bellmix._capi.computation import Computation
from bellmix._capi.fixed import DTYPE_CODES, IntegerParameters, QuantizeReport
from bellmix._estimators.base import Mixture
from bellmix._input.arguments import check_threads
from bellmix._input.arrays import (
    Float64Array,
    IndexArray,
    Rows,
    address,
    as_doubles,
    as_integers,
    copy_from,
)
from bellmix._input.columns import check_names, check_same_names
from bellmix._model.handle import Model

__all__ = ["IntegerMixture", "Report", "Units", "quantize"]

_NO_LIMIT = 2**32 - 1


class Units(NamedTuple):
    """What a mixture's integers stand for.

    A row is about `offsets + steps * features`, and a log joint density about
    `score_offset - score_step * score`.
    """

    offsets: Float64Array
    steps: Float64Array
    score_offset: float
    score_step: float


class Report(NamedTuple):
    """What quantising costs, over every state and row."""

    same_label: float  # the fraction whose best component is the model's
    mean_error: float  # of the best log joint density, in nats
    max_error: float
    clipped: float  # the fraction of the rows' values beyond the features' range
    saturated: float  # the fraction of scores that are 2**32 - 1


def _as_states(models: Mixture | Sequence[Mixture]) -> list[Mixture]:
    states = list(models) if isinstance(models, Sequence) else [models]
    for state in states:
        if not isinstance(state, Mixture):
            raise TypeError(f"a model must be one of bellmix's mixtures, not {type(state)}")
    return states


def _handles(models: list[Model]) -> ctypes.Array[Handle]:
    return (Handle * len(models))(*(model.handle for model in models))


class IntegerMixture(Owner):
    """A mixture for each of several states. It never changes.

    `means` (uint8) and `inverse_variances` (uint8 or uint16) have the shape (n_states,
    n_components, n_features), and `constants` (uint32) the shape (n_states, n_components), or
    with GNA's padding to an even count. For one state, the first axis may be left out.
    """

    _names: list[str] | None = None  # of the columns of the models that were quantised

    def __init__(
        self,
        means: ArrayLike,
        inverse_variances: ArrayLike,
        constants: ArrayLike,
        units: Units | None = None,
    ) -> None:
        is_uint8 = getattr(inverse_variances, "dtype", None) == np.uint8
        mu = as_integers(means, np.uint8, "means")
        v = as_integers(inverse_variances, np.uint8 if is_uint8 else np.uint16, "inverse_variances")
        c = as_integers(constants, np.uint32, "constants")
        if mu.ndim not in (2, 3):
            raise ValueError(f"means must have two or three dimensions, not {mu.ndim}")
        if v.shape != mu.shape:
            raise ValueError(f"inverse_variances must have the shape {mu.shape}, not {v.shape}")
        k, d = mu.shape[-2:]
        if c.shape not in ((*mu.shape[:-2], k), (*mu.shape[:-2], k + k % 2)):
            raise ValueError(f"constants must have the shape {mu.shape[:-1]}, not {c.shape}")
        parameters = IntegerParameters(
            n_states=len(mu) if mu.ndim == 3 else 1,
            n_components=k,
            n_columns=d,
            means=address(mu),
            inverse_variances=address(v),
            variance_dtype=DTYPE_CODES[v.dtype],
            constants=address(c),
            constants_stride=c.shape[-1],
        )
        if units is not None:
            offsets = as_doubles(units.offsets, "offsets", (d,))
            steps = as_doubles(units.steps, "steps", (d,))
            parameters.offsets, parameters.steps = address(offsets), address(steps)
            parameters.score_offset, parameters.score_step = units.score_offset, units.score_step
        handle = Handle()
        lib.bmx_integer_mixture_create(parameters, handle)
        self._adopt(handle)

    def _adopt(self, handle: Handle) -> None:
        self._handle = handle
        self._own(handle, lib.bmx_integer_mixture_free)
        self._view = view = IntegerParameters()
        lib.bmx_integer_mixture_parameters(handle, view)
        self._shape = (view.n_states, view.n_components, view.n_columns)

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.means, self.inverse_variances, self.constants, self.units
        return IntegerMixture, arguments, {"_names": self._names}

    def __repr__(self) -> str:
        return "<IntegerMixture of {} states, {} components, {} features>".format(*self._shape)

    @property
    def means(self) -> NDArray[np.uint8]:
        """A copy, of shape (n_states, n_components, n_features)."""
        return copy_from(self._view.means, self._shape, np.uint8)

    @property
    def inverse_variances(self) -> NDArray[np.uint8] | NDArray[np.uint16]:
        """A copy, of the same shape."""
        dtype = next(key for key, code in DTYPE_CODES.items() if code == self._view.variance_dtype)
        return copy_from(self._view.inverse_variances, self._shape, dtype)

    @property
    def constants(self) -> NDArray[np.uint32]:
        """A copy, of shape (n_states, n_components)."""
        return copy_from(self._view.constants, self._shape[:2], np.uint32)

    @property
    def units(self) -> Units | None:
        """What the integers stand for, if that is known."""
        view, shape = self._view, self._shape[2:]
        if not view.steps:
            return None
        offsets, steps = copy_from(view.offsets, shape), copy_from(view.steps, shape)
        return Units(offsets, steps, view.score_offset, view.score_step)

    def features(self, X: ArrayLike) -> NDArray[np.uint8]:
        """Return the nearest features to rows in the models' units."""
        check_same_names(X, self._names, "X")
        rows = Rows(X)
        features = np.empty((rows.n_rows, rows.n_columns), np.uint8)
        lib.bmx_quantize_rows(self._handle, rows.struct, address(features))
        return features

    def score(
        self, features: ArrayLike, max_score: int = _NO_LIMIT, *, n_threads: int | None = None
    ) -> NDArray[np.uint32]:
        """Return each state's least score for each row, of shape (n_states, n_samples).

        A component's score is its constant plus the sum of (feature - mean)**2 * inverse_variance.
        Lower is better, and none is above `max_score`.
        """
        limit = int(as_integers(max_score, np.uint32, "max_score"))
        return self._score(features, limit, n_threads, np.uint32)

    def predict(self, features: ArrayLike, *, n_threads: int | None = None) -> IndexArray:
        """Return the component that has each of those scores. Ties go to the lower index."""
        return self._score(features, _NO_LIMIT, n_threads, np.int64)

    def compare(self, models: Mixture | Sequence[Mixture], X: ArrayLike) -> Report:
        """Score the rows with this mixture and with its models, and report the loss."""
        states = _as_states(models)
        for state in states:
            check_names(state, X)
        fitted, rows, found = [state._model() for state in states], Rows(X), QuantizeReport()
        with Computation(None, None) as compute:
            lib.bmx_quantize_compare(
                self._handle, _handles(fitted), len(fitted), rows.struct, compute, found
            )
        return Report(*(getattr(found, name) for name in Report._fields))

    def _score(
        self, features: ArrayLike, max_score: int, n_threads: int | None, dtype: DTypeLike
    ) -> NDArray[Any]:
        x = as_integers(features, np.uint8, "features")
        if x.ndim != 2:
            raise ValueError(f"features must have the shape (n_samples, n_features), not {x.shape}")
        rows = _capi.Rows(
            data=address(x), dtype=DTYPE_CODES[x.dtype], n_rows=x.shape[0], n_columns=x.shape[1]
        )
        out = np.empty((self._shape[0], len(x)), dtype)
        outputs = (address(out), None) if dtype is np.uint32 else (None, address(out))
        with Computation(None, check_threads(n_threads)) as compute:
            lib.bmx_integer_score(self._handle, rows, max_score, compute, *outputs)
        return out


def quantize(
    models: Mixture | Sequence[Mixture], variance_dtype: DTypeLike = np.uint16
) -> IntegerMixture:
    """Quantise a fitted diag or spherical mixture, or one for each state.

    `variance_dtype` is uint8 or uint16. The result's `compare` tells what this costs on given rows.
    """
    if np.dtype(variance_dtype) not in DTYPE_CODES:
        raise ValueError(f"variance_dtype must be uint8 or uint16, not {np.dtype(variance_dtype)}")
    fitted, handle = [state._model() for state in _as_states(models)], Handle()
    lib.bmx_quantize(_handles(fitted), len(fitted), DTYPE_CODES[np.dtype(variance_dtype)], handle)
    mixture = IntegerMixture.__new__(IntegerMixture)
    mixture._adopt(handle)
    mixture._names = fitted[0].column_names()
    return mixture
