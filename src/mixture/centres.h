/* Picking k centres for a start. */
#ifndef BMX_MIXTURE_CENTRES_H
#define BMX_MIXTURE_CENTRES_H

#include "bellmix/fit.h"
#include "mixture/accumulate.h"
#include "mixture/subset.h"

/* A mixture that scores rows by their distance from each centre. It keeps 4 k `values`. */
bmx_mixture bmx_balls(const double *centres, size_t k, size_t d, double variance, double *values);

/* Overwrites `stats` with those of the rows nearest to each centre. `variance` is the data's, on
 * average over the columns; it only sets the kernels' scale. */
bmx_status bmx_group_rows(const bmx_job *job, const double *centres, double variance,
                          bmx_accumulate_mode mode, bmx_stats *stats);

/* Fills [k][d] `centres` for one restart, working on a sample if the rows are many. */
bmx_status bmx_pick_centres(const bmx_job *job, const bmx_fit_options *options, size_t restart,
                            bmx_extent extent, double *centres);

#endif
