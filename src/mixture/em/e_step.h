/* The E-step: rows + model -> statistics, as exactly as promised. */
#ifndef BMX_MIXTURE_E_STEP_H
#define BMX_MIXTURE_E_STEP_H

#include "mixture/m_step/m_step.h"

typedef struct {
    bool hard, float64; /* as in bmx_pass */
    /* [d] what the M-step will add to each variance, so that errors far below it can be let be.
     * Null asks for a single pass, however rough its result. */
    const double *reg;
    bmx_pseudo_counts pseudo_counts;
    double negligible; /* 0, or a coarser value than bmx_negligible(), for a rough pass */
    bool lenient;      /* the model that it gives will be replaced, so may have fewer digits */
    /* For a hard pass over rows with missing values; either may be null. [d] the variances of a
     * group that has no value in a column, and where to put the first such column of group 0, or
     * else d. */
    const double *fallback_variances;
    size_t *unobserved;
} bmx_e_step_mode;

/* Overwrites `stats` with those of the job's rows, of which there must be some. */
bmx_status bmx_e_step(const bmx_job *job, const bmx_mixture *mixture, bmx_e_step_mode mode,
                      bmx_stats *stats);

/* Kernels keep the digits that a model's variance calls for. To tell centres apart that is their
 * spacing, which one far row can leave much smaller than the data's `variance`. */
double bmx_centres_resolution(const double *centres, size_t k, size_t d, double variance);

/* An E-step with each row going whole to its nearest centre. `variance` is the data's, on average
 * over the columns; it only sets the kernels' scale. */
bmx_status bmx_group_rows(const bmx_job *job, const double *centres, double variance,
                          bmx_e_step_mode mode, bmx_stats *stats);

#endif
