/* The rows that the search for starts works on: all of a small table, or a sample. */
#ifndef BMX_SEARCH_SAMPLE_H
#define BMX_SEARCH_SAMPLE_H

#include "mixture/init/columns.h"

/* Float64 rows on the host, all of positive weight, as they are and standardised. */
typedef struct {
    bmx_rows rows, standard;
    double *means, *deviations; /* [d] that standardised them; 1 for a constant column */
    double *steps; /* [d] the least difference between two values: what they are rounded to */
    double *memory;
} bmx_sample_rows;

/* Takes at most `most` rows. Their weights sum to the job's. Release sample->memory with free(),
 * whatever this returns. */
bmx_status bmx_take_sample(const bmx_job *job, const bmx_columns *columns, size_t most,
                           uint64_t seed, bmx_sample_rows *sample);

#endif
