#include "mixture/search/sample.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"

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

/* From the sample alone, so that how the rows are cut into blocks cannot matter. `counts` is [d]
 * scratch. A column that the sample has nothing of is taken as constant. */
static void measure(const bmx_subset *from, const bmx_limits *limits, bmx_search_sample *s,
                    double *counts)
{
    const size_t d = limits->d;
    for (size_t i = 0; i < from->n; i++) {
        for (size_t a = 0; a < d; a++) {
            const double x = bmx_element(from->data, from->job.rows.dtype, i * d + a);
            const double apart = isnan(x) ? 0 : x - limits->means[a];
            counts[a] += isnan(x) ? 0 : from->weights[i];
            s->means[a] += from->weights[i] * apart;
            s->deviations[a] += from->weights[i] * apart * apart;
        }
    }
    for (size_t a = 0; a < d; a++) {
        const double shift = counts[a] > 0 ? s->means[a] / counts[a] : 0;
        const double variance = counts[a] > 0 ? s->deviations[a] / counts[a] - shift * shift : 0;
        s->means[a] = limits->means[a] + shift;
        s->deviations[a] =
            variance > 2 * bmx_grain(limits->epsilon, s->means[a]) ? sqrt(variance) : 1;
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
    s->means = s->memory[0] = bmx_alloc_zero(3 * d + n, sizeof(double));
    char *raw = s->memory[1] = bmx_alloc(2 * n * d, bmx_dtype_size(dtype));
    if (!s->means || !raw)
        return bmx_fail_memory("the sample");
    s->deviations = s->means + d;
    double *counts = s->deviations + d, *weights = counts + d;
    char *standard = raw + n * d * bmx_dtype_size(dtype);
    measure(from, limits, s, counts);
    bool ones = true;
    for (size_t i = 0; i < n; i++) {
        weights[i] = from->weights[i] * (job->total_weight / from->cumulative[n - 1]);
        ones &= weights[i] == 1;
        for (size_t a = 0; a < d; a++) {
            double x = counts[a] > 0 || from->errors ? bmx_element(from->data, given, i * d + a)
                                                     : s->means[a];
            /* The limits have not seen every row. */
            x = dtype == BMX_FLOAT32 && fabs(x) > FLT_MAX ? copysign(FLT_MAX, x) : x;
            bmx_set_element(raw, dtype, i * d + a, x);
            bmx_set_element(standard, dtype, i * d + a, (x - s->means[a]) / s->deviations[a]);
        }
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
