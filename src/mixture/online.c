/* A model is its running statistics in another form, so a stream keeps no others: each step turns
 * the model back into statistics, merges the batch's, and updates as the EM loop does. */
#include <math.h>
#include <string.h>

#include "core/error.h"
#include "core/sized.h"
#include "mixture/fitter.h"

/* The least that a model of unknown origin is worth, in rows for each component. */
static const double LEAST_PRIOR_ROWS = 10;

void bmx_online_init(bmx_online *online, size_t size)
{
    const bmx_online defaults = {.learning_decay = 0.7, .lower_bound = -INFINITY};
    bmx_fill_defaults(online, size, &defaults, sizeof defaults);
}

/* Fills zeroed statistics with those of this much weight whose update is the model. */
static void recall(const bmx_model *model, double weight, bmx_stats *stats)
{
    const bmx_mixture mixture = bmx_model_view(model);
    const size_t d = model->d;
    const bool matrix = bmx_is_matrix(model->covariance);
    bmx_sums *sums = &stats->sums;
    const double total = bmx_weight_sum(model);
    for (size_t j = 0; j < model->k; j++)
        sums->counts[j] = weight * (model->weights[j] / total);
    memcpy(sums->centres, model->means, model->k * d * sizeof(double));
    for (size_t j = 0; j < bmx_n_covariances(model); j++) {
        const double count = model->covariance == BMX_TIED ? weight : sums->counts[j];
        const double *covariance =
            model->covariances + bmx_covariance_offset(model->covariance, d, j);
        double *second = bmx_second(sums, j);
        for (size_t a = 0; a < d; a++) {
            for (size_t b = 0; matrix && b < a; b++)
                second[a * d + b] = count * covariance[a * d + b];
            second[matrix ? a * d + a : a] = count * (bmx_variance(&mixture, j, a) - model->reg[a]);
        }
    }
    stats->total_weight = weight;
}

/* The weight that the past keeps. It goes by the average batch and not by this one, so that a short
 * batch takes a short step. */
static double weight_kept(const bmx_online *online)
{
    const double t = (double)online->n_steps;
    return online->total_weight / t * (pow(t + 1, online->learning_decay) - 1);
}

static bmx_status step(bmx_fitter *f, bmx_online *online, bmx_stats *history)
{
    const bmx_model *model = f->model;
    const size_t d = model->d;
    const double weight = f->job.total_weight, per_row = weight / (double)f->job.n_positive;
    if (online->n_steps == 0) {
        online->n_steps = 1;
        online->total_weight = fmax(weight, LEAST_PRIOR_ROWS * (double)model->k * fmin(per_row, 1));
    }
    recall(model, weight_kept(online), history);
    history->n_rows = history->total_weight / per_row;
    f->history = history;

    const double *carried = model->has_reg ? model->reg : NULL;
    bmx_status status =
        f->options.reg_covar == BMX_REG_AUTO && !carried ? bmx_measure_columns(f) : BMX_OK;
    f->reg = bmx_resolve_reg(f->options.reg_covar, carried, f->column_variances, d,
                             f->column_means + 2 * d);
    if (status == BMX_OK)
        status = bmx_step(f, false, f->options.freeze);
    online->n_steps++;
    online->total_weight += weight;
    online->lower_bound = f->stats->sums.log_likelihood / weight;
    return status;
}

/* The job is open. Leaves the result in f->model. */
static bmx_status carry_on(bmx_fitter *f, const bmx_model *model, bmx_online *online)
{
    f->options.covariance = model->covariance;
    f->options.n_components = model->k;
    bmx_stats *history = NULL;
    bmx_status status = bmx_model_copy(model, &f->model);
    if (status != BMX_OK || f->job.n_positive == 0)
        return status;
    status = bmx_fitter_furnish(f);
    if (status == BMX_OK)
        status = bmx_stats_create(model, &history);
    if (status == BMX_OK)
        status = step(f, online, history);
    bmx_stats_free(history);
    return status == BMX_OK ? bmx_model_set_names(f->model, (const char *const *)model->names)
                            : status;
}

static bmx_status advance(const bmx_model *model, const bmx_rows *rows,
                          const bmx_fit_options *options, const bmx_compute *compute,
                          bmx_online *online, bmx_model **next)
{
    bmx_fitter f = {0};
    bmx_fit_options_init(&f.options, sizeof f.options);
    bmx_status status = bmx_job_init_summing(&f.job, rows, compute, model->d);
    if (status == BMX_OK)
        status = bmx_import(&f.options, sizeof f.options, options, "bmx_fit_options");
    if (status == BMX_OK)
        status = bmx_check_update_options(f.options.reg_covar, f.options.freeze);
    if (status == BMX_OK)
        status = bmx_job_open(&f.job, true);
    if (status == BMX_OK)
        status = carry_on(&f, model, online);
    if (status == BMX_OK) {
        *next = f.model;
        f.model = NULL;
    }
    bmx_fitter_close(&f);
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
    bmx_fit_options given = {0};
    status = bmx_import(&given, sizeof given, options, "bmx_fit_options");
    if (status != BMX_OK)
        return status;
    if (given.prior)
        return bmx_fail(BMX_ERR_ARGUMENT, "a fit with a prior cannot go a batch at a time");
    status = model ? advance(model, rows, options, compute, &state, next)
                   : begin(rows, options, compute, &state, next);
    return status == BMX_OK ? bmx_export(online, &state, sizeof state, "bmx_online") : status;
}
