#include "mixture/model/model.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bellmix/stats.h"
#include "core/error.h"
#include "core/gamma.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "mixture/model/covariance.h"
#include "mixture/model/loadings.h"

static const double LOG_2PI = 1.8378770664093454836;

static void place_arrays(bmx_model *model, bmx_arena *arena)
{
    const size_t k = model->k, d = model->d, count = bmx_covariance_count(model->covariance, k, d);
    model->weights = bmx_take(arena, k, sizeof(double));
    model->means = bmx_take(arena, k * d, sizeof(double));
    model->covariances = bmx_take(arena, count, sizeof(double));
    model->factors = bmx_take(arena, count, sizeof(double));
    model->loadings = bmx_take(arena, k * bmx_loading_count(model), sizeof(double));
    model->projections = bmx_take(arena, k * bmx_loading_count(model), sizeof(double));
    model->log_dets = bmx_take(arena, k, sizeof(double));
    model->reg = bmx_take(arena, d, sizeof(double));
    model->log_weights = bmx_take(arena, k, sizeof(double));
    model->log_norms = bmx_take(arena, k, sizeof(double));
    model->condition_numbers = bmx_take(arena, k, sizeof(double));
    model->df = bmx_take(arena, k, sizeof(double));
    model->box = bmx_take(arena, 2 * d, sizeof(double));
    model->log_sides = bmx_take(arena, d, sizeof(double));
}

bmx_status bmx_model_alloc(bmx_form form, size_t k, size_t d, bmx_model **model)
{
    const bmx_status status = bmx_check_shape(form, k, d);
    return status == BMX_OK ? bmx_model_alloc_as(bmx_find_form(form), k, d, model) : status;
}

bmx_status bmx_model_alloc_as(const bmx_form_entry *form, size_t k, size_t d, bmx_model **model)
{
    bmx_model shape = {
        .form = form, .covariance = form->layout, .k = k, .d = d, .n_factors = bmx_n_factors(form)};
    bmx_arena arena = {0};
    bmx_block block = {0};
    place_arrays(&shape, &arena);
    bmx_model *made = bmx_alloc(1, sizeof *made);
    if (!made || !bmx_arena_reserve(&arena, &block)) {
        free(made);
        return bmx_fail(BMX_ERR_MEMORY, "out of memory for a model of %zu bytes", arena.used);
    }
    place_arrays(&shape, &arena);
    shape.memory = block.memory;
    memset(shape.reg, 0, d * sizeof *shape.reg);
    *made = shape;
    *model = made;
    return BMX_OK;
}

void bmx_model_free(bmx_model *model)
{
    if (!model)
        return;
    free(model->names);
    free(model->memory);
    free(model);
}

bmx_status bmx_model_set_names(bmx_model *model, const char *const *names)
{
    if (!names)
        return BMX_OK;
    size_t size = model->d * sizeof *names;
    for (size_t i = 0; i < model->d; i++) {
        if (!names[i])
            return bmx_fail(BMX_ERR_ARGUMENT, "the name of column %zu is null", i);
        size = bmx_add(size, strlen(names[i]) + 1);
    }
    model->names = bmx_alloc(size, 1);
    if (!model->names)
        return bmx_fail_memory("the column names");
    char *text = (char *)(model->names + model->d);
    for (size_t i = 0; i < model->d; i++) {
        const size_t length = strlen(names[i]) + 1;
        model->names[i] = memcpy(text, names[i], length);
        text += length;
    }
    return BMX_OK;
}

void bmx_model_copy_noise(bmx_model *to, const bmx_model *from)
{
    to->has_noise = from->has_noise;
    to->noise_weight = from->noise_weight;
    to->log_noise = from->log_noise;
    if (!from->has_noise)
        return;
    memcpy(to->box, from->box, 2 * from->d * sizeof(double));
    memcpy(to->log_sides, from->log_sides, from->d * sizeof(double));
}

void bmx_model_copy_df(bmx_model *to, const bmx_model *from)
{
    to->has_df = from->has_df;
    to->fixed_df = from->fixed_df;
    if (from->has_df)
        memcpy(to->df, from->df, from->k * sizeof(double));
}

