/* A target as the designer sees it: output steps, clamped to int16, at integer inputs. */
#ifndef BMX_FIXED_CURVE_H
#define BMX_FIXED_CURVE_H

#include "bellmix/pwl_design.h"

enum { BMX_CURVE_BATCH = 1 << 14 };

typedef struct {
    bmx_pwl_target target; /* `monotone` is set for the built-in functions, which all are */
    bmx_compute compute;
    int64_t first, last; /* the inputs in the domain */
    double last_pulse;
    double *inputs, *values; /* [BMX_CURVE_BATCH + 1] */
    double *arguments;       /* scratch, and the start of the one allocation */
} bmx_curve;

/* Checks the arguments. Close the curve whatever this returns. */
bmx_status bmx_curve_open(bmx_curve *curve, const bmx_pwl_target *target,
                          const bmx_compute *compute);
void bmx_curve_close(bmx_curve *curve);

/* Sets the first `count` values from the inputs, and reports progress. */
bmx_status bmx_curve_evaluate(bmx_curve *curve, size_t count);

#endif
