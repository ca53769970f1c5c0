#include "mixture/model/family.h"

#include "bellmix/fit.h"
#include "core/error.h"

static const double FIRST_NOISE = 0.1, FIRST_DF = 5;

static void add_noise(bmx_model *model, const double *box)
{
    const double sum = bmx_weight_sum(model);
    const bool has_room = 1 - sum > BMX_WEIGHT_SUM_SLACK;
    for (size_t j = 0; !has_room && j < model->k; j++)
        model->weights[j] *= (1 - FIRST_NOISE) / sum;
    model->has_noise = true;
    model->noise_weight = has_room ? 1 - sum : FIRST_NOISE;
    memcpy(model->box, box, 2 * model->d * sizeof(double));
}

static void set_df(bmx_model *model, double df)
{
    model->fixed_df = df != BMX_DF_AUTO;
    for (size_t j = 0; (model->fixed_df || !model->has_df) && j < model->k; j++)
        model->df[j] = model->fixed_df ? df : FIRST_DF;
    model->has_df = true;
}

void bmx_join_family(bmx_model *model, const bmx_family *family)
{
    if (family->noise && !model->has_noise)
        add_noise(model, family->box);
    if (family->df != 0)
        set_df(model, family->df);
    if (family->noise || family->df != 0)
        bmx_model_derive(model);
}

bmx_status bmx_check_family(const bmx_family *family, bool has_factors)
{
    if (family->df != 0 && has_factors)
        return bmx_fail(BMX_ERR_ARGUMENT, "Student-t components cannot have factor covariance");
    return family->df == 0 || family->df == BMX_DF_AUTO ? BMX_OK : bmx_check_df(&family->df, 1);
}

const char *bmx_describe_family(const bmx_model *model)
{
    return model->has_noise   ? "a noise component"
           : model->has_df    ? "Student-t components"
           : model->n_factors ? "factor covariance"
                              : NULL;
}

bmx_status bmx_require_plain(const bmx_model *model, const char *user)
{
    const char *extra = bmx_describe_family(model);
    return extra ? bmx_fail(BMX_ERR_ARGUMENT, "%s cannot take a model with %s", user, extra)
                 : BMX_OK;
}
