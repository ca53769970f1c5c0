#include "mixture/search/limits.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/linalg.h"
#include "core/memory.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/search/draft.h"

/* Floors, in squares of the step that a column is rounded to. Below the first, a Gaussian gives the
 * value at its peak a probability above 1. Rounding alone leaves a column 1 / 12 given the others,
 * so the second is lower: there, a typical value gets a probability above 1. */
static const double OWN_FLOOR = 1 / (2 * M_PI), PARTIAL_FLOOR = 1 / (2 * M_PI * M_E);

/* A floor is at most this fraction of the whole table's variance, so that one Gaussian always fits.
 */
static const double WHOLE_FRACTION = 0.5;

/* A column is redundant if, given the earlier ones, it has less than this fraction of its variance.
 */
static const double REDUNDANT = 1e-9;

/* Even reg_covar 0 adds this fraction of a column's variance. It changes no sound fit, and leaves a
 * collapsed component a variance that shows what it is. */
static const double LEAST_REG = 1e-40;

static const double PROBE_FRACTION = 1e-8; /* of reg_covar */

enum { WHOLE_STEPS = 100 }; /* for one Gaussian, which takes several only if values are missing */

static bool allocate_extents(bmx_extents *e, size_t d)
{
    e->columns = bmx_alloc(d, sizeof *e->columns);
    e->whole = bmx_alloc(2 * d, sizeof(double));
    e->floors = e->whole ? e->whole + d : NULL;
    return e->columns && e->whole;
}

void bmx_limits_free(bmx_limits *limits)
{
    free(limits->axes.columns);
    free(limits->axes.whole);
    free(limits->matrices.columns);
    free(limits->matrices.whole);
    free((void *)limits->reg.added);
}

void bmx_partial_variances(const double *covariance, const double *reg, size_t d,
                           const bmx_extents *e, double *scratch, double *variances)
{
    const size_t m = e->count;
    double *block = scratch, *upper = scratch + m * m;
    for (size_t a = 0; a < m; a++) {
        for (size_t b = 0; b < m; b++)
            block[a * m + b] = covariance[e->columns[a] * d + e->columns[b]];
        block[a * m + a] -= reg[e->columns[a]];
        variances[a] = fmax(block[a * m + a], 0);
    }
    /* This much keeps a singular matrix factorable, and so shows which columns make it one. */
    for (size_t a = 0; a < m; a++)
        block[a * m + a] = variances[a] + 0.01 * BMX_SINGULAR * covariance[e->columns[a] * (d + 1)];
    if (!bmx_cholesky(block, m, upper)) {
        for (size_t a = 0; a < m; a++)
            variances[a] = variances[a] > reg[e->columns[a]] ? variances[a] * BMX_SINGULAR / 2 : 0;
        return;
    }
    bmx_invert_transposed(upper, m, block);
    for (size_t a = 0; a < m; a++) {
        double precision = 0;
        for (size_t i = a; i < m; i++)
            precision += block[i * m + a] * block[i * m + a];
        variances[a] = 1 / precision;
    }
}

static void set_floors(bmx_extents *e, const double *steps, double fraction)
{
    for (size_t c = 0; c < e->count; c++) {
        const double step = steps[e->columns[c]];
        e->floors[c] = fmin(fraction * step * step, WHOLE_FRACTION * e->whole[c]);
    }
}

