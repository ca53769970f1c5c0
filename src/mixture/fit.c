/* The EM loop, and its restarts. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/sized.h"
#include "core/threads.h"
#include "mixture/bayes.h"
#include "mixture/centres.h"
#include "mixture/diagnose.h"
#include "mixture/fitter.h"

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

/* Whether float32 sums are too coarse for what the update made of them: a covariance so thin in
 * some direction that their rounding would decide its width. */
static bool needs_wide_sums(const bmx_fitter *f, bmx_status update_status)
{
    if (f->job.rows.dtype == BMX_FLOAT64 || !bmx_is_matrix(f->options.covariance))
        return false;
    if (update_status != BMX_OK)
        return update_status == BMX_ERR_NOT_POSITIVE_DEFINITE;
    const bmx_mixture next = bmx_model_view(f->spare);
    return bmx_largest_condition(&next) > BMX_MAX_FLOAT32_CONDITION ||
           memchr(f->conditions, BMX_REGULARIZED, next.k);
}

bmx_status bmx_step(bmx_fitter *f, bool hard, unsigned freeze)
{
    const bmx_mixture mixture = bmx_model_view(f->model);
    bmx_accumulate_mode mode = {.reg = f->reg.added,
                                .held = f->history ? f->history->sums.counts : NULL,
                                .broad = f->column_variances,
                                .wide =
                                    bmx_largest_condition(&mixture) > BMX_MAX_FLOAT32_CONDITION};
    if (f->bayes)
        mode.ballast = bmx_bayes_ballast(f->bayes);
    for (;; mode.wide = true) {
        bmx_status status =
            hard ? bmx_group_rows(&f->job, mixture.means, bmx_typical_variance(f), mode, f->stats)
                 : bmx_job_accumulate(&f->job, &mixture, mode, f->stats);
        if (status == BMX_OK && f->history)
            status = bmx_merge(f->stats, f->history);
        if (status == BMX_OK && f->bayes)
            status = bmx_bayes_update(f, hard);
        else if (status == BMX_OK)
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

/* Brings the record's account of the components up to date. */
static void describe(bmx_fitter *f)
{
    bmx_record *r = f->record;
    if (!f->has_stats)
        return;
    if (!f->measured)
        bmx_stats_columns(f->stats, f->column_means, f->column_variances);
    memcpy(r->column_variances, f->column_variances, f->model->d * sizeof(double));
    r->report.column_variances = r->column_variances;
    memcpy(r->conditions, f->conditions, f->model->k);
    bmx_diagnose(f->model, f->stats, f->column_variances, f->options.freeze, r->conditions);
}

/* Settles whether the restart has converged, has it kept, and tells the caller. */
static bmx_status announce(bmx_fitter *f, bmx_event event)
{
    bmx_fit_report *r = &f->record->report;
    const double given = f->options.previous_lower_bound;
    const double before = r->n_iter > 1 ? r->lower_bounds[r->n_iter - 2] : given;
    const double change = r->n_iter ? r->lower_bound - before : INFINITY;
    const double noise = f->bayes && f->options.tol > 0 ? bmx_bayes_noise(f) : 0;
    r->converged = fabs(change) < fmax(f->options.tol, noise);
    bmx_status status = BMX_OK;
    if (f->keeper || event == BMX_EVENT_FINISHED)
        describe(f);
    if (f->keeper && event != BMX_EVENT_FINISHED)
        status = f->keeper->save(f, f->keeper->path);
    const bmx_progress progress = {.event = event,
                                   .restart = r->restart,
                                   .n_iter = r->n_iter,
                                   .lower_bound = r->n_iter ? r->lower_bound : given,
                                   .change = change,
                                   .converged = r->converged};
    return status == BMX_OK ? bmx_report(&f->job.compute, &progress) : status;
}

static bmx_status iterate(bmx_fitter *f)
{
    const bmx_fit_report *r = &f->record->report;
    bmx_status status = announce(f, BMX_EVENT_STARTED);
    while (status == BMX_OK && r->n_iter < f->options.max_iter && !r->converged) {
        status = bmx_step(f, false, f->options.freeze);
        if (status == BMX_OK)
            status = bmx_record_iteration(f->record, f->bayes ? f->bayes->lower_bound
                                                              : f->stats->sums.log_likelihood /
                                                                    f->stats->total_weight);
        if (status == BMX_OK)
            status = announce(f, BMX_EVENT_ITERATION);
    }
    return status == BMX_OK ? announce(f, BMX_EVENT_FINISHED) : status;
}

/* Ends the restart under way, and keeps it if it is the best. */
static void settle(bmx_fitter *f)
{
    bmx_record *loser = f->record;
    if (!f->best || f->record->report.lower_bound > f->best->report.lower_bound) {
        bmx_model_free(f->best_model);
        f->best_model = f->model;
        f->model = NULL;
        loser = f->best;
        f->best = f->record;
    }
    bmx_fit_report_free((bmx_fit_report *)loser);
    f->record = NULL;
}

/* Only the choice of centres is random. */
size_t bmx_restart_count(const bmx_fitter *f)
{
    return f->init.means || f->options.n_components == 1 ? 1 : f->options.restarts;
}

static bmx_status run_restarts(bmx_fitter *f)
{
    const size_t k = f->options.n_components;
    bmx_status status = BMX_OK;
    for (size_t restart = f->record ? f->record->report.restart : 0;
         status == BMX_OK && restart < bmx_restart_count(f); restart++) {
        if (!f->record)
            status = bmx_start_fit(f, restart);
        if (!f->record && status == BMX_OK)
            status = bmx_record_alloc(k, f->job.rows.n_columns, restart, &f->record);
        if (status == BMX_OK)
            status = iterate(f);
        if (f->record)
            settle(f);
    }
    if (status != BMX_ERR_CANCELLED || !f->options.keep_if_cancelled || !f->best)
        return status;
    f->best->report.cancelled = true;
    return BMX_OK;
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
    if (status == BMX_OK)
        status = bmx_import(&f->prior, sizeof f->prior, o->prior, "bmx_prior");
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

bmx_status bmx_fitter_furnish(bmx_fitter *f)
{
    const size_t k = f->options.n_components, d = f->job.rows.n_columns;
    f->column_means = bmx_alloc_zero(3 * d, sizeof(double));
    f->conditions = bmx_alloc_zero(k, 1);
    if (!f->column_means || !f->conditions)
        return bmx_fail_memory("the fit");
    f->column_variances = f->column_means + d;
    const bmx_status status = bmx_model_alloc(f->options.covariance, k, d, &f->spare);
    return status == BMX_OK ? bmx_stats_alloc(f->options.covariance, k, d, &f->stats) : status;
}

void bmx_fitter_close(bmx_fitter *f)
{
    bmx_job_close(&f->job);
    bmx_fit_report_free((bmx_fit_report *)f->record);
    bmx_fit_report_free((bmx_fit_report *)f->best);
    bmx_model_free(f->best_model);
    bmx_model_free(f->model);
    bmx_model_free(f->spare);
    bmx_stats_free(f->stats);
    free(f->column_means);
    free(f->conditions);
    free(f->bayes);
}

static bmx_status fit_open_job(bmx_fitter *f)
{
    const bmx_fit_options *o = &f->options;
    const size_t d = f->job.rows.n_columns;
    f->measured = bmx_given_parameters(f) != BMX_ALL_PARAMETERS || f->job.rows.missing ||
                  o->prior || (o->reg_covar == BMX_REG_AUTO && !f->init.reg_covar);
    bmx_status status = bmx_fitter_furnish(f);
    if (status == BMX_OK && f->keeper)
        status = f->keeper->resume(f, f->keeper->path);
    if (status == BMX_OK && f->measured)
        status = bmx_measure_columns(f);
    if (status != BMX_OK)
        return status;
    f->reg = bmx_resolve_reg(o->reg_covar, f->init.reg_covar, f->column_variances, d,
                             f->column_means + 2 * d);
    if (o->prior)
        status = bmx_bayes_open(f);
    if (status == BMX_OK)
        status = run_restarts(f);
    if (status != BMX_OK)
        return status;
    if (f->bayes)
        bmx_bayes_finish(f);
    f->best->report.total_weight = f->job.total_weight;
    return bmx_model_set_names(f->best_model,
                               o->column_names ? o->column_names : f->init.column_names);
}

bmx_status bmx_fit_kept(const bmx_rows *rows, const bmx_fit_options *options,
                        const bmx_compute *compute, const bmx_keeper *keeper, bmx_model **model,
                        bmx_fit_report **report)
{
    if (!model)
        return bmx_fail(BMX_ERR_ARGUMENT, "model must not be null");
    bmx_fitter f = {.keeper = keeper};
    bmx_fit_options_init(&f.options, sizeof f.options);
    bmx_status status = bmx_job_init_summing(&f.job, rows, compute, 0);
    f.job.wants_digest = keeper != NULL;
    if (status == BMX_OK)
        status = bmx_import(&f.options, sizeof f.options, options, "bmx_fit_options");
    if (status == BMX_OK)
        status = check_options(&f);
    if (status == BMX_OK)
        status = bmx_job_open(&f.job, true);
    if (status == BMX_OK)
        status = check_row_count(&f);
    if (status == BMX_OK)
        status = fit_open_job(&f);

    if (status == BMX_OK) {
        *model = f.best_model;
        f.best_model = NULL;
    }
    if (status == BMX_OK && report) {
        *report = &f.best->report;
        f.best = NULL;
    }
    bmx_fitter_close(&f);
    return status;
}

bmx_status bmx_fit(const bmx_rows *rows, const bmx_fit_options *options, const bmx_compute *compute,
                   bmx_model **model, bmx_fit_report **report)
{
    return bmx_fit_kept(rows, options, compute, NULL, model, report);
}
