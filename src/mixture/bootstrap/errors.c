/* The nonparametric bootstrap. A replicate is the rows that were drawn, weighted by how often, and
 * its fit climbs from the model. */
#include "bellmix/bootstrap.h"
#include "core/assignment.h"
#include "core/eigen.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/order.h"
#include "core/random.h"
#include "core/sized.h"
#include "core/threads.h"
#include "mixture/bootstrap/replicates.h"
#include "mixture/init/resolution.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/model/covariance.h"
#include "mixture/model/family.h"
#include "mixture/rows/groups.h"
#include "mixture/search/trial.h"

enum { MAX_ITER = 1000, LAP = 30 };
_Static_assert((int)LAP <= BMX_HISTORY, "a lap's first objective is still in its history");

/* Nats for each parameter that a replicate may leave: about a twentieth of a standard error. */
static const double REMAINING = 1e-3;

/* Rows are drawn one by one, so their weights may not count more than this. */
static const double MOST_DRAWS = 1e9;

static const bmx_bootstrap_options DEFAULTS = {
    .n_replicates = 999, .confidence = 0.95, .reg_covar = BMX_REG_AUTO};

typedef struct {
    bmx_bootstrap_options options;
    const bmx_model *model;
    bmx_replicator replicator;
    bmx_limits limits;
    size_t n_unsound;   /* components in the model itself */
    double *precisions; /* the model's */
    double *cumulative; /* [n] sums of the row weights, or null */
    bool *pinned;       /* [k] a label names the component, so it keeps its place */
    size_t n_values;
    double *values; /* [n_replicates][n_values]; a dropped one starts with NaN */
} resampler;

static void close_resampler(resampler *r)
{
    bmx_replicator_close(&r->replicator);
    free(r->limits.columns);
    free(r->precisions);
    free(r->cumulative);
    free(r->pinned);
}

/* Draws the rows, and moves the counts of those that were drawn to the front of [n] `counts`, with
 * their values and any labels in [n][d] `data` and [n] `labels`. */
static bmx_status draw(const resampler *r, size_t index, const bmx_job *job, double *counts,
                       double *data, int64_t *labels, size_t *n_drawn)
{
    const size_t n = job->rows.n_rows, d = job->rows.n_columns;
    bmx_random random = bmx_random_stream(r->options.seed, index);
    memset(counts, 0, n * sizeof *counts);
    for (size_t left = (size_t)round(job->total_weight); left > 0; left--) {
        const double uniform = bmx_uniform(&random);
        counts[r->cumulative ? bmx_pick(r->cumulative, n, uniform)
                             : (size_t)(int64_t)(uniform * (double)n)]++;
        if (left % (1 << 20) == 0)
            BMX_TRY(bmx_report(&job->compute, &(bmx_progress){.event = BMX_EVENT_WORKING}));
    }
    size_t count = 0;
    for (size_t i = 0; i < n; i++) { /* with no branch, which would be mispredicted */
        labels[count] = (int64_t)i;
        counts[count] = counts[i];
        count += counts[i] > 0;
    }
    for (size_t i = 0; i < count; i++) {
        memcpy(data + i * d, r->replicator.rows + (size_t)labels[i] * d, d * sizeof *data);
        labels[i] = r->options.labels ? r->options.labels[labels[i]] : -1;
    }
    *n_drawn = count;
    return BMX_OK;
}

/* The mean squared distance from component i of `m`, of the rows of component j of `other`. */
static double mean_distance(const bmx_model *m, const double *precisions, size_t i,
                            const bmx_model *other, size_t j, double *scratch)
{
    const size_t d = m->d, size = bmx_covariance_count(m->covariance, 1, d);
    for (size_t a = 0; a < d; a++)
        scratch[a] = other->means[j * d + a] - m->means[i * d + a];
    const double trace =
        bmx_dot(precisions + bmx_covariance_offset(m->covariance, d, i),
                other->covariances + bmx_covariance_offset(m->covariance, d, j), size);
    return bmx_whiten(m, i, scratch) + trace * (m->covariance == BMX_SPHERICAL ? (double)d : 1);
}

/* Pairs the components for the least total of symmetric Kullback-Leibler divergences, and writes
 * the fit's values in the model's order. */
