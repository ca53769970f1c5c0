"""The mirror of select.h."""

from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint64

from bellmix._capi import STATUS, Compute, Handle, Rows, Sized, declare, lib

CRITERIA = ("bic", "aic", "icl")
MAX_COUNTS = 1024


class SelectOptions(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("n_components", POINTER(c_size_t)),
        ("n_counts", c_size_t),
        ("covariances", c_uint),
        ("criterion", c_int),
        ("start", c_int),
        ("restarts", c_size_t),
        ("seed", c_uint64),
        ("max_iter", c_size_t),
        ("tol", c_double),
        ("reg_covar", c_double),
        ("column_names", POINTER(c_char_p)),
    )


class Candidate(Sized):
    _fields_ = (
        ("size", c_size_t),
        ("n_components", c_size_t),
        ("covariance", c_int),
        ("flaw", c_int),
        ("column", c_size_t),
        ("model", Handle),
        ("n_dropped", c_size_t),
        ("n_parameters", c_size_t),
        ("log_likelihood", c_double),
        ("bic", c_double),
        ("aic", c_double),
        ("icl", c_double),
        ("n_iter", c_size_t),
        ("converged", c_bool),
        ("lower_bound", c_double),
    )


declare(
    lib,
    {
        "bmx_select": (
            STATUS,
            POINTER(Rows),
            POINTER(SelectOptions),
            POINTER(Compute),
            POINTER(Handle),
        ),
        "bmx_selection_free": (None, Handle),
        "bmx_selection_count": (c_size_t, Handle),
        "bmx_selection_candidate": (STATUS, Handle, c_size_t, POINTER(Candidate)),
    },
)
