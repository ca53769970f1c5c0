/* Rows + model -> statistics, as exactly as promised. */
#ifndef BMX_MIXTURE_ACCUMULATE_H
#define BMX_MIXTURE_ACCUMULATE_H

#include "mixture/job.h"
#include "mixture/stats.h"

/* What a prior adds to every component: a count of rows, and [d] scatter on the diagonal. Errors
 * far below those can be let be. All zero means no prior. */
typedef struct {
    double count;
    const double *scatter;
} bmx_ballast;

typedef struct {
    bool hard, wide; /* as in bmx_pass */
    /* [d] what the update will add to each variance, so that errors far below it can be let be.
     * Null asks for a single pass, however rough its result. */
    const double *reg;
    const double *held; /* [k] counts of statistics that these will be merged with, or null */
    bmx_ballast ballast;
    /* For a hard pass over rows with holes; either may be null. [d] the variances of a group that
     * has no value in a column, and where to put the first such column of group 0, or else d. */
    const double *broad;
    size_t *unobserved;
} bmx_accumulate_mode;

/* Overwrites `stats` with those of the job's rows, of which there must be some. */
bmx_status bmx_job_accumulate(const bmx_job *job, const bmx_mixture *mixture,
                              bmx_accumulate_mode mode, bmx_stats *stats);

#endif