void bmx_model_assign(bmx_model *to, const bmx_model *from)
{
    /* The arrays lie in one block, from the weights to the condition numbers. */
    memcpy(to->weights, from->weights,
           (size_t)(from->condition_numbers + from->k - from->weights) * sizeof(double));
    to->has_reg = from->has_reg;
    bmx_model_copy_noise(to, from);
    bmx_model_copy_df(to, from);
}

bmx_status bmx_model_copy(const bmx_model *model, bmx_model **copy)
{
    const bmx_status status = bmx_model_alloc_as(model->form, model->k, model->d, copy);
    if (status != BMX_OK)
        return status;
    bmx_model_assign(*copy, model);
    return bmx_model_set_names(*copy, (const char *const *)model->names);
}

bmx_status bmx_model_pick(const bmx_model *m, const size_t *picked, size_t count, bmx_model **part)
{
    BMX_TRY(bmx_model_alloc_as(m->form, count, m->d, part));
    bmx_model *to = *part;
    const size_t d = m->d, size = bmx_covariance_count(m->covariance, 1, d) * sizeof(double);
    for (size_t i = 0; i < count; i++) {
        const size_t j = picked[i], from = bmx_covariance_offset(m->covariance, d, j),
                     at = bmx_covariance_offset(m->covariance, d, i);
        to->weights[i] = m->weights[j];
        to->log_dets[i] = m->log_dets[j];
        to->condition_numbers[i] = m->condition_numbers[j];
        to->df[i] = m->has_df ? m->df[j] : 0;
        memcpy(to->means + i * d, m->means + j * d, d * sizeof(double));
        if (i >= bmx_n_covariances(to))
            continue;
        memcpy(to->covariances + at, m->covariances + from, size);
        memcpy(to->factors + at, m->factors + from, size);
    }
    to->has_df = m->has_df;
    bmx_model_copy_noise(to, m);
    bmx_model_derive(to);
    return BMX_OK;
}

size_t bmx_model_free_parameters(const bmx_model *m, unsigned freeze, const uint8_t *freeze_each)
{
    if (!m)
        return 0;
    bool any = false; /* weight is free, and so the noise's */
    for (size_t j = 0; m->has_noise && j < m->k; j++)
        any |= !((freeze | (freeze_each ? freeze_each[j] : 0)) & BMX_FREEZE_WEIGHTS);
    /* The noise's volume counts too, as in mclust. */
    return bmx_count_parameters(m->form, m->k, m->d, freeze, freeze_each) + m->has_noise + any +
           (m->has_df && !m->fixed_df ? m->k : 0);
}

void bmx_model_note_frozen(bmx_model *m, unsigned freeze, const uint8_t *freeze_each)
{
    m->n_frozen =
        bmx_model_free_parameters(m, 0, NULL) - bmx_model_free_parameters(m, freeze, freeze_each);
}

void bmx_model_derive(bmx_model *model)
{
    for (size_t j = 0; j < model->k; j++) {
        model->log_weights[j] = log(model->weights[j]);
        model->log_norms[j] = -0.5 * ((double)model->d * LOG_2PI + model->log_dets[j]);
        if (model->has_df)
            model->log_norms[j] += bmx_log_gamma_ratio(model->df[j] / 2, (double)model->d / 2);
    }
    if (!model->has_noise)
        return;
    model->log_noise = log(model->noise_weight);
    for (size_t a = 0; a < model->d; a++)
        model->log_noise -= model->log_sides[a] = log(model->box[model->d + a] - model->box[a]);
}

bool bmx_model_complete(bmx_model *model, double *scratch)
{
    const double noise = model->noise_weight,
                 total = (bmx_weight_sum(model) - noise) / fmax(1 - noise, DBL_EPSILON);
    for (size_t j = 0; j < model->k; j++)
        model->weights[j] /= total;
    const bool constrained = model->form->constrain;
    if (constrained &&
        !bmx_constrain(model, (bmx_constraining){model->weights, NULL, true, 1}, scratch))
        return false;
    for (size_t j = 0; !constrained && j < bmx_n_covariances(model); j++)
        if (!bmx_covariance_factor(model, j, scratch))
            return false;
    bmx_model_derive(model);
    return total > 0;
}

