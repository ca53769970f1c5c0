/* The functions that tables stand for, in float64. */
#ifndef BMX_FIXED_FUNCTION_H
#define BMX_FIXED_FUNCTION_H

#include "bellmix/pwl_design.h"

/* Copies the caller's target, and checks the function and its parameters. */
bmx_status bmx_import_target(bmx_pwl_target *ours, const bmx_pwl_target *theirs);

/* Sets y[i] to the function of x[i]. */
bmx_status bmx_call_function(const bmx_pwl_target *target, const double *x, size_t n, double *y);

#endif
