/* bmx_partial_fit(). A model is its running statistics in another form, so a stream keeps no
 * others: each step turns the model back into statistics, merges the batch's, and updates as the EM
 * loop does. */
#include "bellmix/fit.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/modes.h"
#include "core/sized.h"
#include "mixture/em/driver.h"
#include "mixture/init/resolution.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/m_step/stepwise.h"
#include "mixture/rows/blocks/source.h"

/* The least that a model of unknown origin is worth, in rows for each component. */
static const double LEAST_PRIOR_ROWS = 10;

void bmx_online_init(bmx_online *online, size_t size)
{
    const bmx_online defaults = {.learning_decay = 0.7, .lower_bound = -INFINITY};
    bmx_fill_defaults(online, size, &defaults, sizeof defaults);
}

/* The weight that the past keeps. It goes by the average batch and not by this one, so that a short
 * batch takes a short step. */
static double weight_kept(const bmx_online *online)
{
    const double t = (double)online->n_steps;
    return online->total_weight / t * (pow(t + 1, online->learning_decay) - 1);
}

/* A batch may be one row, so it is the model that says what the columns are like. */
static bmx_status find_limits(const bmx_model *m, double reg_covar, bmx_limits *limits)
{
    const bmx_mixture mixture = bmx_model_view(m);
    bmx_columns columns;
    bmx_status status = bmx_columns_alloc(m->d, &columns);
    for (size_t a = 0; status == BMX_OK && a < m->d; a++)
        columns.variances[a] = bmx_variance(&mixture, 0, a);
    if (status == BMX_OK)
        status = bmx_carried_limits(m, &columns, 0, reg_covar, limits);
    free(columns.means);
    return status;
}

/* Replaces the model by the one after a step on the job's rows. */
static bmx_status step(const bmx_job *job, const bmx_fit_options *o, bmx_online *online,
                       bmx_model **model)
{
    const bmx_model *m = *model;
    const double weight = job->total_weight, per_row = weight / (double)job->n_positive;
    if (online->n_steps == 0) {
        online->n_steps = 1;
        online->total_weight = fmax(weight, LEAST_PRIOR_ROWS * (double)m->k * fmin(per_row, 1));
    }
    bmx_limits limits = {0};
    bmx_stats *history = NULL;
    bmx_status status = bmx_stats_create(m, &history);
    if (status == BMX_OK) {
        bmx_recall_stats(m, weight_kept(online), o->reg_covar != BMX_REG_AUTO, history);
        history->n_rows = history->total_weight / per_row;
        status = find_limits(m, o->reg_covar, &limits);
    }
    if (status == BMX_OK) {
        bmx_m_step stepwise =
            bmx_stepwise(history, bmx_limits_reg(&limits, m->covariance), o->freeze);
        stepwise.freeze_each = o->freeze_each;
        status = bmx_em_step_once(job, &stepwise, model, &online->lower_bound);
    }
    online->n_steps++;
    online->total_weight += weight;
    bmx_stats_free(history);
    free(limits.columns);
    return status;
}

static bmx_status advance(const bmx_model *model, const bmx_rows *rows,
                          const bmx_fit_options *options, const bmx_compute *compute,
                          bmx_online *online, bmx_model **next)
{
    bmx_job job;
    bmx_model *made = NULL;
    bmx_status status = bmx_job_init_summing(&job, rows, compute, model->d);
    if (status == BMX_OK)
        status = bmx_check_update_options(options->reg_covar, options->freeze);
    if (status == BMX_OK)
        status = bmx_check_freeze_each(model->form, model->k, options->freeze_each);
    if (status == BMX_OK)
        status = bmx_job_open_summing(&job);
    if (status == BMX_OK)
        status = bmx_model_copy(model, &made);
    if (status == BMX_OK && job.n_positive)
        status = step(&job, options, online, &made);
    if (status == BMX_OK) {
        bmx_model_note_frozen(made, options->freeze, options->freeze_each);
        *next = made;
    } else {
        bmx_model_free(made);
    }
    bmx_job_close(&job);
    return status;
}

static bmx_status begin(const bmx_rows *rows, const bmx_fit_options *options,
                        const bmx_compute *compute, bmx_online *online, bmx_model **next)
{
    bmx_fit_report *report = NULL;
    const bmx_status status = bmx_fit(rows, options, compute, next, &report);
    if (status == BMX_OK) {
        online->n_steps = 1;
        online->total_weight = report->total_weight;
        online->lower_bound = report->lower_bound;
    }
    bmx_fit_report_free(report);
    return status;
}

bmx_status bmx_partial_fit(const bmx_model *model, const bmx_rows *rows,
                           const bmx_fit_options *options, const bmx_compute *compute,
                           bmx_online *online, bmx_model **next)
{
    BMX_DEFAULT_MODES;
    if (!online || !next)
        return bmx_fail(BMX_ERR_ARGUMENT, "online and next must not be null");
    bmx_online state;
    bmx_online_init(&state, sizeof state);
    bmx_status status = bmx_import(&state, sizeof state, online, "bmx_online");
    if (status != BMX_OK)
        return status;
    if (!(state.learning_decay >= 0 && state.learning_decay <= 1))
        return bmx_fail(BMX_ERR_ARGUMENT, "learning_decay is %g; it must be from 0 to 1",
                        state.learning_decay);
    if (state.n_steps > 0 && !(state.total_weight > 0 && isfinite(state.total_weight)))
        return bmx_fail(BMX_ERR_ARGUMENT, "total_weight is %g; after a step it must be positive",
                        state.total_weight);
    bmx_fit_options given;
    bmx_fit_options_init(&given, sizeof given);
    status = bmx_import(&given, sizeof given, options, "bmx_fit_options");
    if (status != BMX_OK)
        return status;
    if (given.prior)
        return bmx_fail(BMX_ERR_ARGUMENT, "a fit with a prior cannot go a batch at a time");
    if (given.labels)
        return bmx_fail(BMX_ERR_ARGUMENT, "a fit with labels cannot go a batch at a time");
    if (model && ((given.noise && !model->has_noise) || (given.df != 0 && !model->has_df)))
        return bmx_fail(BMX_ERR_ARGUMENT, "a stream cannot gain %s half way",
                        given.noise && !model->has_noise ? "a noise component"
                                                         : "Student-t components");
    status = model ? advance(model, rows, &given, compute, &state, next)
                   : begin(rows, options, compute, &state, next);
    return status == BMX_OK ? bmx_export(online, &state, sizeof state, "bmx_online") : status;
}
