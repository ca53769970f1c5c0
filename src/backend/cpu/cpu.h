/* The CPU back end. */
#ifndef BMX_CPU_H
#define BMX_CPU_H

#include "backend/backend.h"

extern const bmx_backend bmx_cpu_backend;
extern const bmx_tensor_ops bmx_cpu_tensor_ops;

#define BMX_NO_COLUMN SIZE_MAX

/* Where the means and variances of holes go, given the rest of their rows. */
typedef struct {
    /* [d] each of the model's columns as a column of the rows, and of the outputs, or else
     * BMX_NO_COLUMN. If both are null, all three have the same columns, and the outputs get the
     * observed values too, with variance 0. */
    const size_t *sources, *targets;
    size_t width;
    void *means, *variances; /* [n][width] in the results' type; either may be null */
} bmx_imputation;

/* For a session of the CPU back end. */
bmx_status bmx_cpu_impute(bmx_session *session, const bmx_mixture *mixture,
                          const bmx_imputation *imputation);

#endif