static bmx_status record(const resampler *r, const bmx_model *fit, double *out)
{
    const size_t k = fit->k, d = fit->d, size = bmx_covariance_count(fit->covariance, 1, d);
    BMX_OWNED size_t *places = bmx_alloc(k, sizeof *places);
    BMX_OWNED double *costs =
        bmx_alloc(k * k + d + bmx_covariance_count(fit->covariance, k, d), sizeof *costs);
    if (!places || !costs)
        return bmx_fail_memory("matching components");
    double *scratch = costs + k * k, *precisions = scratch + d;
    BMX_TRY(bmx_model_spread(fit, BMX_PRECISIONS, precisions));
    for (size_t i = 0; i < k; i++)
        for (size_t j = 0; j < k; j++)
            costs[i * k + j] = fmin(mean_distance(r->model, r->precisions, i, fit, j, scratch) +
                                        mean_distance(fit, precisions, j, r->model, i, scratch),
                                    1e12); /* so that the small ones still count */
    for (size_t i = 0; i < k; i++)
        for (size_t j = 0; j < k; j++)
            if (r->pinned[i] || r->pinned[j])
                costs[i * k + j] = i == j ? 0 : 1e12;
    BMX_TRY(bmx_assign(costs, k, places));
    for (size_t i = 0; i < k; i++) {
        out[i] = fit->weights[places[i]];
        memcpy(out + k + i * d, fit->means + places[i] * d, d * sizeof *out);
        memcpy(out + k + k * d + bmx_covariance_offset(fit->covariance, d, i),
               fit->covariances + bmx_covariance_offset(fit->covariance, d, places[i]),
               size * sizeof *out);
    }
    return BMX_OK;
}

/* The components that have collapsed, or have no rows and so keep the parameters that they had. */
static size_t count_unsound(const resampler *r, const bmx_model *m, const bmx_verdict *verdict)
{
    size_t count = verdict->count;
    for (size_t j = 0; j < m->k; j++)
        count += m->weights[j] * r->limits.n_rows < 0.5;
    return count;
}

/* Takes a copy of the model up to `most` steps towards its optimum, unless it becomes unsound. Free
 * trial->model whatever this returns. `labels` may be null. */
static bmx_status climb(const resampler *r, const bmx_job *rows, const int64_t *labels, size_t most,
                        bmx_trial *trial)
{
    BMX_SCOPED(bmx_groups_close) bmx_groups known = {0};
    bmx_job job = *rows;
    job.groups = labels ? &known : NULL;
    *trial = bmx_trial_from(NULL);
    if (labels)
        BMX_TRY(bmx_group_by_labels(rows, r->model->k, labels, "labels", &known));
    const double remaining = REMAINING * (double)bmx_model_n_parameters(r->model);
    bmx_track track = {&job, &r->limits, .stopping = {most, .remaining = remaining}};
    BMX_TRY(bmx_model_copy(r->model, &trial->model));
    while (count_unsound(r, trial->model, &trial->verdict) <= r->n_unsound &&
           !bmx_trial_has_ended(&track, trial))
        BMX_TRY(bmx_advance(&track, LAP, trial));
    return BMX_OK;
}

static bmx_status replicate(void *context, size_t index, const bmx_job *whole)
{
    const resampler *r = context;
    const size_t n = whole->rows.n_rows, d = whole->rows.n_columns;
    BMX_OWNED double *counts = bmx_alloc(n * (d + 2), sizeof *counts);
    if (!counts)
        return bmx_fail_memory("a replicate");
    int64_t *labels = (void *)(counts + n * (d + 1));
    bmx_rows rows = {.size = sizeof rows,
                     .data = counts + n,
                     .n_columns = d,
                     .weights = counts,
                     .missing = whole->rows.missing};
    const bmx_compute compute = bmx_compute_for_copy(whole);
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    BMX_TRY(draw(r, index, whole, counts, counts + n, labels, &rows.n_rows));
    BMX_TRY(bmx_job_open_copy(&job, &rows, &compute, true));
    bmx_trial trial;
    bmx_status status = climb(r, &job, r->options.labels ? labels : NULL, MAX_ITER, &trial);
    double *out = r->values + index * r->n_values;
    *out = NAN;
    if (status == BMX_OK && count_unsound(r, trial.model, &trial.verdict) <= r->n_unsound)
        status = record(r, trial.model, out);
    bmx_model_free(trial.model);
    return status;
}

/* Otherwise the replicates would gather around some other point. A rise of p / 2 takes each
 * parameter about one standard error away. */
static bmx_status check_optimum(const resampler *r)
{
    bmx_trial trial;
    const bmx_status status = climb(r, r->replicator.job, r->options.labels, LAP, &trial);
    bmx_model_free(trial.model);
    BMX_TRY(status);
    const double rise =
        (trial.course.objective - *trial.course.history) * r->replicator.job->total_weight;
    if (rise > 2 + (double)bmx_model_n_parameters(r->model) / 2)
        return bmx_fail(
            BMX_ERR_DATA,
            "the model is no finished fit to these rows: EM raises its log-likelihood "
            "by %.3g; give the rows, weights, labels and reg_covar that it was fitted with",
            rise);
    return BMX_OK;
}

/* `summaries` gets the standard errors, and then the lower and upper limits. */
static bmx_status summarize(const resampler *r, size_t count, double *summaries)
{
    const size_t m = r->n_values;
    const double tail = (1 - r->options.confidence) / 2;
    BMX_OWNED double *values = bmx_alloc(count, sizeof *values);
    if (!values)
        return bmx_fail_memory("the intervals");
    for (size_t v = 0; v < m; v++) {
        double sum = 0, squares = 0; /* about the first, so that little cancels */
        for (size_t i = 0; i < count; i++) {
            values[i] = r->values[i * m + v];
            sum += values[i] - *values;
            squares += (values[i] - *values) * (values[i] - *values);
        }
        summaries[v] = sqrt((squares - sum * sum / (double)count) / (double)(count - 1));
        summaries[m + v] = bmx_quantile(values, count, tail);
        summaries[2 * m + v] = bmx_quantile(values, count, 1 - tail);
    }
    return BMX_OK;
}

