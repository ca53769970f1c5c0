"""The mirror of bootstrap.h."""

from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_double,
    c_int64,
    c_size_t,
    c_uint,
    c_uint64,
    c_void_p,
)

from bellmix._capi import STATUS, Compute, Handle, Rows, Sized, declare, members


class BootstrapOptions(Sized):
    _fields_ = members(
        (c_size_t, "n_replicates"),
        (c_double, "confidence"),
        (c_uint64, "seed"),
        (c_double, "reg_covar"),
        (POINTER(c_int64), "labels"),
    )


class BootstrapResult(Structure):
    _fields_ = members(
        (c_size_t, "n_values n_kept n_dropped"),
        (c_void_p, "replicates standard_errors lower upper"),
    )


class RatioTestOptions(Sized):
    _fields_ = members(
        (c_uint, "covariance"),
        (c_size_t, "max_components n_replicates"),
        (c_double, "alpha"),
        (c_uint64, "seed"),
        (c_double, "reg_covar"),
    )


class RatioTestResult(Structure):
    _fields_ = members(
        (c_size_t, "n_components"),
        (c_bool, "collapsed"),
        (c_size_t, "n_tests"),
        (POINTER(c_double), "statistics p_values"),
        (POINTER(c_size_t), "n_dropped"),
    )


_ROWS, _COMPUTE = POINTER(Rows), POINTER(Compute)
_ERRORS, _TESTS = POINTER(BootstrapResult), POINTER(RatioTestResult)

declare(
    {
        "bmx_bootstrap": (
            STATUS,
            Handle,
            _ROWS,
            POINTER(BootstrapOptions),
            _COMPUTE,
            POINTER(_ERRORS),
        ),
        "bmx_bootstrap_free": (None, _ERRORS),
        "bmx_likelihood_ratio_test": (
            STATUS,
            _ROWS,
            POINTER(RatioTestOptions),
            _COMPUTE,
            POINTER(_TESTS),
        ),
        "bmx_ratio_test_free": (None, _TESTS),
    }
)
