/* What a back end is told, for the gradients of rows' log densities.
 *
 * A row's gradient is a sum over components of the terms r u P (mean - x), for the responsibility
 * r, the precision P, and the u of bmx_student_weight(), which is 1 for a Gaussian. Noise has no
 * term. A back end takes the rows a block at a time: it evaluates r, and then sums the terms. */
#ifndef BMX_BACKEND_GRADIENT_H
#define BMX_BACKEND_GRADIENT_H

#include "backend/backend.h"

struct bmx_gradient {
    const double *floors;     /* [k] positive; a term whose r is below its floor is left out */
    const double *precisions; /* for GPUs alone: as bmx_model_spread() gives them */
    void *out;                /* [n][d] in the results' type, where the rows are */
};

#endif
