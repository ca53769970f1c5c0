#include "mixture/bootstrap/replicates.h"

#include "core/error.h"
#include "core/memory.h"

bmx_status bmx_replicator_open(bmx_replicator *r, const bmx_rows *rows, const bmx_compute *compute,
                               size_t d, size_t n_replicates)
{
    BMX_SCOPED(bmx_job_close) bmx_job given = {0};
    BMX_TRY(bmx_job_init_summing(&given, rows, compute, d));
    BMX_TRY(bmx_refuse_errors(&given.rows, "the bootstrap"));
    if (given.rows.source)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "a bootstrap needs all the rows in one process's memory, not in blocks");
    const size_t n = given.rows.n_rows, values = n * given.rows.n_columns;
    const int n_workers = bmx_count_workers(&given, n_replicates, 1e6 * (double)n_replicates);
    r->watch.compute = given.compute;
    BMX_TRY(bmx_workers_open(&r->workers, rows, &given.compute, n_workers, false, &r->watch));
    r->job = bmx_first_job(&r->workers);
    if (r->job->n_positive < 2)
        return bmx_fail(BMX_ERR_DATA, "a bootstrap needs at least 2 rows whose weight is not zero");
    BMX_OWNED size_t *indices = bmx_alloc(n, sizeof *indices);
    r->rows = bmx_alloc(values, sizeof *r->rows);
    if (!indices || !r->rows)
        return bmx_fail_memory("a copy of the rows");
    for (size_t i = 0; i < n; i++)
        indices[i] = i;
    return bmx_job_fetch(r->job, indices, n, r->rows);
}

void bmx_replicator_close(bmx_replicator *r)
{
    bmx_workers_close(&r->workers);
    free(r->rows);
}