/* One Gaussian over all the rows shows which columns the earlier ones determine. */
static bmx_status find_redundancy(const bmx_job *job, const bmx_columns *columns,
                                  bmx_limits *limits, double *scratch)
{
    const size_t d = job->rows.n_columns;
    for (size_t a = 0; a < d; a++)
        scratch[a] =
            0.01 * REDUNDANT * fmax(columns->variances[a], DBL_MIN / REDUNDANT / BMX_SINGULAR);
    double *variances = scratch + d, *reg = scratch;
    for (size_t a = 0; a < d; a++)
        variances[a] = columns->variances[a] + reg[a];
    const bmx_model axes = {
        NULL, BMX_DIAG, 1, d, &(double){1}, columns->means, .covariances = variances};
    bmx_trial one = bmx_trial_from(NULL);
    bmx_status status = bmx_recast(&axes, bmx_find_form(BMX_FULL), NULL, &one.model);
    if (status == BMX_OK && !one.model)
        status = bmx_fail(BMX_ERR_DATA, "the columns' variances are out of range");
    if (status == BMX_OK)
        status = bmx_advance(job, (bmx_reg){reg, true}, WHOLE_STEPS, 1e-4, &one);
    bmx_extents *e = &limits->matrices;
    for (size_t a = 0; status == BMX_OK && a < d; a++) {
        const double factor = one.model->factors[a * (d + 1)], variance = columns->variances[a];
        if (variance > 0 &&
            1 / factor / factor > REDUNDANT * variance + bmx_grain(limits, columns->means[a]))
            e->columns[e->count++] = a;
    }
    if (status == BMX_OK)
        bmx_partial_variances(one.model->covariances, reg, d, e, scratch + d, e->whole);
    bmx_model_free(one.model);
    return status;
}

/* Automatic reg_covar is too small to show beside the variance of a redundant column in large
 * units, whose density rounding would then decide. */
static void widen_redundant(const bmx_extents *e, const double *variances, size_t d, double *reg)
{
    for (size_t a = 0, c = 0; a < d; a++) {
        if (c < e->count && e->columns[c] == a)
            c++;
        else
            reg[a] = fmax(reg[a], 1e-6 * variances[a]);
    }
}

bmx_status bmx_find_limits(const bmx_job *job, const bmx_columns *columns,
                           const bmx_sample_rows *sample, const bmx_select_options *options,
                           bmx_limits *limits)
{
    const size_t d = job->rows.n_columns;
    const bool matrices = bmx_layouts_of(options->covariances) & (1U << BMX_FULL | 1U << BMX_TIED);
    double *reg = bmx_alloc(2 * d, sizeof *reg);
    *limits = (bmx_limits){.n_rows = fmax(job->total_weight, (double)job->n_positive),
                           .n_positive = (double)job->n_positive,
                           .epsilon = job->rows.dtype == BMX_FLOAT32 ? FLT_EPSILON : DBL_EPSILON,
                           .reg = {reg, true}};
    if (!reg || !allocate_extents(&limits->axes, d) || !allocate_extents(&limits->matrices, d))
        return bmx_fail_memory("the columns");
    bmx_resolve_reg(options->reg_covar, NULL, columns->variances, d, reg);
    for (size_t a = 0; a < d; a++) {
        reg[a] = fmax(reg[a], LEAST_REG * columns->variances[a]);
        limits->axes.columns[limits->axes.count] = a;
        limits->axes.whole[limits->axes.count] = columns->variances[a];
        limits->axes.count += columns->variances[a] > bmx_grain(limits, columns->means[a]);
    }
    set_floors(&limits->axes, sample->steps, OWN_FLOOR);
    limits->axes.rows_needed = 2;
    if (matrices) {
        double *scratch = bmx_alloc(2 * d * (d + 1), sizeof *scratch);
        const bmx_status status = scratch ? find_redundancy(job, columns, limits, scratch)
                                          : bmx_fail_memory("the columns");
        free(scratch);
        if (status != BMX_OK)
            return status;
        set_floors(&limits->matrices, sample->steps, PARTIAL_FLOOR);
        /* In so few rows, columns would determine each other whatever they held. */
        const bool too_few = job->n_positive <= limits->axes.count;
        limits->matrices.rows_needed = too_few ? INFINITY : (double)limits->matrices.count + 1;
        if (options->reg_covar == BMX_REG_AUTO && !too_few)
            widen_redundant(&limits->matrices, columns->variances, d, reg);
    }
    for (size_t a = 0; a < d; a++)
        reg[d + a] = PROBE_FRACTION * reg[a];
    limits->probe = (bmx_reg){reg + d, true};
    return BMX_OK;
}
