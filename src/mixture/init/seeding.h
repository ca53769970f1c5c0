/* Seeds for k-means: k points among a subset's rows, far from one another. */
#ifndef BMX_MIXTURE_SEEDING_H
#define BMX_MIXTURE_SEEDING_H

#include "mixture/init/subset.h"

/* Greedy k-means++, in k passes over the rows. Fills [k] `chosen` with some of them. */
bmx_status bmx_seed_greedily(const bmx_subset *s, size_t k, bmx_random *random, size_t *chosen);

/* Fills [k][d] `centres` as well, for the work of about 3 sqrt(k) passes. `variance` is the rows',
 * on average over the columns. They must have no missing values. */
bmx_status bmx_seed_by_regions(const bmx_subset *s, size_t k, double variance, bmx_random *random,
                               double *centres);

#endif
