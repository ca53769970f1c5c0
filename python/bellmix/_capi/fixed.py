"""A mirror of pwl.h, pwl_design.h and integer_mixture.h."""

import ctypes
from ctypes import POINTER, c_bool, c_double, c_int, c_int32, c_size_t, c_uint32, c_void_p
from typing import Any

import numpy as np

from bellmix._capi import DTYPES, STATUS, Compute, Handle, Rows, Sized, declare, members

FUNCTIONS = ("sigmoid", "tanh", "relu", "leaky_relu", "identity", "clip", "exp", "log", "softplus")
NO_LIMIT = -1.0
DTYPE_CODES: dict[np.dtype[Any], int] = {
    np.dtype(name): DTYPES.index(name) for name in ("uint8", "uint16")
}


class Region(ctypes.Structure):
    _fields_ = members((c_size_t, "n_rows n_columns first_row last_row first_column last_column"))


class Batch(ctypes.Structure):
    _fields_ = members((c_size_t, "n"), (c_void_p, "x y"))


# The C type has a second argument, the context, which a callee is free not to read.
BatchFunction = ctypes.CFUNCTYPE(c_int, POINTER(Batch))


class Target(Sized):
    _fields_ = members(
        (c_int, "function"),
        (c_double, "scale_in scale_out"),
        (c_double * 2, "domain"),
        (c_double, "negative_slope"),
        (c_double * 2, "clip"),
        (BatchFunction, "custom"),
        (c_void_p, "context"),
        (c_bool, "monotone"),
    )


class PwlError(Sized):
    _fields_ = members(
        (c_double, "max_error max_error_percent"),
        (c_int32, "worst_input"),
        (c_double, "lowest highest"),
    )


class PwlOptions(Sized):
    _fields_ = members(
        (c_size_t, "segments"), (c_double, "max_error max_error_percent"), (c_bool, "uniform")
    )


class IntegerParameters(Sized):
    _fields_ = members(
        (c_size_t, "n_states n_components n_columns"),
        (c_void_p, "means inverse_variances"),
        (c_int, "variance_dtype"),
        (c_void_p, "constants"),
        (c_size_t, "constants_stride"),
        (c_void_p, "offsets steps"),
        (c_double, "score_offset score_step"),
    )


class QuantizeReport(Sized):
    _fields_ = members((c_double, "same_label mean_error max_error clipped saturated"))


_MADE, _COMPUTE, _COUNT = POINTER(Handle), POINTER(Compute), POINTER(c_size_t)
_TARGET, _ERROR, _ROWS = POINTER(Target), POINTER(PwlError), POINTER(Rows)

declare(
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
    }
)
