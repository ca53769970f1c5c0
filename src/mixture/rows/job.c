#include "mixture/rows/job.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"
#include "mixture/rows/digest.h"
#include "mixture/rows/missing/missing.h"

static bmx_status check_errors(const bmx_job *job)
{
    const bmx_rows *rows = &job->rows;
    if ((unsigned)rows->error_kind > BMX_ERROR_COVARIANCES)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_error_kind", (int)rows->error_kind);
    if (!rows->error_kind)
        return rows->errors ? bmx_fail(BMX_ERR_ARGUMENT, "the rows have errors, but no error_kind")
                            : BMX_OK;
    if (rows->n_columns > BMX_MAX_MATRIX_COLUMNS)
        return bmx_fail(BMX_ERR_LIMIT,
                        "%zu columns are too many for measurement errors: the limit is %d",
                        rows->n_columns, BMX_MAX_MATRIX_COLUMNS);
    const bmx_rows errors = bmx_errors_of(rows);
    if (rows->dtype == BMX_UINT8)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "rows with measurement errors must be float64 or float32");
    if (errors.stride < errors.n_columns ||
        bmx_mul(bmx_mul(rows->n_rows, errors.stride), sizeof(double)) > PTRDIFF_MAX)
        return bmx_fail(BMX_ERR_ARGUMENT, "the error stride, %zu, does not suit %zu errors a row",
                        errors.stride, errors.n_columns);
    if (rows->n_rows && !rows->errors && !rows->source)
        return bmx_fail(BMX_ERR_ARGUMENT, "the rows' errors are null");
    if (job->backend != bmx_host_backend())
        return bmx_fail(BMX_ERR_DEVICE, "%s has no kernel for measurement errors; use the CPU",
                        job->backend->name);
    return BMX_OK;
}

static bmx_status check_rows(bmx_rows *rows, size_t d)
{
    if ((unsigned)rows->dtype > BMX_UINT8)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "the rows' bmx_dtype is %d; it must be float64, float32 or uint8",
                        (int)rows->dtype);
    if ((unsigned)rows->missing > BMX_MISSING_MARGINALIZE)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_missing", (int)rows->missing);
    if (rows->n_columns == 0)
        return bmx_fail(BMX_ERR_ARGUMENT, "the rows have no columns");
    if (d && rows->n_columns != d)
        return bmx_fail(BMX_ERR_ARGUMENT, "the rows have %zu columns, but the model has %zu",
                        rows->n_columns, d);
    if (rows->stride == 0)
        rows->stride = rows->n_columns;
    if (rows->stride < rows->n_columns)
        return bmx_fail(BMX_ERR_ARGUMENT, "the row stride, %zu, is less than the %zu columns",
                        rows->stride, rows->n_columns);
    if (bmx_mul(bmx_mul(rows->n_rows, rows->stride), sizeof(double)) > PTRDIFF_MAX)
        return bmx_fail(BMX_ERR_LIMIT, "the size of %zu rows of stride %zu overflows", rows->n_rows,
                        rows->stride);
    if (rows->source && (rows->data || rows->weights || rows->on_device))
        return bmx_fail(BMX_ERR_ARGUMENT, "rows with a source take data and weights from it alone");
    if (rows->n_rows && !rows->data && !rows->source)
        return bmx_fail(BMX_ERR_ARGUMENT, "the rows' data is null");
    return BMX_OK;
}

bmx_status bmx_job_init_summing(bmx_job *job, const bmx_rows *rows, const bmx_compute *compute,
                                size_t d)
{
    *job = (bmx_job){.weight_scale = 1};
    if (!rows)
        return bmx_fail(BMX_ERR_ARGUMENT, "rows must not be null");
    bmx_status status = bmx_import(&job->rows, sizeof job->rows, rows, "bmx_rows");
    if (status == BMX_OK)
        status = bmx_import(&job->compute, sizeof job->compute, compute, "bmx_compute");
    if (status == BMX_OK)
        status = check_rows(&job->rows, d);
    if (status == BMX_OK)
        status = bmx_find_backend(job->compute.device, &job->backend, &job->device_index);
    if (status == BMX_OK && (job->rows.on_device || job->compute.queue) &&
        job->backend == bmx_host_backend())
        status =
            bmx_fail(BMX_ERR_ARGUMENT, "the device is \"cpu\", but %s",
                     job->rows.on_device ? "the rows are in a GPU's memory" : "a queue is set");
    return status == BMX_OK ? check_errors(job) : status;
}

bmx_status bmx_job_init(bmx_job *job, const bmx_rows *rows, const bmx_compute *compute, size_t d)
{
    const bmx_status status = bmx_job_init_summing(job, rows, compute, d);
    if (status == BMX_OK && job->rows.source)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "this call needs its rows in memory; give it one block of them at a time");
    return status;
}

