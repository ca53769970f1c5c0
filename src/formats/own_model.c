/* The .bmx file. */
#include <math.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "formats/envelope.h"
#include "formats/model_formats.h"
#include "mixture/model/covariance.h"
#include "mixture/model/family.h"
#include "mixture/model/loadings.h"

static const bmx_envelope KIND = {
    {'\x89', 'B', 'M', 'X', '\r', '\n', '\x1a', '\n'}, 3, "a bellmix model file", .forms_since = 2};

enum { HAS_REG = 1, HAS_NAMES = 2, HAS_NOISE = 4, HAS_DF = 8, FIXED_DF = 16, ALL_FLAGS = 31 };

enum { N_ARRAYS = 10, FAMILIES_SINCE = 3 };

typedef struct {
    double *values[N_ARRAYS];
    size_t sizes[N_ARRAYS];
    size_t total; /* bytes of the payload before the names */
} layout;

static layout layout_of(const bmx_model *m)
{
    const size_t covariances = bmx_covariance_count(m->covariance, m->k, m->d);
    const size_t noise = m->has_noise;
    layout arrays = {{m->weights, m->means, m->covariances, m->factors, m->log_dets, m->reg,
                      (double *)&m->noise_weight, m->box, m->df, m->loadings},
                     {m->k, m->k * m->d, covariances, covariances, m->k, m->d, noise,
                      noise * 2 * m->d, m->has_df ? m->k : 0, m->k * bmx_loading_count(m)},
                     sizeof(uint64_t)};
    for (size_t i = 0; i < N_ARRAYS; i++)
        arrays.total += arrays.sizes[i] *= sizeof(double);
    return arrays;
}

void bmx_write_own_model(const bmx_model *model, bmx_buffer *out)
{
    const layout arrays = layout_of(model);
    size_t size = bmx_envelope_size(arrays.total);
    for (size_t i = 0; model->names && i < model->d; i++)
        size += strlen(model->names[i]) + 1;
    char *bytes = bmx_extend(out, size);
    if (!bytes)
        return;

    const uint64_t flags = (model->has_reg ? HAS_REG : 0) | (model->names ? HAS_NAMES : 0) |
                           (model->has_noise ? HAS_NOISE : 0) | (model->has_df ? HAS_DF : 0) |
                           (model->fixed_df ? FIXED_DF : 0);
    char *cursor = bytes + sizeof(bmx_header);
    bmx_put(&cursor, &flags, sizeof flags);
    for (size_t i = 0; i < N_ARRAYS; i++)
        bmx_put(&cursor, arrays.values[i], arrays.sizes[i]);
    for (size_t i = 0; model->names && i < model->d; i++)
        bmx_put(&cursor, model->names[i], strlen(model->names[i]) + 1);
    bmx_envelope kind = KIND;
    /* The earliest that will do, which more programs can read. */
    kind.version = bmx_describe_family(model) ? FAMILIES_SINCE
                   : model->form->constrain   ? KIND.forms_since
                                              : 1;
    bmx_envelope_seal(&kind, bmx_form_number(model->form), model->k, model->d, bytes, size);
}

static bmx_status decode_names(bmx_model *model, const char *cursor, const char *end)
{
    BMX_OWNED const char **names = bmx_alloc(model->d, sizeof *names);
    if (!names)
        return bmx_fail_memory("the column names");
    size_t found = 0;
    for (const char *stop; found < model->d && (stop = memchr(cursor, 0, (size_t)(end - cursor)));
         cursor = stop + 1)
        names[found++] = cursor;
    if (found < model->d || cursor != end)
        return bmx_fail(BMX_ERR_FORMAT, "corrupt: there is not one name for each column");
    return bmx_model_set_names(model, names);
}

static bool has_sound_covariances(const bmx_model *model)
{
    const size_t d = model->d, count = bmx_covariance_count(model->covariance, model->k, d);
    const bool matrix = bmx_is_matrix(model->covariance);
    for (size_t i = 0; i < count; i++) {
        const size_t row = matrix ? i / d % d : 0, column = matrix ? i % d : 0;
        if (!isfinite(model->covariances[i]) || !isfinite(model->factors[i]) ||
            (column == row && !(model->covariances[i] > 0 && model->factors[i] > 0)) ||
            (column > row && model->factors[i] != 0))
            return false;
    }
    return true;
}

/* `payload` is known to be long enough for a plain model's arrays. */
static bmx_status decode(bmx_model *model, uint32_t version, const char *payload, size_t size)
{
    const char *cursor = payload;
    uint64_t flags;
    bmx_get(&cursor, &flags, sizeof flags);
    model->has_noise = flags & HAS_NOISE;
    model->has_df = flags & HAS_DF;
    model->fixed_df = model->has_df && flags & FIXED_DF;
    const layout arrays = layout_of(model);
    if (flags > (version < FAMILIES_SINCE ? HAS_REG | HAS_NAMES : ALL_FLAGS) ||
        (flags & HAS_NAMES ? size < arrays.total : size != arrays.total))
        return bmx_fail(BMX_ERR_FORMAT, "corrupt: its flags do not suit its size");
    model->has_reg = flags & HAS_REG;
    for (size_t i = 0; i < N_ARRAYS; i++)
        bmx_get(&cursor, arrays.values[i], arrays.sizes[i]);
    if (bmx_model_check(model, true) != BMX_OK)
        return bmx_fail(BMX_ERR_FORMAT, "corrupt: %s", bmx_last_error());
    bmx_model_derive(model);
    bool sound = has_sound_covariances(model);
    for (size_t j = 0; sound && j < bmx_n_covariances(model); j++)
        sound = bmx_covariance_set_condition(model, j) && isfinite(bmx_project_loadings(model, j));
    if (!sound)
        return bmx_fail(BMX_ERR_FORMAT, "corrupt: a covariance is not positive definite");
    return flags & HAS_NAMES ? decode_names(model, cursor, payload + size) : BMX_OK;
}

bmx_status bmx_decode_own_model(const char *bytes, size_t size, bmx_model **model)
{
    bmx_header header = {0};
    BMX_TRY(bmx_envelope_header(&KIND, bytes, size, &header));
    BMX_TRY(bmx_envelope_verify(&header, bytes, size));
    const bmx_form_entry *form = bmx_find_form(header.covariance);
    const bmx_model shape = {
        .covariance = form->layout, .k = header.k, .d = header.d, .n_factors = bmx_n_factors(form)};
    if (header.covariance >= BMX_FACTOR && (!shape.n_factors || header.version < FAMILIES_SINCE))
        return bmx_fail(BMX_ERR_FORMAT, "corrupt header: %d is not a covariance type",
                        (int)header.covariance);
    if (header.payload_size < layout_of(&shape).total)
        return bmx_fail(BMX_ERR_FORMAT, "corrupt: it is too small for its shape");
    BMX_TRY(bmx_model_alloc(header.covariance, shape.k, shape.d, model));
    return decode(*model, header.version, bytes + sizeof header, header.payload_size);
}

/* Reads up to one byte past what the header claims. */
bmx_status bmx_read_own_model(bmx_scanner *s, bmx_model **model)
{
    bmx_header header;
    BMX_OWNED bmx_buffer file = {0};
    const size_t held = bmx_scan_ahead(s, sizeof header);
    BMX_TRY(bmx_envelope_header(&KIND, s->window + s->at, held, &header));
    BMX_TRY(bmx_scan_some(s, bmx_add(bmx_envelope_size(header.payload_size), 1), &file));
    return bmx_decode_own_model(file.bytes, file.size, model);
}
