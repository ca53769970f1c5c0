/* Drawing from the rows of one job, which may be one block of many. A draw is a point between 0 and
 * the total chance, and picks the first row whose cumulative chance exceeds it. */
#ifndef BMX_MIXTURE_DRAW_H
#define BMX_MIXTURE_DRAW_H

#include "mixture/rows/job.h"

/* The rows' mean, and their variance on average over the columns. */
typedef struct {
    const double *mean;
    double variance;
    const double *variances; /* null, or [d] to measure each column in its own unit */
} bmx_extent;

typedef struct {
    const bmx_job *job;
    void *distances; /* [n] in the results' type, or null; release with free() */
} bmx_chances;

/* Row i's chance is its weight w_i. With an extent that has a mean, and rows on the host, it is
 * w_i (1 + D_i / mean D), for D the squared distance from that mean. */
bmx_status bmx_find_chances(const bmx_job *job, bmx_extent extent, bmx_chances *chances);

double bmx_total_chance(const bmx_chances *chances);

/* Point i of n lies in the i-th of n equal parts of the total, so sorted rows are covered evenly.
 */
static inline double bmx_stratified_point(size_t i, size_t n, double uniform, double length)
{
    return ((double)i + uniform) * (length / (double)n);
}

/* Where drawn rows go, in their own type. */
typedef struct {
    void *data;
    double *weights;
    void *errors; /* may be null */
} bmx_drawn;

/* Copies the rows at `count` ascending points, with weights that undo the preference for far
 * rows. Null `points` takes all the rows of positive weight, as they are. */
bmx_status bmx_draw_rows(const bmx_chances *chances, const double *points, size_t count,
                         bmx_drawn to);

#endif
