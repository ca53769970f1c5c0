/* The rows that a start picks its centres from: all those of positive weight, or a sample. */
#ifndef BMX_MIXTURE_SUBSET_H
#define BMX_MIXTURE_SUBSET_H

#include "core/random.h"
#include "mixture/rows/draw.h"

typedef struct {
    bmx_job job;
    size_t n;
    void *data;   /* on the host */
    void *errors; /* null unless asked for */
    double *weights;
    double *cumulative; /* running sums of the weights */
} bmx_subset;

/* The last is on the host too, and keeps any measurement errors. */
typedef enum { BMX_ON_DEVICE, BMX_ON_HOST, BMX_WITH_ERRORS } bmx_place;

/* Takes up to `most` rows, and opens them on the job's device or on the CPU. `s` arrives zeroed;
 * close it whatever this returns. */
bmx_status bmx_subset_open(bmx_subset *s, const bmx_job *job, size_t most, bmx_extent extent,
                           bmx_random *random, bmx_place place);

/* Likewise takes the n listed rows of another subset, for any one thread to work on. */
bmx_status bmx_subset_open_part(bmx_subset *s, const bmx_subset *whole, const size_t *rows,
                                size_t n);

void bmx_subset_close(bmx_subset *s);

/* The job's first row of positive weight, as float64. */
bmx_status bmx_first_row(const bmx_job *job, double *out);

/* One of its rows, by weight. */
size_t bmx_subset_draw(const bmx_subset *s, bmx_random *random);

#endif
