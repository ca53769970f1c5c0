#include "mixture/init/resolution.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/order.h"
#include "core/threads.h"
#include "mixture/em/driver.h"
#include "mixture/init/subset.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/model/covariance.h"

enum {
    SAMPLE_ROWS = 1024,
    SAMPLE_VALUES = 1 << 20,
    WHOLE_STEPS = 300, /* for one Gaussian, which takes several only if values are missing */
};

/* A floor is at most this fraction of the whole table's variance, so one Gaussian is never on it.
 */
static const double WHOLE_FRACTION = 0.5;

/* The floor of a column that is constant or redundant, in squares of its size or width. Every
 * component is on it, so its height only shifts the likelihood, and this keeps rounding out. */
static const double IDLE_FLOOR = 1e-6;

/* With missing values, EM creeps towards a singular covariance, where complete rows would leap, and
 * on the way rounding comes to rule the likelihood. So correlations with a lower eigenvalue than
 * this count as singular, unless the whole table's are near it. */
static const double LEAST_WITH_MISSING = 2e-9;

/* The least of the gaps is a rounding step if the others, of up to 20 times as much, are near its
 * multiples, and there are enough of them to tell. Otherwise it is chance. Spoils them. */
static double step_of(double *gaps, size_t count, double least)
{
    size_t near = 0, off = 0;
    for (size_t i = 0; i < count; i++) {
        gaps[near] = gaps[i];
        near += gaps[i] < 20.5 * least;
    }
    for (size_t i = 0; i < near; i++) {
        const double multiple = gaps[i] / least;
        off += fabs(multiple - (int)(multiple + 0.5)) > 0.02;
    }
    return near >= bmx_min(count, 4) && 10 * off <= near ? least : 0;
}

/* Spoils the values. `gaps` has room for as many. Values that differ only as 0.1 + 0.2 does from
 * 0.3 count as one. */
static bmx_resolution resolve(double *values, double *gaps, size_t n)
{
    if (n == 0)
        return (bmx_resolution){0};
    bmx_sort(values, n);
    size_t count = 1;
    double last = values[0];
    for (size_t i = 1; i < n; i++) {
        const double value = values[i];
        gaps[count - 1] = value - last;
        if (value - last > 4 * DBL_EPSILON * fabs(value))
            values[count++] = last = value;
    }
    bmx_resolution r = {count, values[0], values[count - 1], .size = fabs(values[(count - 1) / 2])};
    if (count > 1) {
        const size_t middle = (count - 2) / 2, fine = bmx_min(count / 8, 7);
        r.width = bmx_select_rank(gaps, count - 1, middle) * (double)(count - 1);
        r.finest = bmx_select_rank(gaps, middle + 1, fine);
        double least = r.finest;
        for (size_t i = 0; i < fine; i++)
            least = gaps[i] < least ? gaps[i] : least;
        r.step = step_of(gaps, count - 1, least);
        r.size = fmax(r.size, r.width);
    }
    return r;
}

typedef struct {
    const bmx_subset *sample;
    bmx_limits *limits;
    double *scratch; /* [threads][2 n] */
} survey;

static bool survey_column(void *context, size_t a, size_t thread)
{
    const survey *s = context;
    const bmx_subset *sample = s->sample;
    const size_t d = s->limits->d;
    double *values = s->scratch + 2 * sample->n * thread, weight = 0, sum = 0, squares = 0;
    size_t n = 0;
    for (size_t i = 0; i < sample->n; i++) {
        values[n] = bmx_element(sample->data, sample->job.rows.dtype, i * d + a);
        if (isnan(values[n]))
            continue;
        const double apart = values[n++] - values[0];
        weight += sample->weights[i];
        sum += sample->weights[i] * apart;
        squares += sample->weights[i] * apart * apart;
    }
    s->limits->means[a] = n ? values[0] + sum / weight : 0;
    s->limits->whole[0][a] = n ? fmax(squares - sum / weight * sum, 0) / weight : 0;
    s->limits->columns[a] = resolve(values, values + sample->n, n);
    return false;
}

static double floor_of(const bmx_resolution *r, double whole, double epsilon)
{
    return fmax(fmin(r->step * r->step / 12, WHOLE_FRACTION * whole), bmx_grain(epsilon, r->size));
}

