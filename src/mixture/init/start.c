#include "mixture/init/start.h"

#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"

unsigned bmx_given_parameters(const bmx_parameters *given)
{
    return (given->weights ? BMX_FREEZE_WEIGHTS : 0) | (given->means ? BMX_FREEZE_MEANS : 0) |
           (given->spread ? BMX_FREEZE_COVARIANCES : 0);
}

/* Gives every component the columns' variances. `covariances` arrives zeroed. */
static void fill_variances(const bmx_parameters *p, const bmx_columns *columns, double *covariances)
{
    const size_t d = columns->d, step = bmx_diagonal_step(p->covariance, d);
    const double typical = bmx_columns_extent(columns).variance;
    for (size_t j = 0; j < p->n_components; j++) {
        for (size_t a = 0; a < d; a++) {
            const double variance = columns->variances[a] + p->reg_covar[a];
            covariances[bmx_covariance_offset(p->covariance, d, j) + a * step] =
                step && variance >= DBL_MIN ? variance : typical;
        }
    }
}

/* bmx_model_create(), whose factorisations the job may cancel. `*model` arrives null. */
static bmx_status create_model(const bmx_job *job, const bmx_parameters *p, bmx_model **model)
{
    bmx_interruptible stretch;
    bmx_begin_interruptible(&stretch, &job->compute);
    const bmx_status status = bmx_end_interruptible(&stretch, bmx_model_create(p, model));
    if (status != BMX_OK) {
        bmx_model_free(*model);
        *model = NULL;
    }
    return status;
}

/* The given parameters; for the rest, equal weights, picked centres and the columns' variances. */
static bmx_status make_outline(const bmx_job *job, const bmx_columns *columns,
                               const bmx_start_plan *plan, const double *reg, bmx_model **model)
{
    const size_t k = plan->k, d = columns->d;
    bmx_parameters parameters = plan->given;
    parameters.size = sizeof parameters;
    parameters.covariance = plan->form->layout;
    parameters.n_components = k;
    parameters.n_columns = d;
    parameters.column_names = NULL;
    parameters.reg_covar = reg;
    if (bmx_given_parameters(&parameters) == BMX_ALL_PARAMETERS)
        return create_model(job, &parameters, model);

    double *values = bmx_alloc_zero(k + k * d + bmx_covariance_count(parameters.covariance, k, d),
                                    sizeof *values);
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
        fill_variances(&parameters, columns, covariances);
        parameters.spread = covariances;
        parameters.form = BMX_COVARIANCES;
        parameters.determinants = parameters.log_determinants = NULL;
    }
    if (!parameters.means) {
        parameters.means = centres;
        for (size_t j = 0; (k == 1 || job->groups) && j < k; j++)
            memcpy(centres + j * d, columns->means, d * sizeof *centres);
        if (k > 1 && !job->groups)
            status = bmx_pick_centres(job, plan->seeding, k, bmx_columns_extent(columns), centres);
    }
    if (status == BMX_OK)
        status = create_model(job, &parameters, model);
    free(values);
    return status;
}

/* A centre that no row was nearest to keeps the columns' variances, and gets one row's weight to
 * compete with. */
static void weigh_empty_components(bmx_model *model, const bmx_stats *stats)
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

bmx_status bmx_start_em(bmx_em *em, const bmx_job *job, const bmx_m_step *m_step,
                        const bmx_columns *columns, const bmx_start_plan *plan)
{
    const unsigned given = bmx_given_parameters(&plan->given);
    bmx_model *outline = NULL;
    bmx_status status = make_outline(job, columns, plan, bmx_reg_values(m_step->reg), &outline);
    if (status != BMX_OK)
        return status;
    if (!bmx_n_factors(plan->form))
        outline->form = plan->form;
    status = bmx_em_open(em, job, m_step, outline);
    if (status != BMX_OK || given == BMX_ALL_PARAMETERS)
        return status;
    em->lenient = plan->seeding.lloyd_steps > 0; /* a search's start */
    status = bmx_em_hard_step(em, columns->variances, bmx_columns_extent(columns).variance, given);
    /* A prior gives an empty component its chance already. */
    if (status == BMX_OK && m_step->pseudo_counts.prior_count == 0 && !(given & BMX_FREEZE_WEIGHTS))
        weigh_empty_components(em->model, em->stats);
    return status;
}
