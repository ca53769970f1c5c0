"""The C library as ctypes sees it. The modules here mirror the headers in include/bellmix."""

import ctypes
import os
from ctypes import POINTER, c_bool, c_char, c_char_p, c_double, c_int, c_size_t, c_void_p
from enum import IntEnum
from functools import partial
from importlib.resources import files
from operator import attrgetter
from typing import Any

DTYPES = (
    *("float64", "float32", "uint8", "float16", "bfloat16"),
    *("int8", "int16", "uint16", "int32", "uint32"),
)
STANDARD_ERRORS, ERROR_COVARIANCES = 1, 2
MISSING = ("error", "marginalize")
NULL_STATE = 5


class Event(IntEnum):
    WORKING = 0
    STARTED = 1
    ITERATION = 2
    FINISHED = 3


def members(*declarations: tuple[Any, str]) -> list[tuple[str, Any]]:
    """A struct's `_fields_`, from declarations as in C: each a type, and the names that have it."""
    return [(name, kind) for kind, names in declarations for name in names.split()]


class Sized(ctypes.Structure):
    """A struct that starts with its own size. Other members start at zero."""

    _fields_ = members((c_size_t, "size"))

    def __init__(self, **values: Any) -> None:
        super().__init__(ctypes.sizeof(self), **values)


class Rows(Sized):
    _fields_ = members(
        (c_void_p, "data"),
        (c_int, "dtype"),
        (c_size_t, "n_rows n_columns stride"),
        (c_void_p, "weights"),
        (c_bool, "on_device"),
        (c_int, "missing"),
        (c_void_p, "source"),
        (c_int, "error_kind"),
        (c_void_p, "errors"),
        (c_size_t, "error_stride"),
    )


class Progress(ctypes.Structure):
    _fields_ = members(
        (c_int, "event"),
        (c_size_t, "restart n_iter"),
        (c_double, "lower_bound change"),
        (c_bool, "converged"),
        (c_double, "done"),
    )


# The C type has a second argument, the context, which a callee is free not to read.
ProgressFunction = ctypes.CFUNCTYPE(c_int, POINTER(Progress))


class Compute(Sized):
    _fields_ = members(
        (c_char_p, "device"),
        (c_size_t, "n_threads"),
        (ProgressFunction, "progress"),
        (c_void_p, "context queue"),
    )


class Device(Sized):
    _fields_ = members((c_char * 32, "name"), (c_char * 256, "description"), (c_bool, "available"))


class Handle(c_void_p):
    """A pointer to one of the library's opaque objects."""


class Owner:
    """Frees one of those objects when it is collected."""

    _free: Any = int  # which does nothing, until there is an object

    # Not a Python function: exceptions in __del__ are ignored, so a Ctrl-C there would be lost.
    __del__ = property(attrgetter("_free"))

    def _own(self, handle: Handle, free: Any) -> None:
        self._free = partial(free, handle)


STATUS = object()  # as a function's result: raise unless it is BMX_OK
_ERR_IO = 6
_EXCEPTIONS = {5: MemoryError, 8: RuntimeError}  # BMX_ERR_MEMORY and BMX_ERR_DEVICE


def check_status(status: int, *_: Any) -> int:
    """Raise the exception that stands for a bmx_status, with the library's message."""
    if status == 0:
        return status
    errno = ctypes.get_errno()
    message = lib.bmx_last_error().decode(errors="replace")
    if status == _ERR_IO:
        raise OSError(errno, message)
    raise _EXCEPTIONS.get(status, ValueError)(message)


def c_string(text: str | os.PathLike[str]) -> bytes:
    """Encode a name or a path, refusing one that C would cut short."""
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} contains a null character")
    return encoded


def declare(signatures: dict[str, tuple[Any, ...]]) -> None:
    """Give functions their result, then their arguments."""
    for name, (result, *arguments) in signatures.items():
        function = getattr(lib, name)
        function.argtypes = arguments
        if result is STATUS:
            function.errcheck = check_status
        else:
            function.restype = result


lib = ctypes.CDLL(
    os.environ.get("BELLMIX_LIBRARY") or str(files("bellmix") / "libbellmix.so"), use_errno=True
)
declare(
    {
        "bmx_last_error": (c_char_p,),
        "bmx_version": (c_char_p,),
        "bmx_find_nulls": (STATUS, POINTER(Rows), c_void_p, c_void_p),
        "bmx_device_count": (c_size_t,),
        "bmx_device_info": (STATUS, c_size_t, POINTER(Device)),
    }
)
