/* What both bootstraps need: the rows on the host, and workers for the replicates. */
#ifndef BMX_BOOTSTRAP_REPLICATES_H
#define BMX_BOOTSTRAP_REPLICATES_H

#include "mixture/search/workers.h"

typedef struct {
    bmx_watch watch;
    bmx_workers workers;
    const bmx_job *job; /* the calling thread's */
    double *rows;       /* [n][d] a copy */
} bmx_replicator;

/* `d` is as for bmx_job_init(). `r` arrives zeroed, and must not move. Close it whatever this
 * returns. */
bmx_status bmx_replicator_open(bmx_replicator *r, const bmx_rows *rows, const bmx_compute *compute,
                               size_t d, size_t n_replicates);
void bmx_replicator_close(bmx_replicator *r);

#endif
