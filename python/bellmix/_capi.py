"""The C library as ctypes sees it: a mirror of include/bellmix, with statuses as exceptions."""

import ctypes
import os
from ctypes import (
    POINTER,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_size_t,
    c_uint,
    c_uint8,
    c_uint64,
    c_void_p,
)
from enum import IntEnum
from functools import partial
from importlib.resources import files
from operator import attrgetter
from typing import Any

DTYPES = (
    "float64",
    "float32",
    "uint8",
    "float16",
    "bfloat16",
    "int8",
    "int16",
    "uint16",
    "int32",
    "uint32",
)
COVARIANCE_TYPES = ("full", "diag", "tied", "spherical")
STARTS = ("kmeans", "k-means++", "random_from_data", "random")
MISSING = ("error", "marginalize")
WEIGHT_PRIORS = ("dirichlet_process", "dirichlet_distribution")
PARAMETER_NAMES = ("weights", "means", "covariances")  # the bits of `freeze` and of `update`
REG_AUTO = -1.0


class Spread(IntEnum):
    COVARIANCES = 0
    PRECISIONS = 1
    PRECISION_FACTORS = 2


class Event(IntEnum):
    WORKING = 0
    STARTED = 1
    ITERATION = 2
    FINISHED = 3


class Sized(ctypes.Structure):
    """A struct that starts with its own size. Other members start at zero."""

    def __init__(self, **members: Any) -> None:
        super().__init__(ctypes.sizeof(self), **members)


class Rows(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("data", c_void_p),
        ("dtype", c_int),
        ("n_rows", c_size_t),
        ("n_columns", c_size_t),
        ("stride", c_size_t),
        ("weights", c_void_p),
        ("on_device", c_bool),
        ("missing", c_int),
        ("source", c_void_p),
    )


class Progress(ctypes.Structure):
    _fields_ = (
        ("event", c_int),
        ("restart", c_size_t),
        ("n_iter", c_size_t),
        ("lower_bound", c_double),
        ("change", c_double),
        ("converged", c_bool),
        ("done", c_double),
    )


# The C type has a second argument, the context, which a callee is free not to read.
ProgressFunction = ctypes.CFUNCTYPE(c_int, POINTER(Progress))


class Compute(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("device", c_char_p),
        ("n_threads", c_size_t),
        ("progress", ProgressFunction),
        ("context", c_void_p),
        ("queue", c_void_p),
    )


class Device(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("name", c_char * 32),
        ("description", c_char * 256),
        ("available", c_bool),
    )


class Parameters(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("covariance", c_int),
        ("n_components", c_size_t),
        ("n_columns", c_size_t),
        ("weights", c_void_p),
        ("means", c_void_p),
        ("spread", c_void_p),
        ("form", c_int),
        ("determinants", c_void_p),
        ("log_determinants", c_void_p),
        ("reg_covar", c_void_p),
        ("column_names", POINTER(c_char_p)),
        ("unnormalized", c_bool),
    )


class Outputs(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("log_density", c_void_p),
        ("labels", c_void_p),
        ("responsibilities", c_void_p),
        ("log_responsibilities", c_void_p),
        ("mahalanobis", c_void_p),
        ("n_top", c_size_t),
        ("top_components", c_void_p),
        ("top_log_joint", c_void_p),
        ("ignore_weights", c_bool),
        ("check_late", c_bool),
    )


class Prior(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("weight_prior", c_int),
        ("weight_concentration", c_double),
        ("mean_precision", c_double),
        ("mean", c_void_p),
        ("degrees_of_freedom", c_double),
        ("covariance", c_void_p),
    )


class Posterior(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("weight_prior", c_int),
        ("concentrations", c_void_p),
        ("remainders", c_void_p),
        ("mean_precisions", c_void_p),
        ("degrees_of_freedom", c_void_p),
    )


class FitOptions(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("n_components", c_size_t),
        ("covariance", c_int),
        ("start", c_int),
        ("init", POINTER(Parameters)),
        ("restarts", c_size_t),
        ("seed", c_uint64),
        ("max_iter", c_size_t),
        ("tol", c_double),
        ("previous_lower_bound", c_double),
        ("reg_covar", c_double),
        ("freeze", c_uint),
        ("column_names", POINTER(c_char_p)),
        ("keep_if_cancelled", c_bool),
        ("prior", POINTER(Prior)),
    )