bmx_mixture bmx_model_view(const bmx_model *model)
{
    return (bmx_mixture){.covariance = model->covariance,
                         .k = model->k,
                         .d = model->d,
                         .log_weights = model->log_weights,
                         .log_norms = model->log_norms,
                         .means = model->means,
                         .covariances = model->covariances,
                         .factors = model->factors,
                         .condition_numbers = model->condition_numbers,
                         .log_sides = model->has_noise ? model->log_sides : NULL,
                         .log_noise = model->log_noise,
                         .df = model->has_df ? model->df : NULL,
                         .n_factors = model->n_factors,
                         .loadings = model->loadings,
                         .projections = model->projections};
}

bmx_mixture bmx_balls(const double *centres, size_t k, size_t d, double variance, double *values)
{
    for (size_t j = 0; j < k; j++) {
        values[j] = 0;
        values[k + j] = variance;
        values[2 * k + j] = 1 / sqrt(variance);
        values[3 * k + j] = 1;
    }
    return (bmx_mixture){.covariance = BMX_SPHERICAL,
                         .k = k,
                         .d = d,
                         .log_weights = values,
                         .log_norms = values,
                         .means = centres,
                         .covariances = values + k,
                         .factors = values + 2 * k,
                         .condition_numbers = values + 3 * k};
}

double bmx_weight_sum(const bmx_model *model)
{
    double sum = model->noise_weight;
    for (size_t j = 0; j < model->k; j++)
        sum += model->weights[j];
    return sum;
}

bmx_status bmx_check_noise(double weight, const double *box, size_t d)
{
    if (!(weight > 0 && weight <= 1))
        return bmx_fail(BMX_ERR_DATA, "the weight of the noise is %g; it must be from 0 to 1",
                        weight);
    for (size_t a = 0; box && a < d; a++)
        if (!(box[d + a] > box[a] && isfinite(box[d + a] - box[a])))
            return bmx_fail(BMX_ERR_DATA,
                            "the noise's box goes from %g to %g in column %zu; its sides must be "
                            "positive and finite",
                            box[a], box[d + a], a);
    return BMX_OK;
}

bmx_status bmx_check_df(const double *df, size_t k)
{
    for (size_t j = 0; j < k; j++)
        if (!(df[j] >= 1e-30 && df[j] <= 1e30))
            return bmx_fail(BMX_ERR_DATA, "df is %g; degrees of freedom must be from 1e-30 to 1e30",
                            df[j]);
    return BMX_OK;
}

bmx_status bmx_model_check(const bmx_model *model, bool unnormalized)
{
    if (model->has_df && model->n_factors)
        return bmx_fail(BMX_ERR_ARGUMENT, "Student-t components cannot have factor covariance");
    if (model->has_df)
        BMX_TRY(bmx_check_df(model->df, model->k));
    if (model->has_noise)
        BMX_TRY(bmx_check_noise(model->noise_weight, model->box, model->d));
    for (size_t j = 0; j < model->k; j++) {
        if (!(model->weights[j] >= 0 && isfinite(model->weights[j])))
            return bmx_fail(BMX_ERR_DATA,
                            "the weight of component %zu is %g; it must be finite and not negative",
                            j, model->weights[j]);
        if (!isfinite(model->log_dets[j]))
            return bmx_fail(BMX_ERR_DATA,
                            "the determinant of component %zu is not positive and finite; if it "
                            "underflowed, give its logarithm",
                            j);
    }
    const double sum = bmx_weight_sum(model);
    if (!(unnormalized ? sum > 0 && isfinite(sum) : fabs(sum - 1) <= BMX_WEIGHT_SUM_SLACK))
        return bmx_fail(BMX_ERR_DATA, "the weights of the components sum to %.9g, not 1", sum);
    for (size_t i = 0; i < model->k * model->d; i++)
        if (!isfinite(model->means[i]))
            return bmx_fail(BMX_ERR_DATA, "the mean of component %zu is %g in column %zu",
                            i / model->d, model->means[i], i % model->d);
    for (size_t i = 0; i < model->d; i++)
        if (!(model->reg[i] >= 0 && isfinite(model->reg[i])))
            return bmx_fail(BMX_ERR_DATA, "reg_covar is %g in column %zu", model->reg[i], i);
    return BMX_OK;
}

