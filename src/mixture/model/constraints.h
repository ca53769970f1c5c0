/* The constraints of Celeux and Govaert (1995). They write covariance j as v D A D', for a volume
 * v, a diagonal shape A of determinant 1, and an orientation D, and make some of those equal in
 * all components.
 *
 * Each function replaces k scatter matrices S by the covariances C that are allowed and minimise
 * the sum of w (log det C + tr(C^-1 S)). It is false if the scatters are too singular for that. */
#ifndef BMX_MIXTURE_CONSTRAINTS_H
#define BMX_MIXTURE_CONSTRAINTS_H

#include "bellmix/status.h"

typedef struct {
    size_t k, d;
    size_t size;           /* of one scatter: d d, or d for its diagonal, or 1 */
    double *values;        /* [k][size] */
    const double *weights; /* [k] w, summing to 1 */
    /* Null, or covariances from which an iteration starts. If they are allowed, the result is at
     * least as likely. */
    const double *previous;
    double *volumes; /* [k] theirs, to a common factor, or else ones; may be overwritten */
    bool rough;      /* a few iterations will do, since more M-steps follow */
    int threads;
    double *scratch; /* bmx_constraint_scratch() values */
} bmx_scatters;

static inline size_t bmx_constraint_scratch(size_t k, size_t d, size_t size)
{
    return (k + 4) * size + 2 * k * d;
}

typedef bool bmx_constraint(const bmx_scatters *scatters);

/* In scales.c, for scatters of any size. */
bmx_constraint bmx_equal_covariances, bmx_proportional_covariances, bmx_equal_volumes;

/* In axes.c, for matrices. */
bmx_constraint bmx_equal_eigenvalues, bmx_proportional_eigenvalues, bmx_equal_axes,
    bmx_equal_axes_and_volumes;

#endif
