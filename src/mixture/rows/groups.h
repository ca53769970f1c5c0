/* Rows whose components are known, as a job for each component. */
#ifndef BMX_MIXTURE_GROUPS_H
#define BMX_MIXTURE_GROUPS_H

#include "mixture/rows/job.h"

struct bmx_groups {
    size_t k;
    /* [k + 1] each component's rows, on the host, and then the rest, on the job's device. One that
     * has no rows is all zero. */
    bmx_job *jobs;
    void *data; /* a copy of the rows */
    void *errors;
    double *weights;
};

/* Each takes an open job, and `groups` all zero. Close those whatever they return. `name` is for
 * messages. */

/* From [n] components, in which -1 is unknown. */
bmx_status bmx_group_by_labels(const bmx_job *job, size_t k, const int64_t *labels,
                               const char *name, bmx_groups *groups);

/* From [n][k] fractions of each row. */
bmx_status bmx_group_by_responsibilities(const bmx_job *job, size_t k, const double *fractions,
                                         const char *name, bmx_groups *groups);

void bmx_groups_close(bmx_groups *groups);

#endif
