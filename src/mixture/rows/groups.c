#include "mixture/rows/groups.h"

#include <math.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/order.h"

static const double SUM_SLACK = 1e-5;

static size_t row_size(const bmx_job *job)
{
    return job->rows.n_columns * bmx_dtype_size(job->rows.dtype);
}

static double weight_of(const bmx_job *job, size_t row)
{
    return bmx_row_weight(&job->rows, row) * job->weight_scale;
}

/* Copies the rows in that order, and leaves room for so many weights. */
static bmx_status copy_rows(const bmx_job *job, const size_t *order, size_t n_weights,
                            bmx_groups *g)
{
    g->jobs = bmx_alloc_zero(g->k + 1, sizeof *g->jobs);
    g->data = bmx_alloc(job->rows.n_rows, row_size(job));
    g->weights = bmx_alloc(n_weights, sizeof *g->weights);
    g->errors = bmx_alloc(job->rows.n_rows, bmx_error_size(&job->rows));
    if (!g->jobs || !g->data || !g->weights || !g->errors)
        return bmx_fail_memory("a copy of the labelled rows");
    bmx_copy_errors(&job->rows, order, job->rows.n_rows, g->errors);
    return job->backend->gather(job->session, order, job->rows.n_rows, g->data);
}

static bmx_status open_group(const bmx_job *job, const bmx_groups *g, size_t j, size_t first,
                             size_t count, const double *weights)
{
    const char *errors = (const char *)g->errors + first * bmx_error_size(&job->rows);
    const bmx_rows rows = {.size = sizeof rows,
                           .data = (const char *)g->data + first * row_size(job),
                           .dtype = job->rows.dtype,
                           .n_rows = count,
                           .n_columns = job->rows.n_columns,
                           .weights = weights,
                           .missing = job->rows.missing,
                           .error_kind = job->rows.error_kind,
                           .errors = job->rows.error_kind ? errors : NULL};
    bmx_compute compute = bmx_compute_for_copy(job);
    compute.device = j < g->k ? NULL : compute.device;
    if (count == 0)
        return BMX_OK;
    BMX_TRY(bmx_job_init(g->jobs + j, &rows, &compute, 0));
    g->jobs[j].aligned = job->aligned;
    return bmx_job_open(g->jobs + j, true);
}

static bmx_status refuse_source(const bmx_job *job, const char *name)
{
    return job->rows.source
               ? bmx_fail(BMX_ERR_ARGUMENT,
                          "%s need all the rows in one process's memory, not in blocks", name)
               : BMX_OK;
}

bmx_status bmx_group_by_labels(const bmx_job *job, size_t k, const int64_t *labels,
                               const char *name, bmx_groups *g)
{
    const size_t n = job->rows.n_rows;
    BMX_TRY(refuse_source(job, name));
    BMX_OWNED size_t *order = bmx_alloc(n + k + 2, sizeof *order);
    if (!order)
        return bmx_fail_memory("the labels");
    for (size_t i = 0; i < n; i++)
        if (labels[i] < -1 || labels[i] >= (int64_t)k)
            return bmx_fail(BMX_ERR_DATA,
                            "%s must be from 0 to %zu, or -1 if unknown, but row %zu has %lld",
                            name, k - 1, i, (long long)labels[i]);
    size_t *starts = order + n;
    bmx_order_by_group(labels, n, k + 1, order, starts);
    g->k = k;
    BMX_TRY(copy_rows(job, order, job->rows.weights ? n : 0, g));
    for (size_t i = 0; job->rows.weights && i < n; i++)
        g->weights[i] = weight_of(job, order[i]);
    for (size_t j = 0; j <= k; j++)
        BMX_TRY(open_group(job, g, j, starts[j], starts[j + 1] - starts[j],
                           job->rows.weights ? g->weights + starts[j] : NULL));
    return BMX_OK;
}

bmx_status bmx_group_by_responsibilities(const bmx_job *job, size_t k, const double *fractions,
                                         const char *name, bmx_groups *g)
{
    const size_t n = job->rows.n_rows;
    BMX_TRY(refuse_source(job, name));
    BMX_OWNED size_t *order = bmx_alloc(n, sizeof *order);
    if (!order)
        return bmx_fail_memory("the responsibilities");
    for (size_t i = 0; i < n; i++) {
        double sum = 0;
        for (const double *f = fractions + i * k; f < fractions + (i + 1) * k; f++)
            sum += *f >= 0 ? *f : NAN;
        if (!(fabs(sum - 1) <= SUM_SLACK))
            return bmx_fail(BMX_ERR_DATA,
                            "%s must not be negative, and must sum to 1 in each row, but do not in "
                            "row %zu",
                            name, i);
        order[i] = i;
    }
    g->k = k;
    BMX_TRY(copy_rows(job, order, n, g));
    for (size_t j = 0; j < k; j++) {
        /* A job keeps its own weights. Far smaller ones than these could not be summed. */
        for (size_t i = 0; i < n; i++)
            g->weights[i] =
                fractions[i * k + j] < 1e-100 ? 0 : fractions[i * k + j] * weight_of(job, i);
        BMX_TRY(open_group(job, g, j, 0, n, g->weights));
    }
    return BMX_OK;
}

void bmx_groups_close(bmx_groups *g)
{
    for (size_t j = 0; g->jobs && j <= g->k; j++)
        bmx_job_close(g->jobs + j);
    free(g->jobs);
    free(g->data);
    free(g->errors);
    free(g->weights);
    *g = (bmx_groups){0};
}
