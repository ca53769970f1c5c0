/* When a GPU computes in float64 for rows that are not: a whole pass if the mixture fails one of
 * the first two tests, which are made as it is packed, and otherwise single distances: rough
 * ones, and those of a far row's likely components (kernels/finish.cl and cuda/float64.cuh). */
#ifndef BMX_GPU_PRECISION_H
#define BMX_GPU_PRECISION_H

#include <math.h>

#include "backend/backend.h"

/* 1 / deviation must leave room for its square, and the mean must be held to within a fraction of a
 * deviation by itself and its remainder. */
static inline bool bmx_float32_holds_column(double scale, double mean)
{
    return scale < 1e15 && scale > 1e-15 && fabs(mean) * scale < 1e9;
}

/* It must be held about as well as a typical squared distance is. */
static inline bool bmx_float32_holds_constant(double constant, size_t d)
{
    return constant == -INFINITY || fabs(constant) < 1024 + 4 * (double)d;
}

/* The squared distance q beyond which float32 scores component j too roughly; may be infinite. For
 * condition number c the error is up to 5e-8 c q, and a small d keeps a further margin. Scores may
 * err by 1e-3, or by 2e-6 q, which a low c always meets. */
static inline double bmx_rough_distance(const bmx_mixture *m, size_t j)
{
    const double c = m->condition_numbers[j], distance = 2800 * fmin(sqrt((double)m->d), 5) / c;
    return distance < 1000 || c > 12 ? distance : INFINITY;
}

#endif