class FitReport(ctypes.Structure):
    _fields_ = (
        ("restart", c_size_t),
        ("n_iter", c_size_t),
        ("converged", c_bool),
        ("lower_bound", c_double),
        ("lower_bounds", POINTER(c_double)),
        ("conditions", POINTER(c_uint8)),
        ("column_variances", POINTER(c_double)),
        ("total_weight", c_double),
        ("cancelled", c_bool),
        ("prior", POINTER(Prior)),
        ("posterior", POINTER(Posterior)),
    )


class Handle(c_void_p):
    """A pointer to one of the library's opaque objects."""


class Owner:
    """Frees one of those objects when it is collected."""

    _free: Any = int  # which does nothing, until there is an object

    # No Python code may run here: a Ctrl-C that arrived during it would be ignored.
    __del__ = property(attrgetter("_free"))

    def _own(self, handle: Handle, free: Any) -> None:
        self._free = partial(free, handle)


STATUS = object()
_WORK = (POINTER(Rows), POINTER(Compute))

# Each function's result, then its arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "bmx_last_error": (c_char_p,),
    "bmx_version": (c_char_p,),
    "bmx_device_count": (c_size_t,),
    "bmx_device_info": (STATUS, c_size_t, POINTER(Device)),
    "bmx_model_create": (STATUS, POINTER(Parameters), POINTER(Handle)),
    "bmx_model_free": (None, Handle),
    "bmx_model_parameters": (STATUS, Handle, POINTER(Parameters)),
    "bmx_model_spread": (STATUS, Handle, c_int, c_void_p),
    "bmx_model_save_as": (STATUS, Handle, c_char_p, c_int),
    "bmx_model_load": (STATUS, c_char_p, POINTER(Handle)),
    "bmx_sample": (STATUS, Handle, c_uint64, c_uint64, c_size_t, c_void_p, c_void_p),
    "bmx_evaluate": (STATUS, Handle, *_WORK, POINTER(Outputs)),
    "bmx_log_likelihood": (STATUS, Handle, *_WORK, POINTER(c_double), POINTER(c_double)),
    "bmx_bic": (c_double, Handle, c_double, c_double),
    "bmx_aic": (c_double, Handle, c_double),
    "bmx_fit_with_checkpoint": (
        STATUS,
        POINTER(Rows),
        POINTER(FitOptions),
        POINTER(Compute),
        c_char_p,
        POINTER(Handle),
        POINTER(POINTER(FitReport)),
    ),
    "bmx_variational_model": (STATUS, Handle, POINTER(Posterior), POINTER(Handle)),
    "bmx_marginal": (STATUS, Handle, POINTER(c_size_t), c_size_t, POINTER(Handle)),
    "bmx_condition": (STATUS, Handle, POINTER(c_size_t), c_void_p, c_size_t, POINTER(Handle)),
    "bmx_regress": (STATUS, Handle, POINTER(c_size_t), c_size_t, *_WORK, c_void_p, c_void_p),
    "bmx_impute": (STATUS, Handle, *_WORK, c_void_p, c_void_p),
    "bmx_fit_report_free": (None, POINTER(FitReport)),
}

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
    if "the data holds NaN" in message:
        message += '; estimators and select take it as a missing value with missing="marginalize"'
    raise _EXCEPTIONS.get(status, ValueError)(message)


def c_string(text: str | os.PathLike[str]) -> bytes:
    """Encode a name or a path, refusing one that C would cut short."""
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} contains a null character")
    return encoded


def declare(library: ctypes.CDLL, signatures: dict[str, tuple[Any, ...]]) -> None:
    """Give functions their result, then their arguments."""
    for name, (result, *arguments) in signatures.items():
        function = getattr(library, name)
        function.argtypes = arguments
        if result is STATUS:
            function.errcheck = check_status
        else:
            function.restype = result


lib = ctypes.CDLL(
    os.environ.get("BELLMIX_LIBRARY") or str(files("bellmix") / "libbellmix.so"), use_errno=True
)
declare(lib, _SIGNATURES)
