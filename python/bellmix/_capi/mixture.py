"""The mirror of the headers for models, their fits and their uses."""

import ctypes
import sys
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint, c_void_p
from enum import IntEnum

from bellmix._capi import STATUS, Compute, Handle, Rows, Sized, declare, members

ALGORITHMS = ("auto", "em")
STARVED, COLLAPSED = 1, 2  # bits of a component's condition
# What "auto" is in FitOptions.
AUTO = {"tol": -sys.float_info.max, "max_iter": c_size_t(-1).value, "reg_covar": -1.0}
DF_AUTO = -1.0
STARTS = ("kmeans", "k-means++", "random_from_data", "random")
WEIGHT_PRIORS = ("dirichlet_process", "dirichlet_distribution")
PARAMETER_NAMES = ("weights", "means", "covariances")  # the bits of `freeze` and of `update`


class Representation(IntEnum):  # bmx_spread
    COVARIANCES = 0
    PRECISIONS = 1
    PRECISION_FACTORS = 2


class FormInfo(Sized):
    _fields_ = members(
        (c_char_p, "name"),
        (c_int, "layout"),
        (c_size_t, "n_axes"),
        (c_size_t * 3, "shape"),
        (c_size_t, "n_parameters"),
        (c_char_p, "code"),
    )


class Parameters(Sized):
    _fields_ = members(
        (c_int, "covariance"),
        (c_size_t, "n_components n_columns"),
        (c_void_p, "weights means spread"),
        (c_int, "form"),
        (c_void_p, "determinants log_determinants reg_covar"),
        (POINTER(c_char_p), "column_names"),
        (c_bool, "unnormalized"),
        (c_double, "noise_weight"),
        (c_void_p, "noise_box df"),
        (c_bool, "fixed_df"),
        (c_void_p, "loadings"),
        (c_size_t, "n_factors"),
    )


class Outputs(Sized):
    _fields_ = members(
        (c_void_p, "log_density labels responsibilities log_responsibilities mahalanobis"),
        (c_size_t, "n_top"),
        (c_void_p, "top_components top_log_joint"),
        (c_bool, "ignore_weights check_late"),
    )


class Criteria(Sized):
    _fields_ = members((c_double, "log_likelihood bic aic"))


class Prior(Sized):
    _fields_ = members(
        (c_int, "weight_prior"),
        (c_double, "weight_concentration mean_precision"),
        (c_void_p, "mean"),
        (c_double, "degrees_of_freedom"),
        (c_void_p, "covariance"),
    )


class Posterior(Sized):
    _fields_ = members(
        (c_int, "weight_prior"),
        (c_void_p, "concentrations remainders mean_precisions degrees_of_freedom"),
    )


class FitOptions(Sized):
    _fields_ = members(
        (c_size_t, "n_components"),
        (c_int, "covariance start"),
        (POINTER(Parameters), "init"),
        (c_size_t, "restarts"),
        (ctypes.c_uint64, "seed"),
        (c_size_t, "max_iter"),
        (c_double, "tol previous_lower_bound reg_covar"),
        (c_uint, "freeze"),
        (POINTER(c_char_p), "column_names"),
        (c_bool, "keep_if_cancelled"),
        (POINTER(Prior), "prior"),
        (c_int, "algorithm"),
        (POINTER(ctypes.c_int64), "labels start_labels"),
        (POINTER(c_double), "start_responsibilities"),
        (c_char_p, "freeze_each"),
        (c_bool, "noise"),
        (c_double, "df"),
        (c_size_t, "n_factors"),
    )


class FitReport(ctypes.Structure):
    _fields_ = members(
        (c_size_t, "restart n_iter"),
        (c_bool, "converged"),
        (c_double, "lower_bound"),
        (POINTER(c_double), "lower_bounds"),
        (POINTER(ctypes.c_uint8), "conditions"),
        (POINTER(c_double), "column_variances"),
        (c_double, "total_weight"),
        (c_bool, "cancelled"),
        (POINTER(Prior), "prior"),
        (POINTER(Posterior), "posterior"),
        (c_int, "collapse_cause"),
        (c_size_t, "collapse_column"),
        (c_char_p, "collapse_message"),
    )


class Online(Sized):
    _fields_ = members(
        (c_double, "learning_decay"), (c_size_t, "n_steps"), (c_double, "total_weight lower_bound")
    )


class AdaptOptions(Sized):
    _fields_ = members((c_uint, "update"), (c_double, "tau_weights tau_means tau_covariances"))


_ROWS, _COMPUTE, _MADE = POINTER(Rows), POINTER(Compute), POINTER(Handle)
_WORK, _FIT = (_ROWS, _COMPUTE), (_ROWS, POINTER(FitOptions), _COMPUTE)

_SIGNATURES = {
    "bmx_form_count": (c_size_t,),
    "bmx_form_describe": (STATUS, c_uint, c_size_t, c_size_t, POINTER(FormInfo)),
    "bmx_model_create": (STATUS, POINTER(Parameters), _MADE),
    "bmx_model_free": (None, Handle),
    "bmx_model_parameters": (STATUS, Handle, POINTER(Parameters)),
    "bmx_model_n_parameters": (c_size_t, Handle),
    "bmx_model_form": (c_uint, Handle),
    "bmx_model_spread": (STATUS, Handle, c_int, c_void_p),
    "bmx_model_save_as": (STATUS, Handle, c_char_p, c_int),
    "bmx_model_load": (STATUS, c_char_p, _MADE),
    "bmx_sample": (STATUS, Handle, ctypes.c_uint64, ctypes.c_uint64, c_size_t, c_void_p, c_void_p),
    "bmx_evaluate": (STATUS, Handle, *_WORK, POINTER(Outputs)),
    "bmx_log_density_gradient": (STATUS, Handle, *_WORK, c_void_p),
    "bmx_log_likelihood": (STATUS, Handle, *_WORK, POINTER(c_double), POINTER(c_double)),
    "bmx_model_free_parameters": (c_size_t, Handle, c_uint, c_char_p),
    "bmx_information_criteria": (STATUS, Handle, c_size_t, *_WORK, POINTER(Criteria)),
    "bmx_fit_with_checkpoint": (STATUS, *_FIT, c_char_p, _MADE, POINTER(POINTER(FitReport))),
    "bmx_partial_fit": (STATUS, Handle, *_FIT, POINTER(Online), _MADE),
    "bmx_adapt": (STATUS, Handle, _ROWS, POINTER(AdaptOptions), _COMPUTE, _MADE),
    "bmx_variational_model": (STATUS, Handle, POINTER(Posterior), _MADE),
    "bmx_marginal": (STATUS, Handle, POINTER(c_size_t), c_size_t, _MADE),
    "bmx_condition": (STATUS, Handle, POINTER(c_size_t), c_void_p, c_size_t, _MADE),
    "bmx_regress": (STATUS, Handle, POINTER(c_size_t), c_size_t, *_WORK, c_void_p, c_void_p),
    "bmx_impute": (STATUS, Handle, *_WORK, c_void_p, c_void_p),
    "bmx_fit_report_free": (None, POINTER(FitReport)),
}
declare(_SIGNATURES)
