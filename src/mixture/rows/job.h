/* The caller's rows, checked and opened on a device. */
#ifndef BMX_MIXTURE_JOB_H
#define BMX_MIXTURE_JOB_H

#include "backend/backend.h"
#include "core/memory.h"

typedef struct bmx_groups bmx_groups; /* in groups.h */

typedef struct {
    bmx_rows rows;        /* with its stride set, and weights divided by weight_scale */
    bmx_rows strict_rows; /* the same without missing values allowed, for a back end to hold */
    bmx_compute compute;
    const bmx_backend *backend;
    bmx_session *session; /* null if there are no rows */
    double weight_scale;
    double total_weight;   /* in the caller's units */
    double largest_weight; /* likewise */
    size_t n_positive;     /* rows whose weight is not 0 */
    double *scaled_weights;
    int device_index;
    bool wants_digest; /* set it before opening */
    bool checks_late;  /* likewise, if a pass follows that may fail half way */
    /* Float32 sums round alike however the rows are cut into blocks. An accelerated fit would
     * magnify a difference. */
    bool aligned;
    uint64_t digest;          /* the rows' checksum, if wanted */
    const bmx_groups *groups; /* null, or rows' known components, which the driver keeps to */
} bmx_job;

/* Checks the arguments, but reads no row. `d` is the number of columns required, or 0 for any.
 * Close the job whatever this returns. */
bmx_status bmx_job_init(bmx_job *job, const bmx_rows *rows, const bmx_compute *compute, size_t d);

/* The same, for work that needs only sums over the rows, so that they may have a source. */
bmx_status bmx_job_init_summing(bmx_job *job, const bmx_rows *rows, const bmx_compute *compute,
                                size_t d);

/* Checks the weights of rows in memory, or drops them, and opens the session. The job must not move
 * after it. For rows that may have a source, see bmx_job_open_summing(). */
bmx_status bmx_job_open(bmx_job *job, bool weighted);

/* For what weighs the rows against a penalty or a prior, named by `user`. Refuses weights that are
 * proportions or densities: all under 1/2, or averaging under 1 with a sum under 2. */
bmx_status bmx_job_check_counts(const bmx_job *job, const char *user);

/* Refuses rows that have measurement errors, on behalf of `user`. */
bmx_status bmx_refuse_errors(const bmx_rows *rows, const char *user);

/* bmx_job_init() and bmx_job_open(), for a copy of rows that another job has checked. */
bmx_status bmx_job_open_copy(bmx_job *job, const bmx_rows *rows, const bmx_compute *compute,
                             bool weighted);

/* Opens such a copy, without its weights, for one evaluation. */
bmx_status bmx_evaluate_copy(const bmx_rows *rows, const bmx_compute *compute,
                             const bmx_mixture *mixture, bmx_outputs outputs);

/* The values that one of its rows takes in a sample, with its weights and any errors. */
static inline size_t bmx_sampled_width(const bmx_job *job)
{
    return job->rows.n_columns + 4 + bmx_error_count(job->rows.error_kind, job->rows.n_columns);
}

/* For work on a copy of the job's rows. That is on the host, so the caller's queue has no part. */
static inline bmx_compute bmx_compute_for_copy(const bmx_job *job)
{
    bmx_compute compute = job->compute;
    compute.queue = NULL;
    return compute;
}

void bmx_job_close(bmx_job *job);

/* Copies the listed rows as float64, to [count][d]. */
bmx_status bmx_job_fetch(const bmx_job *job, const size_t *indices, size_t count, double *out);

#endif