/* Kernels get weights of at most 1, so that float32 products with them stay in range. */
static bmx_status take_weights(bmx_job *job)
{
    const size_t n = job->rows.n_rows;
    const double *weights = job->rows.weights;
    double largest = 0, total = 0;
    for (size_t i = 0; i < n; i++) {
        if (!(weights[i] >= 0 && isfinite(weights[i])))
            return bmx_fail(BMX_ERR_DATA,
                            "the weight of row %zu is %g; it must be finite and not negative", i,
                            weights[i]);
        largest = weights[i] > largest ? weights[i] : largest;
        total += weights[i];
    }
    if (!isfinite(total))
        return bmx_fail(BMX_ERR_DATA, "the sum of the row weights overflows");
    if (largest > 0 && largest < 1e-280)
        return bmx_fail(BMX_ERR_DATA, "the largest row weight, %g, is too small to sum with",
                        largest);
    double *scaled = bmx_alloc(n, sizeof *scaled);
    if (!scaled)
        return bmx_fail_memory("the row weights");
    job->total_weight = total;
    job->largest_weight = largest;
    job->weight_scale = largest > 0 ? largest : 1;
    if (job->aligned)
        job->weight_scale = ldexp(1, ilogb(job->weight_scale)); /* which changes no digit */
    const double scale = job->weight_scale;
    size_t n_positive = 0;
    for (size_t i = 0; i < n; i++) {
        scaled[i] = weights[i] / scale;
        n_positive += scaled[i] > 0;
    }
    job->n_positive = n_positive;
    job->rows.weights = job->scaled_weights = scaled;
    return BMX_OK;
}

bmx_status bmx_job_open(bmx_job *job, bool weighted)
{
    job->total_weight = (double)job->rows.n_rows;
    job->largest_weight = job->rows.n_rows > 0;
    job->n_positive = job->rows.n_rows;
    if (!weighted)
        job->rows.weights = NULL;
    bmx_status status = job->wants_digest ? bmx_digest_rows(&job->rows, &job->digest) : BMX_OK;
    if (status == BMX_OK && job->rows.weights)
        status = take_weights(job);
    if (status != BMX_OK || job->rows.n_rows == 0)
        return status;
    if (job->rows.missing && !job->rows.error_kind) /* whose kernels take any pattern */
        return bmx_open_with_missing(job);
    return job->backend->open(job->device_index, &job->rows, &job->compute, job->checks_late,
                              &job->session);
}

bmx_status bmx_job_open_copy(bmx_job *job, const bmx_rows *rows, const bmx_compute *compute,
                             bool weighted)
{
    BMX_TRY(bmx_job_init(job, rows, compute, 0));
    job->checks_late = true;
    return bmx_job_open(job, weighted);
}

bmx_status bmx_job_check_counts(const bmx_job *job, const char *user)
{
    if (job->n_positive == 0)
        return bmx_fail(BMX_ERR_DATA, "%s needs a row whose weight is not zero", user);
    if (job->largest_weight >= 0.5 && job->total_weight >= fmin(2, (double)job->n_positive))
        return BMX_OK;
    return bmx_fail(BMX_ERR_DATA,
                    "the row weights sum to %g and the largest is %g, but %s takes them as counts "
                    "of rows; scale them to sum to the number of observations",
                    job->total_weight, job->largest_weight, user);
}

bmx_status bmx_refuse_errors(const bmx_rows *rows, const char *user)
{
    return rows->error_kind ? bmx_fail(BMX_ERR_ARGUMENT, "%s cannot take measurement errors", user)
                            : BMX_OK;
}

bmx_status bmx_evaluate_copy(const bmx_rows *rows, const bmx_compute *compute,
                             const bmx_mixture *mixture, bmx_outputs outputs)
{
    BMX_SCOPED(bmx_job_close) bmx_job job;
    BMX_TRY(bmx_job_open_copy(&job, rows, compute, false));
    return job.backend->evaluate(job.session, mixture, &outputs, NULL);
}

void bmx_job_close(bmx_job *job)
{
    if (job->session)
        job->backend->close(job->session);
    free(job->scaled_weights);
    *job = (bmx_job){0};
}

bmx_status bmx_job_fetch(const bmx_job *job, const size_t *indices, size_t count, double *out)
{
    const size_t values = count * job->rows.n_columns;
    void *raw = bmx_alloc(values, bmx_dtype_size(job->rows.dtype));
    const bmx_status status =
        raw ? job->backend->gather(job->session, indices, count, raw) : bmx_fail_memory("rows");
    for (size_t i = 0; status == BMX_OK && i < values; i++)
        out[i] = bmx_element(raw, job->rows.dtype, i);
    free(raw);
    return status;
}
