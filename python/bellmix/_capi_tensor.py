"""The mirror of tensor.h and graph.h."""

from ctypes import (
    POINTER,
    c_bool,
    c_char_p,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_void_p,
)

from bellmix._capi import STATUS, Compute, Handle, Sized, declare, lib

MAX_RANK = 8
ALL_AXES = 0xFFFFFFFF
BATCH = c_size_t(-1).value


class Tensor(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("data", c_void_p),
        ("offset", c_size_t),
        ("rank", c_size_t),
        ("shape", c_size_t * MAX_RANK),
        ("strides", c_int64 * MAX_RANK),
        ("strided", c_bool),
        ("on_device", c_bool),
        ("dtype", c_int),
        ("scale", c_float),
        ("zero_point", c_int32),
    )


_TENSOR = POINTER(Tensor)
_SOFTMAX = (STATUS, _TENSOR, c_uint32, POINTER(Compute), _TENSOR)
_NODE = (STATUS, Handle, c_char_p)

declare(
    lib,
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
        "bmx_graph_squared_difference": (*_NODE, c_char_p, c_char_p, c_float, c_int32),
        "bmx_graph_mixture": (*_NODE, c_char_p, Handle),
        "bmx_graph_pwl": (*_NODE, c_char_p, Handle),
        "bmx_graph_output": _NODE,
        "bmx_graph_compile": (STATUS, Handle, c_size_t, POINTER(Compute), POINTER(Handle)),
        "bmx_program_free": (None, Handle),
        "bmx_program_tensor": (*_NODE, _TENSOR),
        "bmx_program_run": (STATUS, Handle, c_size_t, POINTER(c_char_p), POINTER(_TENSOR)),
    },
)
