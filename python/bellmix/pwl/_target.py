"""The function that a table stands for, as the library takes it."""

import ctypes
import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from bellmix._capi import lib
from bellmix._capi.computation import Callbacks
from bellmix._capi.fixed import FUNCTIONS, Batch, BatchFunction, Target
from bellmix._input.arrays import Float64Array, as_doubles
from bellmix.typing import PwlFunction

Function = PwlFunction | Callable[[Any], Any]
Range = tuple[float, float]

_MANY_INPUTS = 2**26


def as_number(value: Any, name: str) -> float:
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def _view(pointer: int, count: int) -> Float64Array:
    return np.frombuffer(memoryview((ctypes.c_double * count).from_address(pointer)))


class _Caller:
    """Calls a function on whole arrays or, if it takes only numbers, on one at a time."""

    def __init__(self, function: Callable[[Any], Any], n_inputs: float) -> None:
        self._function, self._n_inputs = function, n_inputs
        self._takes_arrays: bool | None = None

    def _decide(self, x: float) -> bool:
        try:
            self._function(np.array([x, x]))
        except (TypeError, ValueError):
            self._function(x)
            if self._n_inputs > _MANY_INPUTS:
                warnings.warn(
                    f"the function takes one number at a time, and will be called for each of "
                    f"{self._n_inputs:.3g} inputs. To save minutes, give a domain, pass "
                    "monotone=True if it is so, or write it for NumPy arrays.",
                    RuntimeWarning,
                    stacklevel=5,
                )
            return False
        return True

    def __call__(self, batch: Batch) -> None:
        x = _view(batch.x, batch.n).copy()  # the function may change it, or keep it
        with np.errstate(all="ignore"):  # overflow is clamped, and the library reports NaN
            if self._takes_arrays is None:
                self._takes_arrays = self._decide(float(x[0]))
            y = self._function(x) if self._takes_arrays else list(map(self._function, x.tolist()))
        if y is None:
            raise TypeError("the function returned None")
        values = as_doubles(y, "the function's result")
        if values.shape not in ((), x.shape):
            raise ValueError(f"the function gave the shape {values.shape} for {x.shape}")
        _view(batch.y, batch.n)[:] = values


class TargetScope(Callbacks):
    """A context that gives the bmx_pwl_target for one call, and raises what its function raised."""

    def __init__(
        self,
        function: Function,
        scales: Range,
        domain: Range | None,
        negative_slope: float | None,
        clip: Range | None,
        monotone: bool,
    ) -> None:
        super().__init__()
        self._target = target = Target()
        lib.bmx_pwl_target_init(target, target.size)
        target.scale_in, target.scale_out = scales
        target.monotone = bool(monotone)
        if domain is not None:
            target.domain = tuple(as_doubles(domain, "domain", (2,)))
        name = function.lower().replace("-", "_") if isinstance(function, str) else None
        if name in FUNCTIONS:
            target.function = FUNCTIONS.index(name)
        elif callable(function):
            n_inputs = min(2**32, (target.domain[1] - target.domain[0]) * target.scale_in)
            callback = self.relay(_Caller(function, 0 if monotone else n_inputs))
            target.function, target.custom = len(FUNCTIONS), BatchFunction(callback)
        else:
            raise ValueError(f"function must be callable or in {list(FUNCTIONS)}, not {function!r}")
        if negative_slope is not None:
            if name != "leaky_relu":
                raise ValueError("negative_slope is for the function 'leaky_relu'")
            target.negative_slope = as_number(negative_slope, "negative_slope")
        if clip is not None:
            if name != "clip":
                raise ValueError("clip is for the function 'clip'")
            target.clip = tuple(as_doubles(clip, "clip", (2,)))

    def __enter__(self) -> Target:
        return self._target
