/* A source of rows, made to look like a back end's session. */
#ifndef BMX_MIXTURE_SOURCE_H
#define BMX_MIXTURE_SOURCE_H

#include "bellmix/source.h"
#include "mixture/rows/batches.h"
#include "mixture/rows/draw.h"

/* bmx_job_open(), with weights, after bmx_job_init_summing(). A source's rows are counted, and the
 * job's back end then gives sums and the log-likelihood, in the caller's units of weight, but no
 * outputs and no rows. */
bmx_status bmx_job_open_summing(bmx_job *job);

/* Draws n rows of all the blocks as bmx_draw_rows() would, at the stratified points of [n]
 * `uniforms`. If that is null, n is the number of rows of positive weight. */
bmx_status bmx_source_sample(const bmx_job *job, bmx_extent extent, const double *uniforms,
                             size_t n, bmx_drawn to);

/* Until the next call, E-steps sum only that batch of each block. */
void bmx_source_narrow(const bmx_job *job, bmx_batch_name batch);

/* The weight of the rows in the latest E-step. */
double bmx_source_weight_summed(const bmx_job *job);

#endif
