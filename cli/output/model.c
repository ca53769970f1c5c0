#include "output/model.h"

#include <math.h>
#include <string.h>

#include "input/table/names.h"
#include "output/csv.h"
#include "output/plan.h"
#include "support/memory.h"
#include "support/message.h"
#include "system/terminal.h"

bmx_parameters parameters_of(const bmx_model *model)
{
    bmx_parameters parameters = {.size = sizeof parameters};
    bmx_model_parameters(model, &parameters);
    return parameters;
}

char **column_names_of(const bmx_parameters *model)
{
    char **names = allocate(model->n_columns, sizeof *names);
    for (size_t c = 0; c < model->n_columns; c++)
        names[c] =
            model->column_names ? format_text("%s", model->column_names[c]) : stand_in_name(c);
    for (size_t c = 0; c < model->n_columns; c++)
        if (is_stored_stand_in(names[c]))
            *strchr(names[c], ' ') = '\0';
    return names;
}

static double deviation(const bmx_parameters *model, size_t j, size_t a)
{
    const size_t d = model->n_columns;
    if (model->covariance == BMX_FULL || model->covariance == BMX_TIED)
        return sqrt(model->spread[((model->covariance == BMX_FULL ? j * d : 0) + a) * d + a]);
    double variance = model->spread[model->covariance == BMX_DIAG ? j * d + a : j];
    for (size_t f = j * model->n_factors; f < (j + 1) * model->n_factors; f++)
        variance += model->loadings[f * d + a] * model->loadings[f * d + a];
    return sqrt(variance);
}

void put_component_header(const bmx_parameters *model)
{
    const size_t d = model->n_columns;
    char **names = column_names_of(model);
    put_text("component");
    put_text("weight");
    for (size_t c = 0; c < 2 * d; c++)
        put_formatted(c < d       ? "mean_%s"
                      : model->df ? "scale_%s"
                                  : "sd_%s",
                      names[c < d ? c : c - d]);
    if (model->df)
        put_text("df");
    free_texts(names, d);
}

size_t count_component_lines(const bmx_parameters *model)
{
    return model->n_components + (model->noise_box != NULL);
}

static void put_noise(const bmx_parameters *model)
{
    const size_t d = model->n_columns;
    const double *lower = model->noise_box, *upper = lower + d;
    put_label(-1);
    put_double(model->noise_weight);
    for (size_t c = 0; c < d; c++)
        put_double(lower[c] / 2 + upper[c] / 2);
    for (size_t c = 0; c < d; c++)
        put_double((upper[c] - lower[c]) / sqrt(12));
    if (model->df)
        put_missing();
}

void put_component(const bmx_parameters *model, size_t j)
{
    const size_t d = model->n_columns;
    if (model->noise_box && j == model->n_components) {
        put_noise(model);
        return;
    }
    put_count(j);
    put_double(model->weights[j]);
    for (size_t c = 0; c < d; c++)
        put_double(model->means[j * d + c]);
    for (size_t c = 0; c < d; c++)
        put_double(deviation(model, j, c));
    if (model->df)
        put_double(model->df[j]);
}

static void print_csv(const bmx_parameters *model)
{
    put_component_header(model);
    end_row();
    for (size_t j = 0; j < count_component_lines(model); j++) {
        put_component(model, j);
        end_row();
    }
}

void print_summary(const bmx_model *model, const bmx_summary *summary)
{
    const bmx_parameters parameters = parameters_of(model);
    char **names = column_names_of(&parameters), *text = NULL;
    bmx_summary_text(model, summary, (const char *const *)names, &text);
    fputs(allocated(text), stdout);
    bmx_summary_text_free(text);
    free_texts(names, parameters.n_columns);
}

bool prints_summary(void)
{
    return output_is_terminal() && !saves_to_output();
}

bool summarize(const bmx_model *model, const bmx_rows *rows, const bmx_compute *compute,
               bmx_summary *summary)
{
    *summary = (bmx_summary){sizeof *summary, bmx_model_n_parameters(model),
                             .sizes = allocate(parameters_of(model).n_components, sizeof(double))};
    return succeeded(bmx_summarize(model, rows, compute, summary), NULL);
}

void print_model(const bmx_model *model, const bmx_summary *summary)
{
    const bmx_parameters parameters = parameters_of(model);
    if (prints_summary())
        print_summary(model, summary);
    else if (!saves_to_output())
        print_csv(&parameters);
}

json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_text(const char *text)
{
    OWNED char *copy = format_text("%s", text);
    const bool sound = is_utf8(span_of(text));
    for (char *c = copy; !sound && *c; c++)
        if (*c & 0x80)
            *c = '?';
    return json_string_nocheck(copy);
}

/* Nested arrays of the given shape. Moves `values` past them. */
static json_t *json_numbers(const double **values, const size_t *shape, size_t n_axes)
{
    if (n_axes == 0)
        return json_finite(*(*values)++);
    json_t *array = json_array();
    for (size_t i = 0; i < *shape; i++)
        json_array_append_new(array, json_numbers(values, shape + 1, n_axes - 1));
    return array;
}

static void add_numbers(json_t *object, const char *key, const double *values, const size_t *shape,
                        size_t n_axes)
{
    json_object_set_new(object, key, json_numbers(&values, shape, n_axes));
}

json_t *json_of_model(const bmx_model *model)
{
    const bmx_parameters p = parameters_of(model);
    const size_t k = p.n_components, d = p.n_columns;
    const bmx_form_info form = form_info(bmx_model_form(model), k, d);

    char **names = column_names_of(&p);
    json_t *columns = json_array();
    for (size_t c = 0; c < d; c++)
        json_array_append_new(columns, json_string_nocheck(names[c]));
    free_texts(names, d);

    json_t *object = json_pack("{ss sI so}", "covariance_type", form.name, "n_components",
                               (json_int_t)k, "columns", columns);
    if (!p.column_names)
        json_object_set_new(object, "stand_in_columns", json_true());
    if (p.unnormalized)
        json_object_set_new(object, "unnormalized", json_true());
    add_numbers(object, "weights", p.weights, &k, 1);
    add_numbers(object, "means", p.means, (size_t[]){k, d}, 2);
    add_numbers(object, p.df ? "scales" : "covariances", p.spread, form.shape, form.n_axes);
    if (p.df)
        add_numbers(object, "df", p.df, &k, 1);
    if (p.loadings)
        add_numbers(object, "loadings", p.loadings, (size_t[]){k, p.n_factors, d}, 3);
    if (p.fixed_df)
        json_object_set_new(object, "fixed_df", json_true());
    if (p.reg_covar)
        add_numbers(object, "reg_covar", p.reg_covar, &d, 1);
    if (p.noise_box) {
        add_numbers(object, "noise_weight", &p.noise_weight, NULL, 0);
        add_numbers(object, "noise_box", p.noise_box, (size_t[]){2, d}, 2);
    }
    return object;
}

void put_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_ENCODE_ANY | (output_is_terminal() ? JSON_ENSURE_ASCII : 0));
    json_decref(value);
}

void print_model_json(const bmx_model *model, json_t *extra)
{
    if (saves_to_output())
        return;
    json_t *object = json_of_model(model);
    if (extra)
        json_object_update(object, extra);
    put_json(object);
    putchar('\n');
}
