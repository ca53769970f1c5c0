/* What a picture shows: its columns, and the limits of their axes. */
#include "display/scene.h"

#include <float.h>
#include <stdio.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/modes.h"
#include "core/order.h"
#include "core/sized.h"

bmx_status bmx_import_scene(const bmx_scene *given, bmx_scene *s)
{
    *s = (bmx_scene){0};
    BMX_TRY(bmx_import(s, sizeof *s, given, "bmx_scene"));
    BMX_REQUIRE(s->model && s->columns, "the scene, its model and its columns");
    BMX_REQUIRE(!s->n_rows || (s->values && s->weights && s->groups), "values, weights and groups");
    for (size_t a = 0; a < s->n_shown; a++)
        if (s->columns[a] >= s->model->d)
            return bmx_fail(BMX_ERR_ARGUMENT, "there is no column %zu: the model has %zu",
                            s->columns[a], s->model->d);
    return BMX_OK;
}

bmx_status bmx_check_axis(const bmx_scene *s, size_t a, double low, double high)
{
    if (high - low >= 1e-300 && high - low <= DBL_MAX)
        return BMX_OK;
    char number[32];
    snprintf(number, sizeof number, "column %zu", s->columns[a]);
    return bmx_fail(BMX_ERR_ARGUMENT,
                    "the limits of %s are %g and %g; they must be finite and rise",
                    s->model->names ? s->model->names[s->columns[a]] : number, low, high);
}

double bmx_gaussian_weight(const bmx_model *model)
{
    double sum = 0;
    for (size_t j = 0; j < model->k; j++)
        sum += model->weights[j];
    return sum;
}

static double covariance(const bmx_model *m, size_t j, size_t a, size_t b)
{
    const bmx_mixture view = bmx_model_view(m);
    if (a == b)
        return bmx_variance(&view, j, a);
    return bmx_is_matrix(m->covariance)
               ? m->covariances[bmx_covariance_offset(m->covariance, m->d, j) + a * m->d + b]
               : bmx_loaded_covariance(&view, j, a, b);
}

double bmx_shown_covariance(const bmx_scene *s, size_t j, size_t a, size_t b)
{
    return covariance(s->model, j, s->columns[a], s->columns[b]);
}

double *bmx_shown_values(const bmx_scene *s, size_t a, size_t *count)
{
    double *values = bmx_alloc_zero(s->n_rows + 1, sizeof *values);
    *count = 0;
    for (size_t i = 0; values && i < s->n_rows; i++)
        if (isfinite(s->values[i * s->n_shown + a]))
            values[(*count)++] = s->values[i * s->n_shown + a];
    bmx_sort(values, *count);
    return values;
}

/* A column's variance between components, over that within them. */
static double separation(const bmx_model *m, size_t a)
{
    const double total = bmx_gaussian_weight(m);
    double mean = 0, between = 0, within = 0;
    for (size_t j = 0; j < m->k; j++)
        mean += m->weights[j] / total * (m->means[j * m->d + a] - m->means[a]);
    for (size_t j = 0; j < m->k; j++) {
        between += m->weights[j] * pow(m->means[j * m->d + a] - m->means[a] - mean, 2);
        within += m->weights[j] * covariance(m, j, a, a);
    }
    return fmax(between / within, 0);
}

bmx_status bmx_telling_columns(const bmx_model *model, size_t count, size_t *columns)
{
    BMX_DEFAULT_MODES;
    BMX_REQUIRE(model && columns, "model and columns");
    if (count > model->d)
        return bmx_fail(BMX_ERR_ARGUMENT, "cannot choose %zu of %zu columns", count, model->d);
    BMX_OWNED double *scores = bmx_alloc(model->d, sizeof *scores);
    if (!scores)
        return bmx_fail_memory("the picture");
    for (size_t a = 0; a < model->d; a++)
        scores[a] = separation(model, a);
    for (size_t taken = 0; taken < count; taken++) {
        size_t best = 0;
        for (size_t a = 1; a < model->d; a++)
            best = scores[a] > scores[best] ? a : best;
        scores[best] = -1;
    }
    for (size_t a = 0; a < model->d; a++)
        if (scores[a] < 0)
            *columns++ = a;
    return BMX_OK;
}

/* A row is very far out if it is beyond the middle 98% by more than twice their range. */
static bmx_status cover_rows(const bmx_scene *s, size_t a, double *low, double *high)
{
    size_t count;
    BMX_OWNED double *values = bmx_shown_values(s, a, &count);
    if (!values)
        return bmx_fail_memory("the picture");
    const double first = values[count / 100], last = values[count ? count - 1 - count / 100 : 0];
    const double margin = last > first ? 2 * (last - first) : INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (values[i] >= first - margin && values[i] <= last + margin) {
            *low = fmin(*low, values[i]);
            *high = fmax(*high, values[i]);
        }
    }
    return BMX_OK;
}

/* Beside rows, a light component does not stretch the axis. */
static void cover_components(const bmx_scene *s, size_t a, double *low, double *high)
{
    const bmx_model *m = s->model;
    const double least = s->n_rows ? bmx_gaussian_weight(m) * fmin(0.02, 0.5 / (double)m->k) : 0;
    for (size_t j = 0; j < m->k; j++) {
        if (m->weights[j] < least)
            continue;
        const double margin = (s->n_rows ? 2.5 : 3.2) * sqrt(bmx_shown_covariance(s, j, a, a));
        *low = fmin(*low, bmx_shown_mean(s, j, a) - margin);
        *high = fmax(*high, bmx_shown_mean(s, j, a) + margin);
    }
}

bmx_status bmx_scene_limits(const bmx_scene *scene, double *limits)
{
    BMX_DEFAULT_MODES;
    bmx_scene s;
    BMX_TRY(bmx_import_scene(scene, &s));
    BMX_REQUIRE(limits, "limits");
    for (size_t a = 0; a < s.n_shown; a++) {
        double low = INFINITY, high = -INFINITY, *ends = limits + 2 * a;
        BMX_TRY(cover_rows(&s, a, &low, &high));
        cover_components(&s, a, &low, &high);
        /* Rounding must not swallow the axis, even where a given end lies past all of this. */
        const double near = fabs(low >= ends[1] ? ends[1] : high <= ends[0] ? ends[0] : low);
        const double span = high - low > 1e-12 * near ? high - low : near / 4;
        low = isnan(ends[0]) ? (low >= ends[1] ? ends[1] - span : low - 0.04 * span) : ends[0];
        high = isnan(ends[1]) ? (high <= ends[0] ? ends[0] + span : high + 0.04 * span) : ends[1];
        BMX_TRY(bmx_check_axis(&s, a, low, high));
        ends[0] = low;
        ends[1] = high;
    }
    return BMX_OK;
}
