/* Picking k centres for a start. */
#ifndef BMX_MIXTURE_CENTRES_H
#define BMX_MIXTURE_CENTRES_H

#include "bellmix/fit.h"
#include "mixture/init/subset.h"

typedef struct {
    bmx_start kind;
    uint64_t seed;
    size_t restart;
    size_t lloyd_steps; /* for a search; 0 runs plain k-means to its end */
} bmx_seeding;

/* How many rows they are picked from, at most. */
size_t bmx_centres_sample_size(size_t k);

/* Fills [k][d] `centres`. */
bmx_status bmx_pick_centres(const bmx_job *job, bmx_seeding seeding, size_t k, bmx_extent extent,
                            double *centres);

#endif
