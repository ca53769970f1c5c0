#include "mixture/search/sample.h"

#include <stdlib.h>

#include "core/clones.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"

/* Whether float32, which is faster, would blur nothing that the columns are known to resolve. A
 * constant one could not move at all. */
static bool suits_float32(const bmx_limits *limits)
{
    for (size_t a = 0; a < limits->d; a++) {
        const bmx_resolution *r = limits->columns + a;
        const double size = fmax(fabs(r->least), fabs(r->greatest)), ulp = FLT_EPSILON * size;
        const double pivot = limits->whole[1][a] > 0 ? limits->whole[1][a] : limits->whole[0][a];
        if (size > 1e15 || r->count < 2 || r->finest < fmax(8 * ulp, 1e-15) ||
            ulp * ulp > 1e-8 * pivot)
            return false;
    }
    return true;
}

enum { CHUNK_ROWS = 1024 };

typedef struct {
    const bmx_subset *from;
    const bmx_limits *limits;
    bmx_search_sample *sample;
    size_t n_chunks;
    double *sums; /* [n_chunks][3][d] of weights, and of those times x - mean and its square */
    bmx_dtype dtype;
    void *raw, *standard;
} copier;

/* These two are inlined so that the types can be constants. */
INLINE void sum_rows(const copier *c, size_t chunk, bmx_dtype given)
{
    const size_t d = c->limits->d, end = bmx_min((chunk + 1) * CHUNK_ROWS, c->from->n);
    const double *means = c->limits->means;
    const void *values = c->from->data;
    double *restrict sums = c->sums + chunk * 3 * d;
    for (size_t i = chunk * CHUNK_ROWS; i < end; i++) {
        const double weight = c->from->weights[i];
        for (size_t a = 0; a < d; a++) {
            const double x = bmx_element(values, given, i * d + a);
            const double apart = (isnan(x) ? means[a] : x) - means[a];
            sums[a] += isnan(x) ? 0 : weight;
            sums[d + a] += weight * apart;
            sums[2 * d + a] += weight * apart * apart;
        }
    }
}

INLINE void copy_rows(const copier *c, size_t chunk, bmx_dtype given, bmx_dtype kept)
{
    const size_t d = c->limits->d, end = bmx_min((chunk + 1) * CHUNK_ROWS, c->from->n);
    const double *counts = c->sums, *means = c->sample->means, *deviations = c->sample->deviations;
    const double least_count = c->from->errors ? -1 : 0;
    const void *values = c->from->data;
    void *raw = c->raw, *standard = c->standard;
    for (size_t i = chunk * CHUNK_ROWS; i < end; i++) {
#pragma omp simd
        for (size_t a = 0; a < d; a++) {
            const double value = bmx_element(values, given, i * d + a), mean = means[a];
            double x = counts[a] > least_count ? value : mean;
            /* The limits have not seen every row. */
            x = kept == BMX_FLOAT32 && fabs(x) > FLT_MAX ? copysign(FLT_MAX, x) : x;
            bmx_set_element(raw, kept, i * d + a, x);
            bmx_set_element(standard, kept, i * d + a, (x - mean) / deviations[a]);
        }
    }
}

WIDE_VECTORS static void sum_chunk(void *context, size_t chunk)
{
    const copier *c = context;
    if (c->from->job.rows.dtype == BMX_FLOAT32)
        sum_rows(c, chunk, BMX_FLOAT32);
    else
        sum_rows(c, chunk, c->from->job.rows.dtype);
}

WIDE_VECTORS static void copy_chunk(void *context, size_t chunk)
{
    const copier *c = context;
    if (c->from->job.rows.dtype == BMX_FLOAT32)
        copy_rows(c, chunk, BMX_FLOAT32, BMX_FLOAT32);
    else
        copy_rows(c, chunk, c->from->job.rows.dtype, c->dtype);
}

/* From the sample alone, so that how the rows are cut into blocks cannot matter. A column that the
 * sample has nothing of is taken as constant. The totals are left as the first chunk's sums. */