static double idle_floor(double size)
{
    return size > 0 ? fmax(IDLE_FLOOR * size * size, 1e-290) : IDLE_FLOOR;
}

/* A constant's size says little, so it may only lower the floor, down to what its type resolves. */
static double constant_floor(double size, double epsilon)
{
    return fmin(idle_floor(size), fmax(IDLE_FLOOR, 1e4 * bmx_grain(epsilon, size)));
}

static void limit_axes(bmx_limits *l)
{
    for (size_t a = 0; a < l->d; a++) {
        const bmx_resolution *r = l->columns + a;
        const bool varies = r->count > 1;
        l->whole[0][a] = varies ? l->whole[0][a] : 0;
        l->floors[0][a] =
            varies ? floor_of(r, l->whole[0][a], l->epsilon) : constant_floor(r->size, l->epsilon);
    }
}

/* One Gaussian over the sample shows which columns the earlier ones determine. */
static bmx_status limit_matrices(const bmx_job *job, bmx_limits *l)
{
    const size_t d = l->d;
    /* Less than this fraction of a column's variance could be the rounding of the sums. */
    const double noise = 1e-13 * sqrt((double)d);
    bmx_model *one = NULL;
    bmx_status status = bmx_model_alloc(BMX_FULL, 1, d, &one);
    if (status != BMX_OK)
        return status;
    memset(one->covariances, 0, d * d * sizeof(double));
    memset(one->factors, 0, d * d * sizeof(double));
    for (size_t a = 0; a < d; a++) {
        const double variance = l->whole[0][a], mean = one->means[a] = l->means[a];
        l->floors[1][a] =
            l->whole[0][a] > 0
                ? noise * variance + 200 * bmx_grain(l->epsilon, fabs(mean) + sqrt(variance))
                : l->floors[0][a];
        one->covariances[a * (d + 1)] = variance + l->floors[1][a];
        one->factors[a * (d + 1)] = 1 / sqrt(one->covariances[a * (d + 1)]);
    }
    one->weights[0] = 1;
    bmx_covariance_measure(one, 0);
    bmx_model_derive(one);
    const bmx_m_step m_step = bmx_max_likelihood((bmx_reg){.floors = l->floors[1]}, 0);
    bmx_em em;
    status = bmx_em_open(&em, job, &m_step, one);
    em.float64 = true;
    if (status == BMX_OK)
        status = bmx_em_run(&em, (bmx_stopping){job->rows.missing ? WHOLE_STEPS : 1, .tol = 1e-3},
                            NULL, NULL);
    l->least_eigenvalue = job->rows.missing ? LEAST_WITH_MISSING : 0;
    size_t rank = 0, varying = 0;
    for (size_t a = 0; status == BMX_OK && a < d; a++) {
        const bmx_resolution *r = l->columns + a;
        const double pivot = bmx_pivot(em.model, 0, a);
        const bool singular = em.conditions[0] & BMX_REGULARIZED && pivot < 2e-8 * l->whole[0][a];
        const bool is_free = l->whole[0][a] > 0 && pivot > 2 * l->floors[1][a] && !singular;
        l->whole[1][a] = is_free ? pivot : 0;
        l->floors[1][a] = is_free        ? floor_of(r, pivot, l->epsilon)
                          : r->count > 1 ? idle_floor(fmin(r->width, sqrt(l->whole[0][a])))
                                         : l->floors[0][a];
        if (is_free && pivot < 1e4 * LEAST_WITH_MISSING * l->whole[0][a])
            l->least_eigenvalue = 0;
        rank += is_free;
        varying += r->count > 1;
    }
    /* In so few rows, columns would determine each other whatever they held. */
    l->rows_needed[1] = job->n_positive <= varying ? INFINITY : (double)rank + 1;
    bmx_em_close(&em);
    return status;
}

