/* The public calls that score rows. */
#include <math.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "mixture/model/model.h"
#include "mixture/rows/blocks/source.h"

static bmx_status check_outputs(bmx_outputs *outputs, size_t n, size_t k)
{
    if (!outputs->top_components && !outputs->top_log_joint)
        outputs->n_top = 0;
    else if (outputs->n_top == 0 || outputs->n_top > k)
        return bmx_fail(BMX_ERR_ARGUMENT, "cannot give the best %zu of %zu components",
                        outputs->n_top, k);
    const bool every_component =
        outputs->responsibilities || outputs->log_responsibilities || outputs->mahalanobis;
    if (bmx_mul(n, (every_component ? k : outputs->n_top) * sizeof(double)) > PTRDIFF_MAX)
        return bmx_fail(BMX_ERR_LIMIT, "the size of the results for %zu rows overflows", n);
    return BMX_OK;
}

bmx_status bmx_evaluate(const bmx_model *model, const bmx_rows *rows, const bmx_compute *compute,
                        const bmx_outputs *outputs)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(model && outputs, "model and outputs");
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    bmx_outputs wanted = {0};
    bmx_mixture mixture = bmx_model_view(model);
    BMX_TRY(bmx_job_init(&job, rows, compute, model->d));
    BMX_TRY(bmx_import(&wanted, sizeof wanted, outputs, "bmx_outputs"));
    BMX_TRY(check_outputs(&wanted, job.rows.n_rows, model->k));
    BMX_OWNED double *zeros = NULL;
    if (wanted.ignore_weights) {
        zeros = bmx_alloc_zero(model->k, sizeof *zeros);
        if (!zeros)
            return bmx_fail_memory("the weights");
        mixture.log_weights = zeros;
        mixture.log_noise -= model->has_noise ? log(model->noise_weight) : 0;
    }
    job.checks_late = wanted.check_late;
    BMX_TRY(bmx_job_open(&job, false));
    return job.session ? job.backend->evaluate(job.session, &mixture, &wanted, NULL) : BMX_OK;
}

static bmx_status open_for_totals(const bmx_model *model, const bmx_rows *rows,
                                  const bmx_compute *compute, bmx_job *job)
{
    BMX_REQUIRE(model, "model");
    BMX_TRY(bmx_job_init_summing(job, rows, compute, model->d));
    job->checks_late = true;
    return bmx_job_open_summing(job);
}

static bmx_status sum_log_densities(const bmx_model *model, const bmx_job *job, double *sum)
{
    const bmx_mixture mixture = bmx_model_view(model);
    const bmx_outputs none = {.size = sizeof none};
    if (job->session)
        BMX_TRY(job->backend->evaluate(job->session, &mixture, &none, sum));
    *sum *= job->weight_scale;
    return BMX_OK;
}

bmx_status bmx_log_likelihood(const bmx_model *model, const bmx_rows *rows,
                              const bmx_compute *compute, double *log_likelihood,
                              double *total_weight)
{
    BMX_DEFAULT_MODES;
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    double sum = 0;
    BMX_TRY(open_for_totals(model, rows, compute, &job));
    BMX_TRY(sum_log_densities(model, &job, &sum));
    if (log_likelihood)
        *log_likelihood = sum;
    if (total_weight)
        *total_weight = job.total_weight;
    return BMX_OK;
}

static bmx_criteria criteria_of(double log_likelihood, size_t n_parameters, double total_weight)
{
    const double p = (double)n_parameters;
    return (bmx_criteria){.log_likelihood = log_likelihood,
                          .bic =
                              total_weight < 1 ? NAN : -2 * log_likelihood + p * log(total_weight),
                          .aic = -2 * log_likelihood + 2 * p};
}

double bmx_bic(const bmx_model *model, double log_likelihood, double total_weight)
{
    BMX_DEFAULT_MODES;
    return criteria_of(log_likelihood, bmx_model_n_parameters(model), total_weight).bic;
}

double bmx_aic(const bmx_model *model, double log_likelihood)
{
    BMX_DEFAULT_MODES;
    return criteria_of(log_likelihood, bmx_model_n_parameters(model), 1).aic;
}

bmx_status bmx_information_criteria(const bmx_model *model, size_t n_parameters,
                                    const bmx_rows *rows, const bmx_compute *compute,
                                    bmx_criteria *criteria)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(criteria, "criteria");
    BMX_SCOPED(bmx_job_close) bmx_job job = {0};
    double sum = 0;
    BMX_TRY(open_for_totals(model, rows, compute, &job));
    BMX_TRY(bmx_job_check_counts(&job, "an information criterion"));
    BMX_TRY(sum_log_densities(model, &job, &sum));
    const bmx_criteria found = criteria_of(sum, n_parameters, job.total_weight);
    return bmx_export(criteria, &found, sizeof found, "bmx_criteria");
}
