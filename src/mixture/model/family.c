#include "mixture/model/family.h"

#include "core/error.h"

static const double FIRST_NOISE = 0.1;

void bmx_join_family(bmx_model *model, const bmx_family *family)
{
    if (!family->noise || model->has_noise)
        return;
    const double sum = bmx_weight_sum(model);
    const bool has_room = 1 - sum > BMX_WEIGHT_SUM_SLACK;
    for (size_t j = 0; !has_room && j < model->k; j++)
        model->weights[j] *= (1 - FIRST_NOISE) / sum;
    model->has_noise = true;
    model->noise_weight = has_room ? 1 - sum : FIRST_NOISE;
    memcpy(model->box, family->box, 2 * model->d * sizeof(double));
    bmx_model_derive(model);
}

const char *bmx_describe_family(const bmx_model *model)
{
    return model->has_noise ? "a noise component" : NULL;
}

bmx_status bmx_require_plain(const bmx_model *model, const char *user)
{
    const char *extra = bmx_describe_family(model);
    return extra ? bmx_fail(BMX_ERR_ARGUMENT, "%s cannot take a model with %s", user, extra)
                 : BMX_OK;
}
