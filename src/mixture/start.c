/* A fit's starting model. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "mixture/centres.h"
#include "mixture/fitter.h"
#include "mixture/missing.h"

unsigned bmx_given_parameters(const bmx_fitter *fitter)
{
    return (fitter->init.weights ? BMX_FREEZE_WEIGHTS : 0) |
           (fitter->init.means ? BMX_FREEZE_MEANS : 0) |
           (fitter->init.spread ? BMX_FREEZE_COVARIANCES : 0);
}

double bmx_typical_variance(const bmx_fitter *fitter)
{
    const size_t d = fitter->job.rows.n_columns;
    double mean = 0;
    for (size_t a = 0; a < d; a++)
        mean += fitter->column_variances[a] / (double)d;
    return mean >= DBL_MIN ? mean : 1;
}

/* Whether a column varies, but so little that float32 cannot square it. */
static bool may_have_underflowed(const bmx_sums *sums)
{
    for (size_t a = 0; a < sums->d; a++)
        if (sums->first[a] != 0 && sums->second[a] < 1e-30 * sums->counts[0])
            return true;
    return false;
}

static bmx_status refuse_column(const bmx_fitter *fitter, size_t column)
{
    const char *const *names = fitter->options.column_names;
    const char *rows =
        fitter->job.n_positive < fitter->job.rows.n_rows ? " of positive weight" : "";
    if (names && names[column])
        return bmx_fail(BMX_ERR_DATA, "column \"%.200s\" is missing in every row%s; leave it out",
                        names[column], rows);
    return bmx_fail(BMX_ERR_DATA, "column %zu is missing in every row%s; leave it out", column,
                    rows);
}

/* The pass is centred on a row, so a constant column comes out with a variance of exactly 0. Where
 * that row has a hole, repeated passes find the centre. */
bmx_status bmx_measure_columns(bmx_fitter *fitter)
{
    const bmx_job *job = &fitter->job;
    bmx_stats *stats = NULL;
    memset(fitter->column_variances, 0, job->rows.n_columns * sizeof(double));
    size_t unobserved = 0;
    bmx_accumulate_mode mode = {.reg = fitter->column_variances, .unobserved = &unobserved};
    bmx_status status = bmx_stats_alloc(BMX_DIAG, 1, job->rows.n_columns, &stats);
    if (status == BMX_OK)
        status = bmx_first_row(job, fitter->column_means);
    if (status == BMX_OK) {
        bmx_fill_holes(fitter->column_means, 1, job->rows.n_columns, NULL);
        status = bmx_group_rows(job, fitter->column_means, 1, mode, stats);
    }
    if (status == BMX_OK && unobserved < job->rows.n_columns)
        status = refuse_column(fitter, unobserved);
    if (status == BMX_OK && job->rows.dtype == BMX_FLOAT32 && may_have_underflowed(&stats->sums)) {
        mode.wide = true;
        status = bmx_group_rows(job, fitter->column_means, 1, mode, stats);
    }
    if (status == BMX_OK)
        bmx_stats_columns(stats, fitter->column_means, fitter->column_variances);
    bmx_stats_free(stats);
    return status;
}

/* Makes every component as wide as the data. `covariances` arrives zeroed. */
static void fill_broadly(const bmx_fitter *fitter, double *covariances)
{
    const bmx_covariance type = fitter->options.covariance;
    const size_t d = fitter->job.rows.n_columns, step = bmx_diagonal_step(type, d);
    const double typical = bmx_typical_variance(fitter);
    for (size_t j = 0; j < fitter->options.n_components; j++) {
        for (size_t a = 0; a < d; a++) {
            const double variance = fitter->column_variances[a] + fitter->reg.added[a];
            covariances[bmx_covariance_offset(type, d, j) + a * step] =
                step && variance >= DBL_MIN ? variance : typical;
        }
    }
}

/* The given parameters; for the rest, equal weights, the start's centres and broad covariances. */
static bmx_status make_outline(bmx_fitter *fitter, size_t restart, bmx_model **model)
{
    const bmx_fit_options *options = &fitter->options;
    const size_t k = options->n_components, d = fitter->job.rows.n_columns;
    bmx_parameters parameters = fitter->init;
    parameters.size = sizeof parameters;
    parameters.covariance = options->covariance;
    parameters.n_components = k;
    parameters.n_columns = d;
    parameters.column_names = NULL;
    parameters.reg_covar = fitter->reg.added;
    if (bmx_given_parameters(fitter) == BMX_ALL_PARAMETERS)
        return bmx_model_create(&parameters, model);

    double *values =
        bmx_alloc_zero(k + k * d + bmx_covariance_count(options->covariance, k, d), sizeof *values);
    if (!values)
        return bmx_fail_memory("the start");
    double *weights = values, *centres = values + k, *covariances = centres + k * d;
    bmx_status status = BMX_OK;
    if (!parameters.weights) {
        for (size_t j = 0; j < k; j++)
            weights[j] = 1 / (double)k;
        parameters.weights = weights;
    }
    if (!parameters.spread) {
        fill_broadly(fitter, covariances);
        parameters.spread = covariances;
        parameters.form = BMX_COVARIANCES;
        parameters.determinants = parameters.log_determinants = NULL;
    }
    if (!parameters.means) {
        parameters.means = centres;
        if (k == 1)
            memcpy(centres, fitter->column_means, d * sizeof *centres);
        else
            status = bmx_pick_centres(
                &fitter->job, options, restart,
                (bmx_extent){fitter->column_means, bmx_typical_variance(fitter)}, centres);
    }
    if (status == BMX_OK)
        status = bmx_model_create(&parameters, model);
    free(values);
    return status;
}

/* A centre that no row was nearest to stays broad, and gets one row's weight to compete with. */
static void endow_empty_components(bmx_model *model, const bmx_stats *stats)
{
    const double least = bmx_row_unit(stats) / stats->total_weight;
    double total = 0;
    for (size_t j = 0; j < model->k; j++) {
        if (stats->sums.counts[j] == 0)
            model->weights[j] = least;
        total += model->weights[j];
    }
    for (size_t j = 0; j < model->k; j++)
        model->weights[j] /= total;
    bmx_model_derive(model);
}

bmx_status bmx_start_fit(bmx_fitter *fitter, size_t restart)
{
    const unsigned given = bmx_given_parameters(fitter);
    bmx_model_free(fitter->model);
    fitter->model = NULL;
    fitter->has_stats = false;
    bmx_status status = make_outline(fitter, restart, &fitter->model);
    if (status != BMX_OK || given == BMX_ALL_PARAMETERS)
        return status;
    status = bmx_step(fitter, true, given);
    if (status == BMX_OK && !fitter->bayes && !(given & BMX_FREEZE_WEIGHTS))
        endow_empty_components(fitter->model, fitter->stats);
    return status;
}
