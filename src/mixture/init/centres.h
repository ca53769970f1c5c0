/* Picking k centres for a start. */
#ifndef BMX_MIXTURE_CENTRES_H
#define BMX_MIXTURE_CENTRES_H

#include "bellmix/fit.h"
#include "mixture/init/subset.h"

/* How many rows they are picked from, at most. */
size_t bmx_centres_sample_size(size_t k);

/* Fills [k][d] `centres` for one restart. */
bmx_status bmx_pick_centres(const bmx_job *job, bmx_start kind, size_t k, uint64_t seed,
                            size_t restart, bmx_extent extent, double *centres);

#endif