static void measure(copier *c, int threads)
{
    const size_t d = c->limits->d;
    bmx_search_sample *s = c->sample;
    bmx_for_each(threads, c->n_chunks, sum_chunk, c);
    for (size_t chunk = 1; chunk < c->n_chunks; chunk++)
        for (size_t i = 0; i < 3 * d; i++)
            c->sums[i] += c->sums[chunk * 3 * d + i];
    for (size_t a = 0; a < d; a++) {
        const double count = c->sums[a], shift = count > 0 ? c->sums[d + a] / count : 0;
        const double variance = count > 0 ? c->sums[2 * d + a] / count - shift * shift : 0;
        s->means[a] = c->limits->means[a] + shift;
        s->deviations[a] =
            variance > 2 * bmx_grain(c->limits->epsilon, s->means[a]) ? sqrt(variance) : 1;
    }
}

static bmx_status copy_subset(const bmx_job *job, const bmx_limits *limits, bmx_subset *from,
                              bmx_search_sample *s)
{
    const size_t n = from->n, d = limits->d;
    const bmx_dtype given = job->rows.dtype;
    const bmx_dtype dtype = given != BMX_FLOAT64 || (suits_float32(limits) && !from->errors)
                                ? BMX_FLOAT32
                                : BMX_FLOAT64;
    const size_t n_chunks = bmx_ceil_div(n, CHUNK_ROWS);
    s->means = s->memory[0] = bmx_alloc_zero((2 + 3 * n_chunks) * d + n, sizeof(double));
    char *raw = s->memory[1] = bmx_alloc(2 * n * d, bmx_dtype_size(dtype));
    if (!s->means || !raw)
        return bmx_fail_memory("the sample");
    s->deviations = s->means + d;
    double *weights = s->deviations + d;
    char *standard = raw + n * d * bmx_dtype_size(dtype);
    copier c = {from, limits, s, n_chunks, weights + n, dtype, raw, standard};
    const int threads = bmx_thread_count(&job->compute, n_chunks, 30 * (double)(n * d));
    measure(&c, threads);
    bmx_for_each(threads, n_chunks, copy_chunk, &c);
    bool ones = true;
    for (size_t i = 0; i < n; i++) {
        weights[i] = from->weights[i] * (job->total_weight / from->cumulative[n - 1]);
        ones &= weights[i] == 1;
    }
    s->rows = s->standard = (bmx_rows){.size = sizeof s->rows,
                                       .data = raw,
                                       .dtype = dtype,
                                       .n_rows = n,
                                       .n_columns = d,
                                       .weights = ones ? NULL : weights,
                                       .missing = job->rows.missing};
    s->standard.data = standard;
    s->rows.error_kind = from->job.rows.error_kind;
    s->rows.errors = s->memory[2] = from->errors;
    from->errors = NULL;
    return BMX_OK;
}

static bmx_status take_rows(const bmx_job *job, const bmx_limits *limits, size_t most,
                            uint64_t seed, bmx_search_sample *sample)
{
    double *variances = bmx_alloc(limits->d, sizeof *variances);
    if (!variances)
        return bmx_fail_memory("the sample");
    for (size_t a = 0; a < limits->d; a++)
        variances[a] = fmax(limits->whole[0][a], limits->floors[0][a]);
    bmx_subset subset = {0};
    bmx_random random = bmx_random_stream(seed, 0);
    /* Gross outliers would crowd the other rows out. */
    const bmx_extent extent = {limits->inliers ? NULL : limits->means, 1, variances};
    bmx_status status = bmx_subset_open(&subset, job, most, extent, &random, BMX_WITH_ERRORS);
    if (status == BMX_OK)
        status = copy_subset(job, limits, &subset, sample);
    bmx_subset_close(&subset);
    free(variances);
    return status;
}

bmx_status bmx_take_sample(const bmx_job *job, const bmx_limits *limits, size_t most, uint64_t seed,
                           bmx_search_sample *sample)
{
    BMX_TRY(take_rows(job, limits, most, seed, sample));
    if (!limits->inliers)
        return BMX_OK;
    sample->inliers = bmx_alloc_zero(1, sizeof *sample);
    if (!sample->inliers)
        return bmx_fail_memory("the sample");
    BMX_TRY(take_rows(limits->inliers, limits, most, seed, sample->inliers));
    sample->means = sample->inliers->means;
    sample->deviations = sample->inliers->deviations;
    return BMX_OK;
}

void bmx_search_sample_free(bmx_search_sample *sample)
{
    if (sample->inliers)
        bmx_search_sample_free(sample->inliers);
    free(sample->inliers);
    free(sample->memory[0]);
    free(sample->memory[1]);
    free(sample->memory[2]);
}
