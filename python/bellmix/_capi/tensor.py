"""The mirror of tensor.h and graph.h."""

import ctypes
import operator
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int32, c_size_t, c_uint32, c_void_p

from bellmix._capi import STATUS, Compute, Handle, Sized, declare, members

MAX_RANK = 8
ALL_AXES = 0xFFFFFFFF
BATCH = c_size_t(-1).value


class Tensor(Sized):
    _fields_ = members(
        (c_void_p, "data"),
        (c_size_t, "offset rank"),
        (c_size_t * MAX_RANK, "shape"),
        (ctypes.c_int64 * MAX_RANK, "strides"),
        (c_bool, "strided on_device"),
        (c_int, "dtype"),
        (ctypes.c_float, "scale"),
        (c_int32, "zero_point"),
    )

    def quantize(self, scale: float | None, zero_point: int, name: str) -> None:
        """Set the quantisation, refusing values that its C types would change."""
        if scale is not None:
            self.scale = scale
            if not self.scale:
                raise ValueError(f"the scale of {name} is {scale}; it must be from 1e-30 to 1e+30")
        self.zero_point = operator.index(zero_point)
        if self.zero_point != zero_point:
            raise ValueError(
                f"the zero point of {name} is {zero_point}, which its type cannot hold"
            )


_TENSOR = POINTER(Tensor)
_SOFTMAX = (STATUS, _TENSOR, c_uint32, POINTER(Compute), _TENSOR)
_NODE = (STATUS, Handle, c_char_p)

declare(
    {
        "bmx_softmax": _SOFTMAX,
        "bmx_log_softmax": _SOFTMAX,
        "bmx_logsumexp": _SOFTMAX,
        "bmx_squared_difference": (STATUS, _TENSOR, _TENSOR, POINTER(Compute), _TENSOR),
        "bmx_graph_create": (STATUS, POINTER(Handle)),
        "bmx_graph_free": (None, Handle),
        "bmx_graph_input": (*_NODE, _TENSOR),
        "bmx_graph_softmax": (*_NODE, c_char_p, c_uint32),
        "bmx_graph_log_softmax": (*_NODE, c_char_p, c_uint32),
        "bmx_graph_logsumexp": (*_NODE, c_char_p, c_uint32, c_bool),
        "bmx_graph_squared_difference": (*_NODE, c_char_p, c_char_p, ctypes.c_float, c_int32),
        "bmx_graph_mixture": (*_NODE, c_char_p, Handle),
        "bmx_graph_pwl": (*_NODE, c_char_p, Handle),
        "bmx_graph_output": _NODE,
        "bmx_graph_compile": (STATUS, Handle, c_size_t, POINTER(Compute), POINTER(Handle)),
        "bmx_program_free": (None, Handle),
        "bmx_program_tensor": (*_NODE, _TENSOR),
        "bmx_program_run": (STATUS, Handle, c_size_t, POINTER(c_char_p), POINTER(_TENSOR)),
    }
)
