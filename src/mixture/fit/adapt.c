#include "bellmix/adapt.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "mixture/em/driver.h"
#include "mixture/m_step/map.h"
#include "mixture/model/family.h"
#include "mixture/rows/blocks/source.h"

static const bmx_adapt_options DEFAULTS = {.update = BMX_ADAPT_WEIGHTS | BMX_ADAPT_MEANS,
                                           .tau_weights = 10,
                                           .tau_means = 10,
                                           .tau_covariances = 50};

void bmx_adapt_options_init(bmx_adapt_options *options, size_t size)
{
    bmx_fill_defaults(options, size, &DEFAULTS, sizeof DEFAULTS);
}

static bmx_status check_options(const bmx_adapt_options *o)
{
    static const char *const names[] = {"tau_weights", "tau_means", "tau_covariances"};
    const double taus[] = {o->tau_weights, o->tau_means, o->tau_covariances};
    for (size_t i = 0; i < 3; i++)
        if (!(taus[i] >= 0 && isfinite(taus[i])))
            return bmx_fail(BMX_ERR_ARGUMENT, "%s is %g; it must be finite and not negative",
                            names[i], taus[i]);
    if (o->update > (BMX_ADAPT_WEIGHTS | BMX_ADAPT_MEANS | BMX_ADAPT_COVARIANCES))
        return bmx_fail(BMX_ERR_ARGUMENT, "update has unknown bits: %u", o->update);
    return BMX_OK;
}

/* Replaces the model by the one after a step on the job's rows. */
static bmx_status step(const bmx_job *job, const bmx_adapt_options *o, const bmx_model *background,
                       bmx_model **model)
{
    double *counts = bmx_alloc(background->k, sizeof *counts);
    if (!counts)
        return bmx_fail_memory("adapting");
    const bmx_m_step map = bmx_map(o, background, counts);
    const bmx_status status = bmx_em_step_once(job, &map, model, NULL);
    free(counts);
    return status;
}

bmx_status bmx_adapt(const bmx_model *model, const bmx_rows *rows, const bmx_adapt_options *options,
                     const bmx_compute *compute, bmx_model **adapted)
{
    BMX_DEFAULT_MODES;
    if (!model || !adapted)
        return bmx_fail(BMX_ERR_ARGUMENT, "model and adapted must not be null");
    BMX_TRY(bmx_require_plain(model, "adaptation"));
    bmx_job job;
    bmx_adapt_options o = DEFAULTS;
    bmx_model *made = NULL;
    bmx_status status = bmx_job_init_summing(&job, rows, compute, model->d);
    if (status == BMX_OK)
        status = bmx_import(&o, sizeof o, options, "bmx_adapt_options");
    if (status == BMX_OK)
        status = check_options(&o);
    if (status == BMX_OK && o.update & BMX_ADAPT_COVARIANCES && model->form->constrain)
        status = bmx_fail(BMX_ERR_ARGUMENT,
                          "%s covariances cannot be adapted, which would take them out of their "
                          "form: adapt the weights and means, or a %s model",
                          model->form->name, bmx_form_name(model->covariance));
    if (status == BMX_OK)
        status = bmx_job_open_summing(&job);
    if (status == BMX_OK)
        status = bmx_model_copy(model, &made);
    if (status == BMX_OK && job.n_positive)
        status = step(&job, &o, model, &made);
    if (status == BMX_OK)
        *adapted = made;
    else
        bmx_model_free(made);
    bmx_job_close(&job);
    return status;
}
