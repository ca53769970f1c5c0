/* Designing a table for a function, and finding a table's true error. */
#ifndef BELLMIX_PWL_DESIGN_H
#define BELLMIX_PWL_DESIGN_H

#include "bellmix/pwl.h"

typedef enum {
    BMX_FUNCTION_SIGMOID = 0,
    BMX_FUNCTION_TANH = 1,
    BMX_FUNCTION_RELU = 2,
    BMX_FUNCTION_LEAKY_RELU = 3,
    BMX_FUNCTION_IDENTITY = 4,
    BMX_FUNCTION_CLIP = 5,
    BMX_FUNCTION_EXP = 6,
    BMX_FUNCTION_LOG = 7,
    BMX_FUNCTION_SOFTPLUS = 8,
    BMX_FUNCTION_CUSTOM = 9
} bmx_function;

typedef struct {
    size_t n;
    const double *x;
    double *y;
} bmx_function_batch;

/* Sets y[i] to the function of x[i] for i < n, the same at every call. Runs on the calling thread.
 * A nonzero result ends the call with BMX_ERR_CANCELLED. */
typedef int (*bmx_function_fn)(const bmx_function_batch *batch, void *context);

/* What a table stands for: scale_out f(input / scale_in), clamped to the int16 range. */
typedef struct {
    size_t size;
    bmx_function function;
    double scale_in;  /* default 2048 */
    double scale_out; /* default 2048 */
    /* The least and greatest input / scale_in that matter. The default, from -INFINITY to INFINITY,
     * is all of int32; exp and log need less. */
    double domain[2];
    double negative_slope; /* of leaky ReLU; default 0.01 */
    double clip[2];        /* default -50 and 50 */
    bmx_function_fn custom;
    void *context; /* handed to custom */
    /* A promise that `custom` never falls, or never rises, in the domain. Without it, `custom` is
     * evaluated at every input of the domain. */
    bool monotone;
} bmx_pwl_target;

/* Fills in the defaults. Pass sizeof *target. */
BMX_API void bmx_pwl_target_init(bmx_pwl_target *target, size_t size);

/* A table's error over every integer input in the domain, in the function's units. */
typedef struct {
    size_t size;
    double max_error;
    double max_error_percent; /* GNA's: of the function's range on one side of 0 */
    int32_t worst_input;      /* one that has max_error */
    double lowest, highest;   /* the extremes of table - function */
} bmx_pwl_error;

#define BMX_NO_LIMIT (-1.0)

/* With a limit on the error, the design has the fewest segments that meet it, up to `segments`.
 * With `segments` alone, it has the least error. With neither, the limit is 1 percent. */
typedef struct {
    size_t size;
    size_t segments;          /* the most, flat ends included; default 0, which is not to say */
    double max_error;         /* default BMX_NO_LIMIT */
    double max_error_percent; /* default BMX_NO_LIMIT; give at most one of the two */
    bool uniform;             /* `segments` segments that join equally spaced points on the curve */
} bmx_pwl_options;

/* Fills in the defaults. Pass sizeof *options. */
BMX_API void bmx_pwl_options_init(bmx_pwl_options *options, size_t size);

/* Designs a table. `options` may be null, and so may `error` (else set its size first).
 * A limit that cannot be met is BMX_ERR_LIMIT, and the message gives the least error that can.
 * NaN from the function is BMX_ERR_DATA. */
BMX_API bmx_status bmx_pwl_design(const bmx_pwl_target *target, const bmx_pwl_options *options,
                                  const bmx_compute *compute, bmx_pwl **table,
                                  bmx_pwl_error *error);

/* Finds the error of any table. Set error->size first. */
BMX_API bmx_status bmx_pwl_measure(const bmx_pwl *table, const bmx_pwl_target *target,
                                   const bmx_compute *compute, bmx_pwl_error *error);

/* The float32 reference: the function itself, computed in float64 and rounded once, on a region.
 * The scales and the domain play no part, and nothing is clamped. y may equal x. */
BMX_API bmx_status bmx_pwl_reference(const bmx_pwl_target *target, const float *x,
                                     const bmx_region *region, float *y);

#endif
