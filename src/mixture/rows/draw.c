#include "mixture/rows/draw.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/model/model.h"

/* In the caller's units, which all blocks share. */
static double weight_of(const bmx_job *job, size_t row)
{
    return job->rows.weights ? job->rows.weights[row] * job->weight_scale : 1;
}

/* How many times its weight a row's chance is. The cap keeps the sum of the chances finite. */
static double favour(const bmx_chances *c, size_t row)
{
    const bmx_rows *rows = &c->job->rows;
    if (!c->distances || weight_of(c->job, row) == 0)
        return 1;
    const bmx_dtype type = bmx_result_dtype(rows->dtype);
    const double distance = bmx_element(c->distances, type, row);
    return 1 + (distance < 1e18 ? 1 / (double)rows->n_columns * distance * distance : 1e36);
}

static bool are_even(const bmx_chances *c)
{
    return !c->job->rows.weights && !c->distances;
}

bmx_status bmx_find_chances(const bmx_job *job, bmx_extent extent, bmx_chances *chances)
{
    const bmx_rows *rows = &job->rows;
    *chances = (bmx_chances){.job = job};
    if (!extent.mean || rows->on_device || job->n_positive == 0)
        return BMX_OK;
    chances->distances =
        bmx_alloc(rows->n_rows, bmx_max(bmx_dtype_size(rows->dtype), sizeof(float)));
    if (!chances->distances)
        return bmx_fail_memory("the start's sample");
    const size_t d = rows->n_columns;
    double values[4], *factors = extent.variances ? bmx_alloc(d, sizeof *factors) : NULL;
    if (extent.variances && !factors)
        return bmx_fail_memory("the start's sample");
    bmx_mixture gaussian = bmx_balls(extent.mean, 1, d, extent.variance, values);
    if (factors) {
        for (size_t a = 0; a < d; a++)
            factors[a] = 1 / sqrt(extent.variances[a]);
        gaussian.covariance = BMX_DIAG;
        gaussian.covariances = extent.variances;
        gaussian.factors = factors;
    }
    const bmx_outputs outputs = {.size = sizeof outputs, .mahalanobis = chances->distances};
    const bmx_status status = job->backend->evaluate(job->session, &gaussian, &outputs, NULL);
    free(factors);
    return status;
}

double bmx_total_chance(const bmx_chances *chances)
{
    if (!chances->distances)
        return chances->job->total_weight;
    double total = 0;
    for (size_t row = 0; row < chances->job->rows.n_rows; row++)
        total += weight_of(chances->job, row) * favour(chances, row);
    return total;
}

static void find_points(const bmx_chances *c, const double *points, size_t count, size_t *indices,
                        double *weights)
{
    const size_t n = c->job->rows.n_rows;
    const bool even = are_even(c);
    double passed = 0;
    for (size_t i = 0, row = 0, latest = 0; i < count; i++) {
        if (even)
            latest = (size_t)fmin(points[i], (double)(n - 1));
        for (; !even && row < n && passed <= points[i]; row++) {
            passed += weight_of(c->job, row) * favour(c, row);
            latest = weight_of(c->job, row) > 0 ? row : latest;
        }
        indices[i] = latest;
        weights[i] = 1 / favour(c, latest);
    }
}

bmx_status bmx_draw_rows(const bmx_chances *chances, const double *points, size_t count,
                         bmx_drawn to)
{
    const bmx_job *job = chances->job;
    size_t *indices = bmx_alloc(count, sizeof *indices);
    if (!indices)
        return bmx_fail_memory("the start's sample");
    if (points)
        find_points(chances, points, count, indices, to.weights);
    for (size_t row = 0, i = 0; !points && i < count; row++) {
        indices[i] = row;
        to.weights[i] = weight_of(job, row);
        i += !job->rows.weights || job->rows.weights[row] > 0;
    }
    const bmx_status status = job->backend->gather(job->session, indices, count, to.data);
    bmx_copy_errors(&job->rows, indices, count, to.errors);
    free(indices);
    return status;
}
