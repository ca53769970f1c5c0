#include "mixture/search/sample.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/init/subset.h"

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Values that differ only as 0.1 + 0.2 does from 0.3 count as one. */
static double least_step(double *values, size_t count, double epsilon)
{
    double least = INFINITY;
    qsort(values, count, sizeof *values, compare);
    for (size_t i = 1; i < count; i++)
        if (values[i] - values[i - 1] > 4 * epsilon * fabs(values[i]))
            least = fmin(least, values[i] - values[i - 1]);
    return isfinite(least) ? least : 0;
}

/* A column that the sample has nothing of is taken as constant. */
static void copy_column(const bmx_subset *from, size_t a, bmx_sample_rows *s, double *raw,
                        double *standard, double *observed)
{
    const size_t d = s->rows.n_columns;
    const bmx_dtype dtype = from->job.rows.dtype;
    size_t count = 0;
    for (size_t i = 0; i < from->n; i++) {
        observed[count] = raw[i * d + a] = bmx_element(from->data, dtype, i * d + a);
        count += !isnan(observed[count]);
    }
    s->steps[a] = least_step(observed, count, dtype == BMX_FLOAT32 ? FLT_EPSILON / 2 : DBL_EPSILON);
    for (size_t i = 0; i < from->n; i++) {
        raw[i * d + a] = count ? raw[i * d + a] : s->means[a];
        standard[i * d + a] = (raw[i * d + a] - s->means[a]) / s->deviations[a];
    }
}

static bmx_status copy_subset(const bmx_job *job, const bmx_columns *columns,
                              const bmx_subset *from, bmx_sample_rows *s)
{
    const size_t n = from->n, d = job->rows.n_columns;
    s->memory = bmx_alloc(3 * d + 2 * n * (d + 1), sizeof(double));
    if (!s->memory)
        return bmx_fail_memory("the sample");
    s->means = s->memory;
    s->deviations = s->means + d;
    s->steps = s->deviations + d;
    double *raw = s->steps + d, *standard = raw + n * d, *weights = standard + n * d;
    bool even = true;
    for (size_t i = 0; i < n; i++) {
        weights[i] = from->weights[i] / from->cumulative[n - 1] * job->total_weight;
        even &= weights[i] == weights[0];
    }
    s->rows = s->standard = (bmx_rows){.size = sizeof s->rows,
                                       .data = raw,
                                       .n_rows = n,
                                       .n_columns = d,
                                       .weights = even ? NULL : weights,
                                       .missing = job->rows.missing};
    s->standard.data = standard;
    for (size_t a = 0; a < d; a++) {
        s->means[a] = columns->means[a];
        s->deviations[a] = columns->variances[a] > 0 ? sqrt(columns->variances[a]) : 1;
        copy_column(from, a, s, raw, standard, weights + n);
    }
    return BMX_OK;
}

bmx_status bmx_take_sample(const bmx_job *job, const bmx_columns *columns, size_t most,
                           uint64_t seed, bmx_sample_rows *sample)
{
    bmx_subset subset = {0};
    bmx_random random = bmx_random_stream(seed, 0);
    bmx_status status = bmx_subset_open(&subset, job, most, bmx_columns_extent(columns), &random);
    if (status == BMX_OK)
        status = copy_subset(job, columns, &subset, sample);
    bmx_subset_close(&subset);
    return status;
}
