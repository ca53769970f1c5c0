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
                              bmx_drawn to)
{
    if (!uniforms || job->rows.n_rows > MAX_MEASURED_ROWS)
        extent.mean = NULL;
    if (job->rows.source)
        return bmx_source_sample(job, extent, uniforms, n, to);
    bmx_chances chances;
    bmx_status status = bmx_find_chances(job, extent, &chances);
    if (status == BMX_OK) {
        const double length = bmx_total_chance(&chances);
        for (size_t i = 0; uniforms && i < n; i++)
            uniforms[i] = bmx_stratified_point(i, n, uniforms[i], length);
        status = bmx_draw_rows(&chances, uniforms, n, to);
    }
    free(chances.distances);
    return status;
}

bmx_status bmx_first_row(const bmx_job *job, double *out)
{
    double uniform = 0, weight;
    void *row = bmx_alloc(job->rows.n_columns, bmx_dtype_size(job->rows.dtype));
    const bmx_status status =
        row ? sample_rows(job, (bmx_extent){0}, &uniform, 1, (bmx_drawn){row, &weight, NULL})
            : bmx_fail_memory("a row");
    for (size_t a = 0; status == BMX_OK && a < job->rows.n_columns; a++)
        out[a] = bmx_element(row, job->rows.dtype, a);
    free(row);
    return status;
}

static bmx_status allocate(bmx_subset *s, const bmx_rows *like, size_t n)
{
    s->n = n;
    s->data = bmx_alloc(n * like->n_columns, bmx_dtype_size(like->dtype));
    s->weights = bmx_alloc(n, sizeof(double));
    s->cumulative = bmx_alloc(n, sizeof(double));
    return s->data && s->weights && s->cumulative ? BMX_OK : bmx_fail_memory("the start's sample");
}

static bmx_status open_job(bmx_subset *s, const bmx_rows *like, const bmx_compute *compute)
{
    double total = 0;
    for (size_t i = 0; i < s->n; i++)
        s->cumulative[i] = total += s->weights[i];
    const bmx_rows rows = {.size = sizeof rows,
                           .data = s->data,
                           .dtype = like->dtype,
                           .n_rows = s->n,
                           .n_columns = like->n_columns,
                           .weights = s->weights,
                           .missing = like->missing,
                           .error_kind = s->errors ? like->error_kind : BMX_NO_ERRORS,
                           .errors = s->errors};
    BMX_TRY(bmx_job_init(&s->job, &rows, compute, 0));
    return bmx_job_open(&s->job, true);
}

bmx_status bmx_subset_open(bmx_subset *s, const bmx_job *job, size_t most, bmx_extent extent,
                           bmx_random *random, bmx_place place)
{
    BMX_TRY(allocate(s, &job->rows, bmx_min(job->n_positive, most)));
    if (place == BMX_WITH_ERRORS && job->rows.error_kind &&
        !(s->errors = bmx_alloc(s->n, bmx_error_size(&job->rows))))
        return bmx_fail_memory("the start's sample");
    double *uniforms = s->n < job->n_positive ? s->cumulative : NULL;
    for (size_t i = 0; uniforms && i < s->n; i++)
        uniforms[i] = bmx_uniform(random);
    BMX_TRY(sample_rows(job, extent, uniforms, s->n, (bmx_drawn){s->data, s->weights, s->errors}));
    bmx_compute compute = job->compute;
    if (place != BMX_ON_DEVICE) {
        compute.device = NULL;
        compute.queue = NULL;
    }
    return open_job(s, &job->rows, &compute);
}

bmx_status bmx_subset_open_part(bmx_subset *s, const bmx_subset *whole, const size_t *rows,
                                size_t n)
{
    const bmx_rows *like = &whole->job.rows;
    BMX_TRY(allocate(s, like, n));
    bmx_copy_rows(like, rows, n, s->data);
    for (size_t i = 0; i < n; i++)
        s->weights[i] = whole->weights[rows[i]];
    return open_job(s, like, &(bmx_compute){.size = sizeof(bmx_compute), .n_threads = 1});
}

void bmx_subset_close(bmx_subset *s)
{
    bmx_job_close(&s->job);
    free(s->data);
    free(s->errors);
    free(s->weights);
    free(s->cumulative);
}

size_t bmx_subset_draw(const bmx_subset *s, bmx_random *random)
{
    return bmx_pick(s->cumulative, s->n, bmx_uniform(random));
}
