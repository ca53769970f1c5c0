"""A mirror of pwl.h, pwl_design.h and integer_mixture.h."""

import ctypes
from ctypes import POINTER, c_bool, c_double, c_int, c_int32, c_size_t, c_uint32, c_void_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bellmix._capi import DTYPES, STATUS, Compute, Handle, Rows, Sized, declare, lib
from bellmix._dlpack import is_on_gpu

FUNCTIONS = ("sigmoid", "tanh", "relu", "leaky_relu", "identity", "clip", "exp", "log", "softplus")
NO_LIMIT = -1.0
DTYPE_CODES: dict[np.dtype[Any], int] = {
    np.dtype(name): DTYPES.index(name) for name in ("uint8", "uint16")
}


class Region(ctypes.Structure):
    _fields_ = tuple(
        (name, c_size_t)
        for name in ("n_rows", "n_columns", "first_row", "last_row", "first_column", "last_column")
    )


class Batch(ctypes.Structure):
    _fields_ = (("n", c_size_t), ("x", c_void_p), ("y", c_void_p))


# The C type has a second argument, the context, which a callee is free not to read.
BatchFunction = ctypes.CFUNCTYPE(c_int, POINTER(Batch))


class Target(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("function", c_int),
        ("scale_in", c_double),
        ("scale_out", c_double),
        ("domain", c_double * 2),
        ("negative_slope", c_double),
        ("clip", c_double * 2),
        ("custom", BatchFunction),
        ("context", c_void_p),
        ("monotone", c_bool),
    )


class PwlError(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("max_error", c_double),
        ("max_error_percent", c_double),
        ("worst_input", c_int32),
        ("lowest", c_double),
        ("highest", c_double),
    )


class PwlOptions(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("segments", c_size_t),
        ("max_error", c_double),
        ("max_error_percent", c_double),
        ("uniform", c_bool),
    )


class IntegerParameters(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("n_states", c_size_t),
        ("n_components", c_size_t),
        ("n_columns", c_size_t),
        ("means", c_void_p),
        ("inverse_variances", c_void_p),
        ("variance_dtype", c_int),
        ("constants", c_void_p),
        ("constants_stride", c_size_t),
        ("offsets", c_void_p),
        ("steps", c_void_p),
        ("score_offset", c_double),
        ("score_step", c_double),
    )


class QuantizeReport(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("same_label", c_double),
        ("mean_error", c_double),
        ("max_error", c_double),
        ("clipped", c_double),
        ("saturated", c_double),
    )


_MADE, _COMPUTE, _COUNT = POINTER(Handle), POINTER(Compute), POINTER(c_size_t)
_TARGET, _ERROR, _ROWS = POINTER(Target), POINTER(PwlError), POINTER(Rows)

declare(
    lib,
    {
        "bmx_pwl_create": (STATUS, c_void_p, c_size_t, _MADE),
        "bmx_pwl_free": (None, Handle),
        "bmx_pwl_segments": (STATUS, Handle, POINTER(c_void_p), _COUNT),
        "bmx_pwl_apply_region": (
            STATUS,
            Handle,
            c_void_p,
            POINTER(Region),
            _COMPUTE,
            c_void_p,
            _COUNT,
        ),
        "bmx_pwl_encode": (STATUS, c_void_p, c_size_t, c_double, c_double, _MADE),
        "bmx_pwl_lines": (STATUS, Handle, c_double, c_double, c_void_p),
        "bmx_pwl_target_init": (None, _TARGET, c_size_t),
        "bmx_pwl_design": (STATUS, _TARGET, POINTER(PwlOptions), _COMPUTE, _MADE, _ERROR),
        "bmx_pwl_measure": (STATUS, Handle, _TARGET, _COMPUTE, _ERROR),
        "bmx_pwl_reference": (STATUS, _TARGET, c_void_p, POINTER(Region), c_void_p),
        "bmx_integer_mixture_create": (STATUS, POINTER(IntegerParameters), _MADE),
        "bmx_integer_mixture_free": (None, Handle),
        "bmx_integer_mixture_parameters": (STATUS, Handle, POINTER(IntegerParameters)),
        "bmx_integer_score": (STATUS, Handle, _ROWS, c_uint32, _COMPUTE, c_void_p, c_void_p),
        "bmx_quantize": (STATUS, POINTER(Handle), c_size_t, c_int, _MADE),
        "bmx_quantize_rows": (STATUS, Handle, _ROWS, c_void_p),
        "bmx_quantize_compare": (
            STATUS,
            Handle,
            POINTER(Handle),
            c_size_t,
            _ROWS,
            _COMPUTE,
            POINTER(QuantizeReport),
        ),
    },
)


def as_integers(values: ArrayLike, dtype: type[np.integer[Any]], name: str) -> NDArray[Any]:
    """Convert to a C-ordered array of that type, refusing what it would not hold exactly."""
    if is_on_gpu(values):
        raise TypeError(f"{name} is on a GPU, but this runs on the CPU")
    array, limits = np.asarray(values), np.iinfo(dtype)
    if array.size and not np.can_cast(array.dtype, dtype):
        if array.dtype.kind not in "iu":
            raise TypeError(f"{name} must be integers that fit {limits.dtype}, not {array.dtype}")
        for extreme in (int(array.min()), int(array.max())):
            if not limits.min <= extreme <= limits.max:
                raise ValueError(f"{name} has the value {extreme}, beyond {limits.dtype}")
    return np.require(array, dtype, ["C", "A"])
