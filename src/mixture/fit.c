/* The EM loop, and its restarts. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"
#include "mixture/centres.h"
#include "mixture/fitter.h"

/* A report with the arrays that it points to. */
typedef struct {
    bmx_fit_report report;
    double *lower_bounds;
    size_t capacity;
    double *column_variances;
    uint8_t *conditions;
} record;

void bmx_fit_options_init(bmx_fit_options *options, size_t size)
{
    const bmx_fit_options defaults = {.n_components = 1,
                                      .restarts = 1,
                                      .max_iter = 100,
                                      .tol = 1e-3,
                                      .previous_lower_bound = -INFINITY,
                                      .reg_covar = BMX_REG_AUTO};
    bmx_fill_defaults(options, size, &defaults, sizeof defaults);
}

void bmx_fit_report_free(bmx_fit_report *report)
{
    record *whole = (record *)report;
    if (!whole)
        return;
    free(whole->lower_bounds);
    free(whole);
}

static record *new_record(size_t k, size_t d, size_t restart)
{
    record *made = bmx_alloc_zero(sizeof *made + d * sizeof(double) + k, 1);
    if (!made)
        return NULL;
    made->column_variances = (double *)(made + 1);
    made->conditions = (uint8_t *)(made->column_variances + d);
    made->report = (bmx_fit_report){
        .restart = restart, .lower_bound = -INFINITY, .conditions = made->conditions};
    return made;
}

static bmx_status add_iteration(record *r, double lower_bound)
{
    if (r->report.n_iter == r->capacity) {
        const size_t capacity = 2 * r->capacity + 64;
        double *grown = realloc(r->lower_bounds, capacity * sizeof *grown);
        if (!grown)
            return bmx_fail_memory("the fit's report");
        r->report.lower_bounds = r->lower_bounds = grown;
        r->capacity = capacity;
    }
    r->report.lower_bound = r->lower_bounds[r->report.n_iter++] = lower_bound;
    return BMX_OK;
}

/* Whether float32 sums are too coarse for what the update made of them: a covariance so thin in
 * some direction that their rounding would decide its width. */
static bool needs_wide_sums(const bmx_fitter *f, bmx_status update_status)
{
    if (f->job.rows.dtype == BMX_FLOAT64 || !bmx_is_matrix(f->options.covariance))
        return false;
    if (update_status != BMX_OK)
        return update_status == BMX_ERR_NOT_POSITIVE_DEFINITE;
    const bmx_mixture next = bmx_model_view(f->spare);
    return bmx_largest_gain(&next) > BMX_MAX_NARROW_GAIN ||
           memchr(f->conditions, BMX_REGULARIZED, next.k);
}

bmx_status bmx_step(bmx_fitter *f, bool hard, unsigned freeze)
{
    const bmx_mixture mixture = bmx_model_view(f->model);
    bmx_accumulate_mode mode = {.reg = f->reg.added,
                                .wide = bmx_largest_gain(&mixture) > BMX_MAX_NARROW_GAIN};
    for (;; mode.wide = true) {
        bmx_status status =
            hard ? bmx_group_rows(&f->job, mixture.means, bmx_typical_variance(f), mode, f->stats)
                 : bmx_job_accumulate(&f->job, &mixture, mode, f->stats);
        if (status == BMX_OK)
            status = bmx_update_into(f->model, f->stats, f->reg, freeze, &f->job.compute, f->spare,
                                     f->conditions);
        if (!mode.wide && needs_wide_sums(f, status))
            continue;
        if (status == BMX_OK) {
            bmx_model *old = f->model;
            f->model = f->spare;
            f->spare = old;
            f->has_stats = true;
        }
        return status;
    }
}

static bmx_status iterate(bmx_fitter *f, record *r)
{
    const bmx_compute *compute = &f->job.compute;
    bmx_progress progress = {.event = BMX_EVENT_STARTED,
                             .restart = r->report.restart,
                             .lower_bound = f->options.previous_lower_bound,
                             .change = INFINITY};
    bmx_status status = bmx_report(compute, &progress);
    progress.event = BMX_EVENT_ITERATION;
    while (status == BMX_OK && progress.n_iter < f->options.max_iter && !progress.converged) {
        status = bmx_step(f, false, f->options.freeze);
        if (status != BMX_OK)
            return status;
        const double lower_bound = f->stats->sums.log_likelihood / f->stats->total_weight;
        progress.n_iter++;
        progress.change = lower_bound - progress.lower_bound;
        progress.lower_bound = lower_bound;
        r->report.converged = progress.converged = fabs(progress.change) < f->options.tol;
        status = add_iteration(r, lower_bound);
        if (status == BMX_OK)
            status = bmx_report(compute, &progress);
    }
    progress.event = BMX_EVENT_FINISHED;
    return status == BMX_OK ? bmx_report(compute, &progress) : status;
}

static bmx_status run_restart(bmx_fitter *f, bool measured, record *r)
{
    bmx_status status = bmx_start_fit(f, r->report.restart);
    if (status == BMX_OK)
        status = iterate(f, r);
    if (status != BMX_OK || !f->has_stats)
        return status;
    if (!measured)
        bmx_stats_columns(f->stats, f->column_means, f->column_variances);
    memcpy(r->column_variances, f->column_variances, f->model->d * sizeof(double));
    r->report.column_variances = r->column_variances;
    memcpy(r->conditions, f->conditions, f->model->k);
    bmx_diagnose(f->model, f->stats, f->column_variances, f->options.freeze, r->conditions);
    return BMX_OK;
}

