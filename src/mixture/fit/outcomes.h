/* What bmx_fit_many() gives: an outcome for each set. */
#ifndef BMX_MIXTURE_OUTCOMES_H
#define BMX_MIXTURE_OUTCOMES_H

#include "bellmix/many.h"

struct bmx_fits {
    size_t n_sets, k, d, n_factors;
    bmx_covariance layout;
    /* Each owns what it points to. A failed one has no message if it was cancelled, or if there was
     * no memory for that. */
    bmx_outcome outcomes[];
};

/* For options that have been checked. Every outcome starts as cancelled. */
bmx_status bmx_fits_alloc(size_t n_sets, size_t d, const bmx_fit_options *options, bmx_fits **fits);

/* Releases what the outcome holds, and gives it this status and the thread's last error. */
void bmx_outcome_fail(bmx_outcome *outcome, bmx_status status);

#endif
