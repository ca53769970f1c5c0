/* Candidate lists. The rows are cut into regions, and each region lists the few components that
 * could matter to it. Nothing bounds what that leaves out, so only starts and sweeps use them. */
#ifndef BMX_MIXTURE_CANDIDATES_H
#define BMX_MIXTURE_CANDIDATES_H

#include "core/memory.h"
#include "mixture/model/model.h"
#include "mixture/rows/job.h"

typedef struct {
    bmx_block block;
    bmx_mixture pivots; /* a row's region is its likeliest */
    bool *listed;       /* [k][pivots.k] */
} bmx_candidates;

/* Whether the model is large enough for lists to be worth a try on these rows. */
bool bmx_may_list_candidates(const bmx_model *model, const bmx_job *job);

/* Makes lists that lower the rows' mean log density by about `loss`, or less. For a `hard` pass,
 * that is a fraction of their squared distances. The job is open, and on the host. Release `block`
 * whatever this returns. */
bmx_status bmx_list_candidates(const bmx_job *job, const bmx_model *model, bool hard, double loss,
                               bmx_candidates *lists);

/* Sets [n] `regions` to those of the job's rows, which need not be the ones that the lists were
 * made on. */
bmx_status bmx_find_regions(const bmx_job *job, const bmx_candidates *lists, int64_t *regions);

#endif