static bmx_status run_restarts(bmx_fitter *f, bool measured, bmx_model **best,
                               bmx_fit_report **best_report)
{
    /* Only the choice of centres is random. */
    const size_t restarts = f->init.means || f->options.n_components == 1 ? 1 : f->options.restarts;
    bmx_status status = BMX_OK;
    for (size_t restart = 0; status == BMX_OK && restart < restarts; restart++) {
        record *r = new_record(f->options.n_components, f->job.rows.n_columns, restart);
        if (!r)
            return bmx_fail_memory("the fit's report");
        status = run_restart(f, measured, r);
        bmx_fit_report *loser = &r->report;
        if (status == BMX_OK &&
            (!*best_report || r->report.lower_bound > (*best_report)->lower_bound)) {
            bmx_model_free(*best);
            *best = f->model;
            f->model = NULL;
            loser = *best_report;
            *best_report = &r->report;
        }
        bmx_fit_report_free(loser);
    }
    return status;
}

static bmx_status check_options(bmx_fitter *f)
{
    const bmx_fit_options *o = &f->options;
    const size_t d = f->job.rows.n_columns;
    bmx_status status = bmx_check_shape(o->covariance, o->n_components, d);
    if (status == BMX_OK)
        status = bmx_check_update_options(o->reg_covar, o->freeze);
    if (status == BMX_OK)
        status = bmx_import(&f->init, sizeof f->init, o->init, "bmx_parameters");
    if (status != BMX_OK)
        return status;
    if ((unsigned)o->start > BMX_START_RANDOM)
        return bmx_fail(BMX_ERR_ARGUMENT, "%d is not a bmx_start", (int)o->start);
    if (o->restarts == 0)
        return bmx_fail(BMX_ERR_ARGUMENT, "restarts must be at least 1");
    if (!(o->tol >= 0))
        return bmx_fail(BMX_ERR_ARGUMENT, "tol is %g; it must not be negative", o->tol);
    if (o->init && (f->init.covariance != o->covariance ||
                    f->init.n_components != o->n_components || f->init.n_columns != d))
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "the starting parameters are not those of %zu %s components of %zu columns",
                        o->n_components, bmx_covariance_name(o->covariance), d);
    return BMX_OK;
}

static bmx_status check_row_count(const bmx_fitter *f)
{
    const size_t k = f->options.n_components, n = f->job.n_positive;
    if (n >= k)
        return BMX_OK;
    return bmx_fail(BMX_ERR_DATA, "cannot fit %zu component%s to %zu row%s%s", k, k == 1 ? "" : "s",
                    n, n == 1 ? "" : "s",
                    n < f->job.rows.n_rows ? " whose weight is not zero" : "");
}

static bmx_status fit_open_job(bmx_fitter *f, bmx_model **model, bmx_fit_report **report)
{
    const bmx_fit_options *o = &f->options;
    const size_t k = o->n_components, d = f->job.rows.n_columns;
    f->column_means = bmx_alloc_zero(3 * d, sizeof(double));
    f->conditions = bmx_alloc_zero(k, 1);
    if (!f->column_means || !f->conditions)
        return bmx_fail_memory("the fit");
    f->column_variances = f->column_means + d;

    const bool measured = bmx_given_parameters(f) != BMX_ALL_PARAMETERS ||
                          (o->reg_covar == BMX_REG_AUTO && !f->init.reg_covar);
    bmx_status status = bmx_model_alloc(o->covariance, k, d, &f->spare);
    if (status == BMX_OK)
        status = bmx_stats_alloc(o->covariance, k, d, &f->stats);
    if (status == BMX_OK && measured)
        status = bmx_measure_columns(f);
    if (status != BMX_OK)
        return status;
    f->reg = bmx_resolve_reg(o->reg_covar, f->init.reg_covar, f->column_variances, d,
                             f->column_means + 2 * d);
    status = run_restarts(f, measured, model, report);
    if (status != BMX_OK)
        return status;
    return bmx_model_set_names(*model, o->column_names ? o->column_names : f->init.column_names);
}

bmx_status bmx_fit(const bmx_rows *rows, const bmx_fit_options *options, const bmx_compute *compute,
                   bmx_model **model, bmx_fit_report **report)
{
    if (!model)
        return bmx_fail(BMX_ERR_ARGUMENT, "model must not be null");
    bmx_fitter f = {0};
    bmx_model *best = NULL;
    bmx_fit_report *best_report = NULL;
    bmx_fit_options_init(&f.options, sizeof f.options);
    bmx_status status = bmx_job_init(&f.job, rows, compute, 0);
    if (status == BMX_OK)
        status = bmx_import(&f.options, sizeof f.options, options, "bmx_fit_options");
    if (status == BMX_OK)
        status = check_options(&f);
    if (status == BMX_OK)
        status = bmx_job_open(&f.job, true);
    if (status == BMX_OK)
        status = check_row_count(&f);
    if (status == BMX_OK)
        status = fit_open_job(&f, &best, &best_report);

    if (status == BMX_OK)
        *model = best;
    else
        bmx_model_free(best);
    if (status == BMX_OK && report)
        *report = best_report;
    else
        bmx_fit_report_free(best_report);
    bmx_job_close(&f.job);
    bmx_model_free(f.model);
    bmx_model_free(f.spare);
    bmx_stats_free(f.stats);
    free(f.column_means);
    free(f.conditions);
    return status;
}