static bmx_status allocate(size_t d, double n_rows, double epsilon, double reg_covar, bmx_limits *l)
{
    *l = (bmx_limits){d, bmx_alloc_zero(d, sizeof *l->columns + 7 * sizeof(double)),
                      .rows_needed = {2, 1}, .n_rows = n_rows, .epsilon = epsilon};
    if (!l->columns)
        return bmx_fail_memory("the columns");
    double *values = (double *)(l->columns + d);
    for (size_t i = 0; i < 2; i++) {
        l->whole[i] = values + i * d;
        l->floors[i] = values + (2 + i) * d;
    }
    l->means = values + 5 * d;
    l->least_errors = values + 6 * d;
    l->added = reg_covar == BMX_REG_AUTO ? NULL : values + 4 * d;
    for (size_t a = 0; l->added && a < d; a++)
        l->added[a] = reg_covar;
    return BMX_OK;
}

bmx_status bmx_find_least_errors(const bmx_job *job, const bmx_limits *limits)
{
    const size_t d = limits->d;
    const bool whole = job->rows.error_kind == BMX_ERROR_COVARIANCES;
    bmx_random random = bmx_random_stream(0, 0);
    BMX_SCOPED(bmx_subset_close) bmx_subset sample = {0};
    BMX_TRY(bmx_subset_open(&sample, job, SAMPLE_ROWS, (bmx_extent){0}, &random, BMX_WITH_ERRORS));
    const bmx_rows errors = bmx_errors_of(&sample.job.rows);
    for (size_t a = 0; a < d; a++) {
        double least = INFINITY;
        for (size_t i = 0; i < sample.n; i++) {
            const double error = bmx_element(errors.data, errors.dtype,
                                             i * errors.stride + (whole ? a * (a + 3) / 2 : a));
            if (!isnan(bmx_element(sample.data, errors.dtype, i * d + a)))
                least = fmin(least, whole ? error : error * error);
        }
        limits->least_errors[a] = least < INFINITY ? least : 0;
    }
    return BMX_OK;
}

bmx_status bmx_find_limits(const bmx_job *job, bool matrices, double reg_covar, bmx_limits *limits)
{
    const size_t d = job->rows.n_columns;
    const size_t most = matrices ? bmx_max(SAMPLE_ROWS, d + d / 2)
                                 : bmx_max(32, bmx_min(SAMPLE_ROWS, SAMPLE_VALUES / d));
    bmx_random random = bmx_random_stream(0, 0);
    bmx_subset sample = {0};
    survey s = {&sample, limits, NULL};
    bmx_status status =
        allocate(d, fmax(job->total_weight, (double)job->n_positive),
                 job->rows.dtype == BMX_FLOAT32 ? FLT_EPSILON : DBL_EPSILON, reg_covar, limits);
    if (status == BMX_OK)
        status = bmx_subset_open(&sample, job, most, (bmx_extent){0}, &random, BMX_ON_HOST);
    const int threads = bmx_thread_count(&job->compute, d, 1000 * (double)(sample.n * d));
    if (status == BMX_OK &&
        !(s.scratch = bmx_alloc(2 * sample.n * (size_t)threads, sizeof(double))))
        status = bmx_fail_memory("the columns");
    if (status == BMX_OK) {
        bmx_visit_all(threads, d, survey_column, &s);
        limit_axes(limits);
    }
    if (status == BMX_OK && matrices)
        status = limit_matrices(&sample.job, limits);
    free(s.scratch);
    bmx_subset_close(&sample);
    return status;
}

bmx_status bmx_carried_limits(const bmx_model *model, const bmx_columns *columns, double n_rows,
                              double reg_covar, bmx_limits *l)
{
    const bmx_status status = allocate(model->d, n_rows, DBL_EPSILON, reg_covar, l);
    for (size_t a = 0; status == BMX_OK && a < model->d; a++) {
        const double variance = columns->variances[a];
        const bool carries = reg_covar == BMX_REG_AUTO && model->has_reg && model->reg[a] > 0;
        l->columns[a] = (bmx_resolution){SIZE_MAX, -INFINITY, INFINITY, .size = sqrt(variance)};
        l->floors[0][a] = l->floors[1][a] =
            carries        ? model->reg[a]
            : variance > 0 ? bmx_grain(DBL_EPSILON, sqrt(variance))
                           : constant_floor(fabs(columns->means[a]), DBL_EPSILON);
        l->whole[0][a] = l->whole[1][a] = variance > l->floors[0][a] ? variance : 0;
        l->rows_needed[1] += l->whole[1][a] > 0;
    }
    return status;
}
