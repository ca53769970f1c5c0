/* The sums over the rows that information criteria and a summary need. */
#ifndef BMX_MIXTURE_TOTALS_H
#define BMX_MIXTURE_TOTALS_H

#include "mixture/model/model.h"
#include "mixture/rows/job.h"

typedef struct {
    double likelihood; /* the sum of weight * log density */
    double certainty;  /* the sum of weight * log(the largest responsibility) */
    double *sizes;     /* [k] sums of weight, by likeliest component; may be null */
    double noise_size;
} bmx_totals;

/* Adds those of an open job's rows, in float64 whatever their type, since the criteria of two fits
 * can be close. `weights` are the caller's own, which the job has scaled. */
bmx_status bmx_add_totals(const bmx_model *model, const bmx_job *job, const double *weights,
                          bmx_totals *sums);

#endif
