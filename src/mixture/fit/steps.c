/* The E-step and the M-step as public calls, for those who write their own loop. */
#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "mixture/em/e_step.h"
#include "mixture/init/resolution.h"
#include "mixture/m_step/collapse.h"
#include "mixture/m_step/max_likelihood.h"
#include "mixture/rows/blocks/source.h"

bmx_status bmx_accumulate(const bmx_model *model, const bmx_rows *rows, const bmx_compute *compute,
                          bmx_stats *stats)
{
    BMX_DEFAULT_MODES;
    if (!model || !stats)
        return bmx_fail(BMX_ERR_ARGUMENT, "model and stats must not be null");
    bmx_job job;
    bmx_stats *batch = NULL;
    bmx_status status = bmx_job_init_summing(&job, rows, compute, model->d);
    if (status == BMX_OK)
        status = bmx_stats_check_shape(stats, model);
    if (status == BMX_OK)
        status = bmx_job_open_summing(&job);
    if (status == BMX_OK && job.n_positive) {
        const bmx_mixture mixture = bmx_model_view(model);
        status = bmx_stats_create(model, &batch);
        if (status == BMX_OK)
            status = bmx_e_step(&job, &mixture, (bmx_e_step_mode){.reg = model->reg}, batch);
        if (status == BMX_OK)
            status = bmx_merge(stats, batch);
    }
    bmx_stats_free(batch);
    bmx_job_close(&job);
    return status;
}

void bmx_update_options_init(bmx_update_options *options, size_t size)
{
    bmx_fill_defaults(options, size, &(bmx_update_options){.reg_covar = BMX_REG_AUTO},
                      sizeof *options);
}

static bmx_status update_checked(const bmx_model *model, const bmx_stats *stats,
                                 const bmx_update_options *options, const bmx_compute *compute,
                                 const bmx_columns *c, bmx_model *next, uint8_t *conditions)
{
    const bmx_mixture mixture = bmx_model_view(model);
    bmx_stats_columns(stats, c->means, c->variances);
    /* Sums about centres that are not rows leave a constant column a variance of rounding alone. */
    for (size_t a = 0; a < c->d; a++)
        if (sqrt(c->variances[a]) <=
            4 * DBL_EPSILON * fabs(c->means[a]) + 1e-14 * sqrt(bmx_variance(&mixture, 0, a)))
            c->variances[a] = 0;
    bmx_limits limits;
    bmx_stats view = *stats;
    bmx_step step = {compute, model, &view, .next = next, .conditions = conditions};
    bmx_status status = bmx_carried_limits(model, c, fmax(stats->total_weight, stats->n_rows),
                                           options->reg_covar, &limits);
    const bmx_m_step m_step =
        bmx_max_likelihood(bmx_limits_reg(&limits, model->covariance), options->freeze);
    if (status == BMX_OK)
        status = bmx_maximize_likelihood(&m_step, &step);
    if (status == BMX_OK && !(options->freeze & BMX_FREEZE_COVARIANCES))
        status = bmx_find_collapses(&limits, next, conditions, &(bmx_verdict){0});
    free(limits.columns);
    return status == BMX_OK ? bmx_model_set_names(next, (const char *const *)model->names) : status;
}

bmx_status bmx_update(const bmx_model *model, const bmx_stats *stats,
                      const bmx_update_options *options, const bmx_compute *compute,
                      bmx_model **next, uint8_t *conditions)
{
    BMX_DEFAULT_MODES;
    if (!model || !stats || !next)
        return bmx_fail(BMX_ERR_ARGUMENT, "model, stats and next must not be null");
    bmx_update_options chosen;
    bmx_compute where = {0};
    bmx_update_options_init(&chosen, sizeof chosen);
    bmx_status status = bmx_import(&chosen, sizeof chosen, options, "bmx_update_options");
    if (status == BMX_OK)
        status = bmx_import(&where, sizeof where, compute, "bmx_compute");
    if (status == BMX_OK)
        status = bmx_check_update_options(chosen.reg_covar, chosen.freeze);
    if (status == BMX_OK)
        status = bmx_stats_check_shape(stats, model);
    if (status != BMX_OK)
        return status;
    if (!(stats->total_weight > 0))
        return bmx_fail(BMX_ERR_DATA, "the statistics hold no rows");

    bmx_model *made = NULL;
    bmx_columns columns = {0};
    uint8_t *found = bmx_alloc(model->k, 1);
    status = found ? bmx_columns_alloc(model->d, &columns) : bmx_fail_memory("the M-step");
    if (status == BMX_OK)
        status = bmx_model_alloc_as(model->form, model->k, model->d, &made);
    if (status == BMX_OK)
        status = update_checked(model, stats, &chosen, &where, &columns, made, found);
    if (status == BMX_OK) {
        if (conditions)
            memcpy(conditions, found, model->k);
        bmx_model_note_frozen(made, chosen.freeze, NULL);
        *next = made;
        made = NULL;
    }
    bmx_model_free(made);
    free(found);
    free(columns.means);
    return status;
}
