/* A sample is drawn half by weight, and half by weight times squared distance from the mean, so
 * that a few far rows are not missed. Its weights undo that preference. */
#include "mixture/init/subset.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/rows/blocks/source.h"

/* Past this, distances are not kept and the draw is by weight alone. */
enum { MAX_MEASURED_ROWS = 1 << 23 };

/* [n] `uniforms` are overwritten. If they are null, all the rows of positive weight are taken. */
static bmx_status sample_rows(const bmx_job *job, bmx_extent extent, double *uniforms, size_t n,
                              void *data, double *weights)
{
    if (!uniforms || job->rows.n_rows > MAX_MEASURED_ROWS)
        extent.mean = NULL;
    if (job->rows.source)
        return bmx_source_sample(job, extent, uniforms, n, data, weights);
    bmx_chances chances;
    bmx_status status = bmx_find_chances(job, extent, &chances);
    if (status == BMX_OK) {
        const double length = bmx_total_chance(&chances);
        for (size_t i = 0; uniforms && i < n; i++)
            uniforms[i] = bmx_stratified_point(i, n, uniforms[i], length);
        status = bmx_draw_rows(&chances, uniforms, n, data, weights);
    }
    free(chances.distances);
    return status;
}

bmx_status bmx_first_row(const bmx_job *job, double *out)
{
    double uniform = 0, weight;
    void *row = bmx_alloc(job->rows.n_columns, bmx_dtype_size(job->rows.dtype));
    const bmx_status status = row ? sample_rows(job, (bmx_extent){0}, &uniform, 1, row, &weight)
                                  : bmx_fail_memory("a row");
    for (size_t a = 0; status == BMX_OK && a < job->rows.n_columns; a++)
        out[a] = bmx_element(row, job->rows.dtype, a);
    free(row);
    return status;
}

bmx_status bmx_subset_open(bmx_subset *s, const bmx_job *job, size_t most, bmx_extent extent,
                           bmx_random *random, bmx_place place)
{
    const size_t d = job->rows.n_columns;
    s->n = bmx_min(job->n_positive, most);
    s->data = bmx_alloc(s->n * d, bmx_dtype_size(job->rows.dtype));
    s->weights = bmx_alloc(s->n, sizeof(double));
    s->cumulative = bmx_alloc(s->n, sizeof(double));
    if (!s->data || !s->weights || !s->cumulative)
        return bmx_fail_memory("the start's sample");
    double *uniforms = s->n < job->n_positive ? s->cumulative : NULL;
    for (size_t i = 0; uniforms && i < s->n; i++)
        uniforms[i] = bmx_uniform(random);
    bmx_status status = sample_rows(job, extent, uniforms, s->n, s->data, s->weights);
    if (status != BMX_OK)
        return status;
    double total = 0;
    for (size_t i = 0; i < s->n; i++)
        s->cumulative[i] = total += s->weights[i];
    const bmx_rows rows = {.size = sizeof rows,
                           .data = s->data,
                           .dtype = job->rows.dtype,
                           .n_rows = s->n,
                           .n_columns = d,
                           .weights = s->weights,
                           .missing = job->rows.missing};
    bmx_compute compute = job->compute;
    if (place == BMX_ON_HOST) {
        compute.device = NULL;
        compute.queue = NULL;
    }
    status = bmx_job_init(&s->job, &rows, &compute, d);
    return status == BMX_OK ? bmx_job_open(&s->job, true) : status;
}

void bmx_subset_close(bmx_subset *s)
{
    bmx_job_close(&s->job);
    free(s->data);
    free(s->weights);
    free(s->cumulative);
}

size_t bmx_subset_draw(const bmx_subset *s, bmx_random *random)
{
    return bmx_pick(s->cumulative, s->n, bmx_uniform(random));
}
