/* From fitted models to an integer mixture. */
#include <math.h>

#include "core/error.h"
#include "core/modes.h"
#include "fixed/integer_mixture.h"
#include "mixture/model/family.h"
#include "mixture/model/model.h"

/* Features reach out to where a component's weighted density, in its own units, falls to this. */
static const double TAIL = 1e-4;

/* A row this many nats behind a perfect match, and as many more for each column, still scores
 * without saturating. */
static const double HEADROOM = 64, HEADROOM_PER_COLUMN = 4;

/* The scales tried for scores go up by this much at a time. */
static const double SCALE_RATIO = 1.25;

typedef struct {
    const bmx_model *const *models;
    bmx_integer_parameters out;
    double offsets[BMX_MAX_INTEGER_COLUMNS], steps[BMX_MAX_INTEGER_COLUMNS];
    double greatest; /* inverse variance that the type holds */
} quantizer;

static bmx_status check_models(const bmx_model *const *models, bmx_integer_parameters *shape)
{
    for (size_t s = 0; s < shape->n_states; s++) {
        const bmx_model *model = models[s];
        if (!model)
            return bmx_fail(BMX_ERR_ARGUMENT, "model %zu is null", s);
        BMX_TRY(bmx_require_plain(model, "quantising"));
        if (model->covariance != BMX_DIAG && model->covariance != BMX_SPHERICAL)
            return bmx_fail(BMX_ERR_ARGUMENT,
                            "model %zu has %s covariance; only diag and spherical can be quantised",
                            s, bmx_form_name(model->covariance));
        if (model->d != models[0]->d)
            return bmx_fail(BMX_ERR_ARGUMENT, "model %zu has %zu columns, but model 0 has %zu", s,
                            model->d, models[0]->d);
        shape->n_components = bmx_max(shape->n_components, model->k);
        shape->n_columns = model->d;
    }
    return bmx_check_integer_shape(shape);
}

static double variance_of(const bmx_model *model, size_t j, size_t c)
{
    return model->covariances[model->covariance == BMX_DIAG ? j * model->d + c : j];
}

/* Spreads each column's 256 features over every live component's mean, and its likely values. */
static void choose_features(quantizer *q)
{
    const size_t d = q->out.n_columns;
    double highs[BMX_MAX_INTEGER_COLUMNS];
    for (size_t c = 0; c < d; c++) {
        q->offsets[c] = INFINITY;
        highs[c] = -INFINITY;
    }
    for (size_t s = 0; s < q->out.n_states; s++) {
        const bmx_model *model = q->models[s];
        const double total = bmx_weight_sum(model);
        for (size_t j = 0; j < model->k; j++) {
            const double reach = sqrt(2 * fmax(log(model->weights[j] / total / TAIL), 0.5));
            for (size_t c = 0; model->weights[j] > 0 && c < d; c++) {
                const double width = reach * sqrt(variance_of(model, j, c));
                q->offsets[c] = fmin(q->offsets[c], model->means[j * d + c] - width);
                highs[c] = fmax(highs[c], model->means[j * d + c] + width);
            }
        }
    }
    for (size_t c = 0; c < d; c++) {
        const double step = (highs[c] - q->offsets[c]) / 255;
        q->steps[c] = step > 0 ? step : 1; /* the variance is lost in the rounding of the mean */
    }
}

/* Nats for each squared step. A variance is no less than what rounding a value and a mean adds. */
static double sharpness(const quantizer *q, const bmx_model *model, size_t j, size_t c)
{
    return 0.5 / fmax(variance_of(model, j, c) / q->steps[c] / q->steps[c], 1.0 / 6);
}

static double whole_sharpness(const quantizer *q, double sharp, double scale)
{
    return fmin(fmax(round(sharp * scale), 1), q->greatest);
}

/* The mean divergence of the rounded components from the true ones, at so many units for a nat. */
static double rounding_loss(const quantizer *q, double scale)
{
    double loss = 0;
    for (size_t s = 0; s < q->out.n_states; s++) {
        const bmx_model *model = q->models[s];
        const double total = bmx_weight_sum(model);
        for (size_t j = 0; j < model->k; j++)
            for (size_t c = 0; c < model->d; c++) {
                const double sharp = sharpness(q, model, j, c);
                const double ratio = whole_sharpness(q, sharp, scale) / (sharp * scale);
                loss += model->weights[j] / total * (ratio - 1 - log(ratio));
            }
    }
    return loss;
}

/* A component's log joint density at its mean: exact, or once rounded at a scale other than 0.
 * Using the variances that it is scored with keeps its density normalised. */