static bmx_status fill(bmx_model *model, const bmx_parameters *given)
{
    const size_t k = model->k, d = model->d;
    memcpy(model->weights, given->weights, k * sizeof(double));
    memcpy(model->means, given->means, k * d * sizeof(double));
    model->has_reg = given->reg_covar != NULL;
    if (given->reg_covar)
        memcpy(model->reg, given->reg_covar, d * sizeof(double));
    model->has_noise = given->noise_weight != 0;
    model->noise_weight = given->noise_weight;
    if (model->has_noise && !given->noise_box)
        return bmx_fail(BMX_ERR_ARGUMENT, "a noise component needs its box");
    if (model->has_noise)
        memcpy(model->box, given->noise_box, 2 * d * sizeof(double));
    model->has_df = given->df != NULL;
    model->fixed_df = given->df && given->fixed_df;
    if (given->df)
        memcpy(model->df, given->df, k * sizeof(double));
    if (model->n_factors)
        BMX_TRY(bmx_import_loadings(model, given->loadings));
    bmx_status status = bmx_covariance_import(model, given->form, given->spread);
    if (status != BMX_OK)
        return status;
    for (size_t j = 0; j < k; j++) {
        if (given->determinants)
            model->log_dets[j] = log(given->determinants[j]);
        if (given->log_determinants)
            model->log_dets[j] = given->log_determinants[j];
    }
    status = bmx_model_check(model, given->unnormalized);
    if (status != BMX_OK)
        return status;
    bmx_model_derive(model);
    return bmx_model_set_names(model, given->column_names);
}

bmx_status bmx_model_create(const bmx_parameters *parameters, bmx_model **model)
{
    BMX_DEFAULT_MODES;
    bmx_parameters given = {0};
    bmx_status status = bmx_import(&given, sizeof given, parameters, "bmx_parameters");
    if (status != BMX_OK)
        return status;
    if (!model || !given.weights || !given.means || !given.spread)
        return bmx_fail(BMX_ERR_ARGUMENT, "weights, means, spread and model must not be null");
    if (given.determinants && given.log_determinants)
        return bmx_fail(BMX_ERR_ARGUMENT, "give determinants or log_determinants, not both");

    bmx_form form = given.loadings && given.covariance == BMX_DIAG ? BMX_FACTOR : given.covariance;
    if (form == BMX_FACTOR && !given.loadings)
        return bmx_fail(BMX_ERR_ARGUMENT, "a model with factor covariance needs its loadings");
    BMX_TRY(bmx_join_factors(&form, given.n_factors, SIZE_MAX));

    bmx_model *made = NULL;
    status = bmx_model_alloc(form, given.n_components, given.n_columns, &made);
    if (status == BMX_OK)
        status = fill(made, &given);
    if (status == BMX_OK)
        *model = made;
    else
        bmx_model_free(made);
    return status;
}

bmx_status bmx_model_parameters(const bmx_model *model, bmx_parameters *parameters)
{
    BMX_DEFAULT_MODES;
    if (!model || !parameters)
        return bmx_fail(BMX_ERR_ARGUMENT, "model and parameters must not be null");
    const bmx_parameters view = {.covariance = model->covariance,
                                 .n_components = model->k,
                                 .n_columns = model->d,
                                 .weights = model->weights,
                                 .means = model->means,
                                 .spread = model->covariances,
                                 .log_determinants = model->log_dets,
                                 .reg_covar = model->has_reg ? model->reg : NULL,
                                 .column_names = (const char *const *)model->names,
                                 .unnormalized =
                                     fabs(bmx_weight_sum(model) - 1) > BMX_WEIGHT_SUM_SLACK,
                                 .noise_weight = model->noise_weight,
                                 .noise_box = model->has_noise ? model->box : NULL,
                                 .df = model->has_df ? model->df : NULL,
                                 .fixed_df = model->fixed_df,
                                 .loadings = model->n_factors ? model->loadings : NULL,
                                 .n_factors = model->n_factors};
    return bmx_export(parameters, &view, sizeof view, "bmx_parameters");
}

bmx_form bmx_model_form(const bmx_model *model)
{
    return model ? bmx_public_form(bmx_form_number(model->form)) : BMX_FULL;
}

size_t bmx_model_n_parameters(const bmx_model *model)
{
    return model ? bmx_model_free_parameters(model, 0, NULL) - model->n_frozen : 0;
}
