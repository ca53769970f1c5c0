"""The mirror of select.h."""

from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint8, c_uint64

from bellmix._capi import STATUS, Compute, Handle, Rows, Sized, declare, members

CRITERIA = ("bic", "aic", "icl")
MAX_COUNTS = 1024


class SelectOptions(Sized):
    _fields_ = members(
        (POINTER(c_size_t), "n_components"),
        (c_size_t, "n_counts"),
        (c_uint, "covariances"),
        (c_int, "criterion start"),
        (c_size_t, "restarts"),
        (c_uint64, "seed"),
        (c_size_t, "max_iter"),
        (c_double, "tol reg_covar"),
        (POINTER(c_char_p), "column_names"),
        (c_bool, "noise"),
        (c_double, "df"),
        (c_size_t, "n_factors"),
    )


class Candidate(Sized):
    _fields_ = members(
        (c_size_t, "n_components"),
        (c_int, "covariance flaw"),
        (c_size_t, "column"),
        (Handle, "model"),
        (c_size_t, "n_dropped n_parameters"),
        (c_double, "log_likelihood bic aic icl"),
        (c_size_t, "n_iter"),
        (c_bool, "converged"),
        (c_double, "lower_bound"),
        (POINTER(c_uint8), "conditions"),
    )


declare(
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
    }
)