static double peak_of(const quantizer *q, const bmx_model *model, size_t j, double scale)
{
    double peak = model->log_norms[j] + model->log_weights[j];
    for (size_t c = 0; c < model->d; c++) {
        const double sharp = sharpness(q, model, j, c);
        const double used = scale > 0 ? whole_sharpness(q, sharp, scale) / scale : sharp;
        peak += 0.5 * (log(2 * used) + log(variance_of(model, j, c))) - log(q->steps[c]);
    }
    return peak;
}

/* The units for a nat. They start where the sharpest value just fits its type, and grow while
 * clipping a few sharp values costs less than rounding the rest, and scores still fit. */
static double choose_scale(const quantizer *q)
{
    double sharpest = 0, highest = -INFINITY, lowest = INFINITY;
    for (size_t s = 0; s < q->out.n_states; s++) {
        const bmx_model *model = q->models[s];
        for (size_t j = 0; j < model->k; j++) {
            if (model->weights[j] == 0)
                continue;
            const double peak = peak_of(q, model, j, 0);
            highest = fmax(highest, peak);
            lowest = fmin(lowest, peak);
            for (size_t c = 0; c < model->d; c++)
                sharpest = fmax(sharpest, sharpness(q, model, j, c));
        }
    }
    const double most =
        UINT32_MAX / (highest - lowest + HEADROOM + HEADROOM_PER_COLUMN * (double)q->out.n_columns);
    double scale = fmin(q->greatest / sharpest, most), loss = rounding_loss(q, scale);
    while (scale * SCALE_RATIO <= most) {
        const double next_loss = rounding_loss(q, scale * SCALE_RATIO);
        if (!(next_loss < loss))
            break;
        scale *= SCALE_RATIO;
        loss = next_loss;
    }
    return scale;
}

static double highest_peak(const quantizer *q, double scale)
{
    double highest = -INFINITY;
    for (size_t s = 0; s < q->out.n_states; s++)
        for (size_t j = 0; j < q->models[s]->k; j++)
            highest = fmax(highest, peak_of(q, q->models[s], j, scale));
    return highest;
}

/* The arrays are zeroed. */
static void fill_arrays(const quantizer *q, double scale, uint8_t *means, void *inverse_variances,
                        uint32_t *constants)
{
    const size_t k = q->out.n_components, d = q->out.n_columns;
    for (size_t place = 0; place < q->out.n_states * k; place++) {
        const bmx_model *model = q->models[place / k];
        const size_t j = place % k;
        constants[place] = UINT32_MAX;
        if (j >= model->k || model->weights[j] == 0)
            continue;
        const double behind = q->out.score_offset - peak_of(q, model, j, scale);
        constants[place] = (uint32_t)fmin(round(behind * scale), UINT32_MAX);
        for (size_t c = 0; c < d; c++) {
            const double v = whole_sharpness(q, sharpness(q, model, j, c), scale);
            means[place * d + c] =
                bmx_feature((model->means[j * d + c] - q->offsets[c]) / q->steps[c]);
            if (q->out.variance_dtype == BMX_UINT16)
                ((uint16_t *)inverse_variances)[place * d + c] = (uint16_t)v;
            else
                ((uint8_t *)inverse_variances)[place * d + c] = (uint8_t)v;
        }
    }
}

bmx_status bmx_quantize(const bmx_model *const *models, size_t n_states, bmx_dtype variance_dtype,
                        bmx_integer_mixture **mixture)
{
    BMX_DEFAULT_MODES;
    if (!mixture || (n_states && !models))
        return bmx_fail(BMX_ERR_ARGUMENT, "models and mixture must not be null");
    quantizer q = {models,
                   {.size = sizeof q.out, .n_states = n_states, .variance_dtype = variance_dtype},
                   .greatest = variance_dtype == BMX_UINT16 ? UINT16_MAX : UINT8_MAX};
    BMX_TRY(check_models(models, &q.out));

    const size_t places = n_states * q.out.n_components, count = places * q.out.n_columns;
    BMX_OWNED uint8_t *means = bmx_alloc_zero(count, 1);
    BMX_OWNED void *inverse_variances = bmx_alloc_zero(count, bmx_dtype_size(variance_dtype));
    BMX_OWNED uint32_t *constants = bmx_alloc_zero(places, sizeof *constants);
    if (!means || !inverse_variances || !constants)
        return bmx_fail_memory("the quantised mixture");
    choose_features(&q);
    const double scale = choose_scale(&q);
    q.out.score_step = 1 / scale;
    q.out.score_offset = highest_peak(&q, scale);
    fill_arrays(&q, scale, means, inverse_variances, constants);
    q.out.means = means;
    q.out.inverse_variances = inverse_variances;
    q.out.constants = constants;
    q.out.offsets = q.offsets;
    q.out.steps = q.steps;
    return bmx_integer_mixture_create(&q.out, mixture);
}
