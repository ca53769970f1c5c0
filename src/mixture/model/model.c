#include "mixture/model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/sized.h"
#include "mixture/model/covariance.h"

static const double LOG_2PI = 1.8378770664093454836;
static const double WEIGHT_SUM_SLACK = 1e-5;

static void place_arrays(bmx_model *model, bmx_arena *arena)
{
    const size_t k = model->k, d = model->d, count = bmx_covariance_count(model->covariance, k, d);
    model->weights = bmx_take(arena, k, sizeof(double));
    model->means = bmx_take(arena, k * d, sizeof(double));
    model->covariances = bmx_take(arena, count, sizeof(double));
    model->factors = bmx_take(arena, count, sizeof(double));
    model->log_dets = bmx_take(arena, k, sizeof(double));
    model->reg = bmx_take(arena, d, sizeof(double));
    model->log_weights = bmx_take(arena, k, sizeof(double));
    model->log_norms = bmx_take(arena, k, sizeof(double));
    model->condition_numbers = bmx_take(arena, k, sizeof(double));
}

bmx_status bmx_model_alloc(bmx_form form, size_t k, size_t d, bmx_model **model)
{
    const bmx_status status = bmx_check_shape(form, k, d);
    return status == BMX_OK ? bmx_model_alloc_as(bmx_find_form(form), k, d, model) : status;
}

bmx_status bmx_model_alloc_as(const bmx_form_entry *form, size_t k, size_t d, bmx_model **model)
{
    bmx_model shape = {.form = form, .covariance = form->layout, .k = k, .d = d};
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

void bmx_model_assign(bmx_model *to, const bmx_model *from)
{
    /* The arrays lie in one block, from the weights to the condition numbers. */
    memcpy(to->weights, from->weights,
           (size_t)(from->condition_numbers + from->k - from->weights) * sizeof(double));
    to->has_reg = from->has_reg;
}

bmx_status bmx_model_copy(const bmx_model *model, bmx_model **copy)
{
    const bmx_status status = bmx_model_alloc_as(model->form, model->k, model->d, copy);
    if (status != BMX_OK)
        return status;
    bmx_model_assign(*copy, model);
    return bmx_model_set_names(*copy, (const char *const *)model->names);
}

void bmx_model_note_frozen(bmx_model *m, unsigned freeze, const uint8_t *freeze_each)
{
    m->n_frozen = bmx_count_parameters(m->form, m->k, m->d, 0, NULL) -
                  bmx_count_parameters(m->form, m->k, m->d, freeze, freeze_each);
}

void bmx_model_derive(bmx_model *model)
{
    for (size_t j = 0; j < model->k; j++) {
        model->log_weights[j] = log(model->weights[j]);
        model->log_norms[j] = -0.5 * ((double)model->d * LOG_2PI + model->log_dets[j]);
    }
}

bool bmx_model_complete(bmx_model *model, double *scratch)
{
    const double total = bmx_weight_sum(model);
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
                         .condition_numbers = model->condition_numbers};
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
    double sum = 0;
    for (size_t j = 0; j < model->k; j++)
        sum += model->weights[j];
    return sum;
}

bmx_status bmx_model_check(const bmx_model *model, bool unnormalized)
{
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
    if (!(unnormalized ? sum > 0 && isfinite(sum) : fabs(sum - 1) <= WEIGHT_SUM_SLACK))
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

    bmx_model *made = NULL;
    status = bmx_model_alloc(given.covariance, given.n_components, given.n_columns, &made);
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
                                     fabs(bmx_weight_sum(model) - 1) > WEIGHT_SUM_SLACK};
    return bmx_export(parameters, &view, sizeof view, "bmx_parameters");
}

bmx_form bmx_model_form(const bmx_model *model)
{
    return model ? bmx_form_number(model->form) : BMX_FULL;
}

size_t bmx_model_n_parameters(const bmx_model *model)
{
    return model ? bmx_count_parameters(model->form, model->k, model->d, 0, NULL) - model->n_frozen
                 : 0;
}
