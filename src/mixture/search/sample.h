/* The rows that a search works on: all of a small table, or a sample. */
#ifndef BMX_SEARCH_SAMPLE_H
#define BMX_SEARCH_SAMPLE_H

#include "mixture/init/subset.h"
#include "mixture/m_step/limits.h"

/* Rows on the host, all of positive weight, as they are and standardised. Their weights sum to
 * those of all the rows. */
typedef struct bmx_search_sample {
    bmx_rows rows, standard;
    double *means, *deviations; /* [d] that standardised them; 1 for a constant column */
    void *memory[3];
    struct bmx_search_sample *inliers; /* null, or the sample that fresh starts are to come from */
} bmx_search_sample;

/* Takes at most `most` rows. `sample` arrives zeroed; free it whatever this returns. */
bmx_status bmx_take_sample(const bmx_job *job, const bmx_limits *limits, size_t most, uint64_t seed,
                           bmx_search_sample *sample);

void bmx_search_sample_free(bmx_search_sample *sample);

#endif