static bmx_status check_options(const bmx_bootstrap_options *o, const bmx_model *model)
{
    if (o->n_replicates < 2)
        return bmx_fail(BMX_ERR_ARGUMENT, "standard errors need at least 2 replicates");
    if (!(o->confidence > 0 && o->confidence < 1))
        return bmx_fail(BMX_ERR_ARGUMENT, "confidence is %g; it must be between 0 and 1",
                        o->confidence);
    if (model->n_frozen)
        return bmx_fail(BMX_ERR_ARGUMENT, "a bootstrap cannot keep parameters frozen");
    return bmx_check_update_options(o->reg_covar, 0);
}

static bmx_status prepare(resampler *r)
{
    const bmx_model *m = r->model;
    const bmx_job *job = r->replicator.job;
    BMX_TRY(bmx_job_check_counts(job, "a bootstrap"));
    if (job->rows.weights && job->total_weight > MOST_DRAWS)
        return bmx_fail(BMX_ERR_LIMIT,
                        "the row weights sum to %g; a bootstrap draws at most %g rows",
                        job->total_weight, MOST_DRAWS);
    BMX_TRY(bmx_find_limits(job, bmx_is_matrix(m->covariance), r->options.reg_covar, &r->limits));
    BMX_OWNED uint8_t *conditions = bmx_alloc_zero(m->k, 1);
    r->precisions = bmx_alloc(bmx_covariance_count(m->covariance, m->k, m->d), sizeof(double));
    r->cumulative = job->rows.weights ? bmx_alloc(job->rows.n_rows, sizeof(double)) : NULL;
    r->pinned = bmx_alloc_zero(m->k, sizeof *r->pinned);
    if (!conditions || !r->precisions || !r->pinned || (job->rows.weights && !r->cumulative))
        return bmx_fail_memory("the bootstrap");
    for (size_t i = 0; r->cumulative && i < job->rows.n_rows; i++)
        r->cumulative[i] = (i ? r->cumulative[i - 1] : 0) + job->rows.weights[i];
    bmx_verdict verdict;
    BMX_TRY(bmx_find_collapses(&r->limits, m, conditions, &verdict));
    r->n_unsound = count_unsound(r, m, &verdict);
    BMX_TRY(check_optimum(r)); /* and the labels */
    for (size_t i = 0; r->options.labels && i < job->rows.n_rows; i++)
        if (r->options.labels[i] >= 0)
            r->pinned[r->options.labels[i]] = true;
    return bmx_model_spread(m, BMX_PRECISIONS, r->precisions);
}

void bmx_bootstrap_options_init(bmx_bootstrap_options *options, size_t size)
{
    bmx_fill_defaults(options, size, &DEFAULTS, sizeof DEFAULTS);
}

bmx_status bmx_bootstrap(const bmx_model *model, const bmx_rows *rows,
                         const bmx_bootstrap_options *options, const bmx_compute *compute,
                         bmx_bootstrap_result **result)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(model && result, "model and result");
    BMX_TRY(bmx_require_plain(model, "the bootstrap"));
    const size_t k = model->k,
                 m = k + k * model->d + bmx_covariance_count(model->covariance, k, model->d);
    BMX_SCOPED(close_resampler) resampler r = {DEFAULTS, model, .n_values = m};
    BMX_TRY(bmx_import(&r.options, sizeof r.options, options, "bmx_bootstrap_options"));
    BMX_TRY(check_options(&r.options, model));
    const size_t count = r.options.n_replicates;
    BMX_TRY(bmx_replicator_open(&r.replicator, rows, compute, model->d, count));
    BMX_TRY(prepare(&r));
    BMX_OWNED bmx_bootstrap_result *made =
        bmx_alloc(bmx_add(sizeof *made, bmx_mul(bmx_add(count, 3), m * sizeof(double))), 1);
    if (!made)
        return bmx_fail_memory("the replicates");
    double *summaries = (double *)(made + 1);
    r.values = summaries + 3 * m;
    BMX_TRY(bmx_workers_run(&r.replicator.workers, replicate, &r, count, 1));
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(r.values[i * m]))
            memmove(r.values + kept++ * m, r.values + i * m, m * sizeof(double));
    if (kept < 2)
        return bmx_fail(BMX_ERR_DATA,
                        "a component collapsed in %zu of %zu replicates; fit fewer components, or "
                        "a simpler covariance type",
                        count - kept, count);
    BMX_TRY(summarize(&r, kept, summaries));
    *made = (bmx_bootstrap_result){m,         kept,          count - kept,     r.values,
                                   summaries, summaries + m, summaries + 2 * m};
    *result = made;
    made = NULL;
    return BMX_OK;
}

void bmx_bootstrap_free(bmx_bootstrap_result *result)
{
    free(result);
}
