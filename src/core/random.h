/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef BMX_RANDOM_H
#define BMX_RANDOM_H

#include "bellmix/status.h"

typedef struct {
    uint64_t state;
} bmx_random;

/* One of 2^64 unrelated streams of a seed. */
bmx_random bmx_random_stream(uint64_t seed, uint64_t stream);

/* In [0, 1). */
double bmx_uniform(bmx_random *random);

/* Fills `out` with standard normal values. */
void bmx_normals(bmx_random *random, size_t count, double *out);

/* A gamma variate of that shape, and of scale 1. */
double bmx_gamma(bmx_random *random, double shape);

/* Picks an index with the chances that the running sums `cumulative` stand for.
 * Their total must be positive. An entry of weight 0 is never picked. */
size_t bmx_pick(const double *cumulative, size_t count, double uniform);

#endif
