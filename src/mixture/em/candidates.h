/* Candidate lists. The rows are cut into regions, and each region lists the few components that
 * could matter to it. Nothing bounds what that leaves out, so only sweeps use them. */
#ifndef BMX_MIXTURE_CANDIDATES_H
#define BMX_MIXTURE_CANDIDATES_H

#include "core/memory.h"
#include "mixture/model/model.h"
#include "mixture/rows/job.h"

typedef struct {
    bmx_block block;
    size_t n_regions;
    int64_t *regions; /* [n] of each row */
    bool *listed;     /* [k][n_regions] */
} bmx_candidates;

/* Whether the model is large enough for lists to be worth a try on these rows. */
bool bmx_may_list_candidates(const bmx_model *model, const bmx_rows *rows);

/* Makes lists that lower the rows' mean log density by about `loss`, or less. The job is open, and
 * on the host. Release `block` whatever this returns. */
bmx_status bmx_list_candidates(const bmx_job *job, const bmx_model *model, double loss,
                               bmx_candidates *lists);

#endif
