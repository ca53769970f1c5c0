"""The mirror of many.h."""

from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p

from bellmix._capi import STATUS, Compute, Handle, Sized, declare, members
from bellmix._capi.mixture import FitOptions, FitReport


class Outcome(Sized):
    _fields_ = members(
        (c_int, "status"),
        (c_char_p, "message"),
        (Handle, "model"),
        (POINTER(FitReport), "report"),
        (c_double, "log_likelihood bic aic"),
    )


class Stacked(Sized):
    _fields_ = members(
        (c_void_p, "status weights means covariances log_determinants reg_covar"),
        (c_void_p, "noise_weight noise_box df loadings log_likelihood bic aic"),
        (c_void_p, "total_weight n_iter converged conditions lower_bounds"),
    )


declare(
    {
        "bmx_fit_many": (
            STATUS,
            c_void_p,
            c_size_t,
            POINTER(FitOptions),
            POINTER(Compute),
            POINTER(Handle),
        ),
        "bmx_fits_free": (None, Handle),
        "bmx_fits_outcome": (STATUS, Handle, c_size_t, POINTER(Outcome)),
        "bmx_fits_stack": (STATUS, Handle, POINTER(Stacked)),
    }
)
