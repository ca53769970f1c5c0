#include "mixture/use/sets.h"

#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/model/stats.h"
#include "mixture/rows/job.h"

static bmx_status name_set(bmx_status status, size_t set, size_t n_sets)
{
    if (status != BMX_OK && n_sets > 1)
        bmx_set_error("set %zu: %s", set, bmx_last_error());
    return status;
}

bmx_status bmx_import_sets(const bmx_rows *theirs, size_t n_sets, const bmx_compute *compute,
                           size_t d, bmx_rows **sets)
{
    bmx_rows *ours = *sets = bmx_alloc(n_sets, sizeof *ours);
    bmx_status status = ours ? BMX_OK : bmx_fail_memory("the sets");
    for (size_t i = 0; status == BMX_OK && i < n_sets; i++) {
        bmx_job job;
        status =
            bmx_job_init(&job, (const void *)((const char *)theirs + i * theirs->size), compute, d);
        ours[i] = job.rows;
        ours[i].weights = NULL;
        bmx_job_close(&job);
        if (status == BMX_OK && ours[i].dtype != ours[0].dtype)
            status = bmx_fail(BMX_ERR_ARGUMENT, "its rows are not of the first set's type");
        if (status == BMX_OK && ours[i].missing != BMX_MISSING_ERROR)
            status = bmx_fail(BMX_ERR_ARGUMENT, "this call takes no missing values");
        if (status == BMX_OK)
            status = bmx_refuse_errors(ours + i, "this call");
        name_set(status, i, n_sets);
    }
    return status;
}

static bmx_status sum_one(const bmx_sets *sets, size_t set, bmx_sums *sums)
{
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    BMX_TRY(bmx_job_init(&job, &sets->rows[set], sets->compute, sums->d));
    BMX_TRY(bmx_job_open(&job, false));
    if (!job.session)
        return BMX_OK;
    memcpy(sums->centres, sets->mixture->means, sums->k * sums->d * sizeof *sums->centres);
    BMX_TRY(job.backend->e_step(job.session, sets->mixture, sets->pass, sums));
    if (!sets->take(set, sums, sets->context))
        return bmx_fail(BMX_ERR_DATA,
                        "the rows are so far from the model that their sums overflow");
    return BMX_OK;
}

/* A session a set. This is also how a fault that the back end's own way met gets its message. */
static bmx_status sum_each(const bmx_sets *sets, size_t first)
{
    bmx_stats *stats = NULL;
    double last_pulse = 0;
    bmx_status status = bmx_stats_alloc(BMX_DIAG, sets->mixture->k, sets->mixture->d, &stats);
    for (size_t set = first; status == BMX_OK && set < sets->n_sets; set++) {
        status = name_set(sum_one(sets, set, &stats->sums), set, sets->n_sets);
        if (status == BMX_OK)
            status = bmx_pulse(sets->compute, &last_pulse);
    }
    bmx_stats_free(stats);
    return status;
}

bmx_status bmx_sum_sets(const bmx_sets *sets)
{
    const bmx_backend *backend = NULL;
    int index = 0;
    size_t n_done = 0;
    BMX_TRY(bmx_find_backend(sets->compute->device, &backend, &index));
    if (backend->e_step_sets)
        BMX_TRY(backend->e_step_sets(index, sets, &n_done));
    return n_done < sets->n_sets ? sum_each(sets, n_done) : BMX_OK;
}
