/* A sample is drawn half by weight, and half by weight times squared distance from the mean, so
 * that a few far rows are not missed. Its weights undo that preference. */
#include "mixture/subset.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"

/* Past this, or for rows on a device, distances are not kept and the draw is by weight alone. */
enum { MAX_MEASURED_ROWS = 1 << 23 };

typedef struct {
    const bmx_rows *rows;
    void *distances; /* [n] in the results' type, or null */
    double scale;    /* makes their weighted mean square 1 */
} preference;

static double weight_of(const bmx_rows *rows, size_t row)
{
    return rows->weights ? rows->weights[row] : 1;
}

static double favour(const preference *p, size_t row)
{
    if (!p->distances || weight_of(p->rows, row) == 0)
        return 1;
    const bmx_dtype type = p->rows->dtype == BMX_FLOAT64 ? BMX_FLOAT64 : BMX_FLOAT32;
    const double distance = bmx_element(p->distances, type, row);
    return 1 + (distance < 1e18 ? p->scale * distance * distance : 1e36);
}

static bmx_status measure_distances(const bmx_job *job, bmx_extent extent, preference *p)
{
    const bmx_rows *rows = &job->rows;
    if (rows->on_device || rows->n_rows > MAX_MEASURED_ROWS)
        return BMX_OK;
    p->scale = 1 / (double)rows->n_columns;
    p->distances = bmx_alloc(rows->n_rows, bmx_max(bmx_dtype_size(rows->dtype), sizeof(float)));
    if (!p->distances)
        return bmx_fail_memory("the start's sample");
    const bmx_mixture ball = {.covariance = BMX_SPHERICAL,
                              .k = 1,
                              .d = rows->n_columns,
                              .log_weights = &(double){0},
                              .log_norms = &(double){0},
                              .means = extent.mean,
                              .covariances = &extent.variance,
                              .factors = &(double){1 / sqrt(extent.variance)},
                              .gains = &(double){1}};
    const bmx_outputs outputs = {.size = sizeof outputs, .mahalanobis = p->distances};
    return job->backend->evaluate(job->session, &ball, &outputs, NULL);
}

/* One row from each of n stretches of equal chance, so that sorted rows are covered evenly. */
static void stratify(const preference *p, bmx_random *random, bmx_subset *s, size_t *indices)
{
    const bmx_rows *rows = p->rows;
    const bool even = !rows->weights && !p->distances;
    double total = even ? (double)rows->n_rows : 0, passed = 0;
    for (size_t row = 0; !even && row < rows->n_rows; row++)
        total += weight_of(rows, row) * favour(p, row);
    for (size_t i = 0, row = 0, latest = 0; i < s->n; i++) {
        const double target = ((double)i + bmx_uniform(random)) * (total / (double)s->n);
        if (even)
            latest = bmx_min((size_t)target, rows->n_rows - 1);
        for (; !even && row < rows->n_rows && passed <= target; row++) {
            passed += weight_of(rows, row) * favour(p, row);
            latest = weight_of(rows, row) > 0 ? row : latest;
        }
        indices[i] = latest;
        s->weights[i] = 1 / favour(p, latest);
    }
}

static bmx_status choose_rows(const bmx_job *job, bmx_extent extent, bmx_random *random,
                              bmx_subset *s, size_t *indices)
{
    if (s->n == job->n_positive) {
        for (size_t row = 0, i = 0; i < s->n; row++) {
            indices[i] = row;
            s->weights[i] = weight_of(&job->rows, row);
            i += s->weights[i] > 0;
        }
        return BMX_OK;
    }
    preference p = {.rows = &job->rows};
    const bmx_status status = measure_distances(job, extent, &p);
    if (status == BMX_OK)
        stratify(&p, random, s, indices);
    free(p.distances);
    return status;
}

bmx_status bmx_subset_open(bmx_subset *s, const bmx_job *job, size_t most, bmx_extent extent,
                           bmx_random *random)
{
    const size_t d = job->rows.n_columns;
    s->n = bmx_min(job->n_positive, most);
    size_t *indices = bmx_alloc(s->n, sizeof *indices);
    s->data = bmx_alloc(s->n * d, bmx_dtype_size(job->rows.dtype));
    s->weights = bmx_alloc(s->n, sizeof(double));
    s->cumulative = bmx_alloc(s->n, sizeof(double));
    bmx_status status = indices && s->data && s->weights && s->cumulative
                            ? choose_rows(job, extent, random, s, indices)
                            : bmx_fail_memory("the start's sample");
    if (status == BMX_OK)
        status = job->backend->gather(job->session, indices, s->n, s->data);
    free(indices);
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
                           .weights = s->weights};
    status = bmx_job_init(&s->job, &rows, &job->compute, d);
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
