/* The rows that a start picks its centres from: all those of positive weight, or a sample. */
#ifndef BMX_MIXTURE_SUBSET_H
#define BMX_MIXTURE_SUBSET_H

#include "core/random.h"
#include "mixture/job.h"

/* The rows' mean, and their variance on average over the columns. */
typedef struct {
    const double *mean;
    double variance;
} bmx_extent;

typedef struct {
    bmx_job job;
    size_t n;
    void *data; /* on the host */
    double *weights;
    double *cumulative; /* running sums of the weights */
} bmx_subset;

/* Takes up to `most` rows. `s` arrives zeroed; close it whatever this returns. */
bmx_status bmx_subset_open(bmx_subset *s, const bmx_job *job, size_t most, bmx_extent extent,
                           bmx_random *random);

void bmx_subset_close(bmx_subset *s);

/* One of its rows, by weight. */
size_t bmx_subset_draw(const bmx_subset *s, bmx_random *random);

#endif
