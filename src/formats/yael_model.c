/* Yael's models: int32 d and k, then float32 weights, means and variances. */
#include <math.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "formats/model_formats.h"

typedef struct {
    int32_t d, k;
} header;

/* Yael normalises the weights in float32. Their sum is the nearest thing to a signature. */
static const double WEIGHT_SUM_SLACK = 1e-3;

bool bmx_suits_yael(const unsigned char *head)
{
    header h;
    memcpy(&h, head, sizeof h);
    return h.d > 0 && h.d <= BMX_MAX_COLUMNS && h.k > 0 && h.k <= BMX_MAX_COMPONENTS;
}

static bmx_status make_model(const float *stored, size_t k, size_t d, bmx_model **model)
{
    const size_t count = k * (1 + 2 * d);
    BMX_OWNED double *values = bmx_alloc(count, sizeof *values);
    double sum = 0;
    if (!values)
        return bmx_fail_memory("the model");
    for (size_t i = 0; i < count; i++)
        values[i] = stored[i];
    for (size_t j = 0; j < k; j++)
        sum += stored[j];
    const bmx_parameters parameters = {.size = sizeof parameters,
                                       .covariance = BMX_DIAG,
                                       .n_components = k,
                                       .n_columns = d,
                                       .weights = values,
                                       .means = values + k,
                                       .spread = values + k + k * d,
                                       .unnormalized = fabs(sum - 1) <= WEIGHT_SUM_SLACK};
    return bmx_model_create(&parameters, model);
}

bmx_status bmx_read_yael_model(bmx_scanner *s, bmx_model **model)
{
    header h;
    memcpy(&h, s->window + s->at, sizeof h);
    s->at += sizeof h;
    s->line = 0;
    const size_t k = (size_t)h.k, d = (size_t)h.d, size = k * (1 + 2 * d) * sizeof(float);
    BMX_OWNED bmx_buffer stored = {0};
    bmx_status status = bmx_scan_bytes(s, size, &stored, "its parameters");
    if (status == BMX_OK && bmx_peek(s) != EOF)
        status = bmx_scan_fail(s, "it goes on past its parameters");
    if (status == BMX_OK)
        status = make_model((const void *)stored.bytes, k, d, model);
    if (status != BMX_OK && status != BMX_ERR_MEMORY)
        bmx_set_error("taken as a Yael model with d = %zu and k = %zu (%zu bytes), %s", d, k,
                      sizeof h + size, bmx_last_error());
    return status;
}

void bmx_write_yael_model(const bmx_model *model, bmx_buffer *out)
{
    const size_t k = model->k, d = model->d;
    const bmx_mixture mixture = bmx_model_view(model);
    bmx_append(out, &(header){(int32_t)d, (int32_t)k}, sizeof(header));
    float *weights = bmx_extend(out, k * (1 + 2 * d) * sizeof *weights);
    if (!weights)
        return;
    float *means = weights + k, *variances = means + k * d;
    for (size_t j = 0; j < k; j++) {
        weights[j] = (float)model->weights[j];
        for (size_t a = 0; a < d; a++) {
            means[j * d + a] = (float)model->means[j * d + a];
            variances[j * d + a] = (float)bmx_variance(&mixture, j, a);
        }
    }
}
