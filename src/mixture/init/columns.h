/* The columns' means and variances over all the rows. */
#ifndef BMX_MIXTURE_COLUMNS_H
#define BMX_MIXTURE_COLUMNS_H

#include "mixture/rows/draw.h"

typedef struct {
    size_t d;
    double *means, *variances; /* [d] in one allocation; release `means` with free() */
} bmx_columns;

/* All zero. */
bmx_status bmx_columns_alloc(size_t d, bmx_columns *columns);

/* Fills them by a pass over the rows. `names`, for a message, may be null. */
bmx_status bmx_measure_columns(const bmx_job *job, const char *const *names,
                               const bmx_columns *columns);

/* Its variance is 1 if no column varies. */
bmx_extent bmx_columns_extent(const bmx_columns *columns);

#endif
