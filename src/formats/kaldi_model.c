/* Kaldi's DiagGMM and FullGMM, which hold precisions P, and P times the means. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/linalg.h"
#include "core/memory.h"
#include "formats/kaldi_array.h"
#include "formats/model_formats.h"

typedef struct {
    const char *opening, *old_opening, *products, *precisions, *closing, *old_closing;
} vocabulary;

static const vocabulary TOKENS[] = {
    [BMX_FULL] = {"<FullGMM>", "<FullGMMBegin>", "<MEANS_INVCOVARS>", "<INV_COVARS>", "</FullGMM>",
                  "<FullGMMEnd>"},
    [BMX_DIAG] = {"<DiagGMM>", "<DiagGMMBegin>", "<MEANS_INVVARS>", "<INV_VARS>", "</DiagGMM>",
                  "<DiagGMMEnd>"},
};

typedef struct {
    bmx_scanner *source;
    bool binary;
    bmx_kaldi_array array;                             /* the latest, with its shape */
    bmx_buffer weights, products, precisions, scratch; /* of doubles */
} reading;

static bool take_token(reading *r, const char *token)
{
    if (!r->binary)
        bmx_skip_space(r->source);
    const bool found = bmx_scan_match(r->source, token, strlen(token));
    if (found && r->binary)
        bmx_scan_match(r->source, " ", 1);
    return found;
}

/* Appends an array to `out`, after its token unless that is null. */
static bmx_status read_array(reading *r, const char *token, char kind, bmx_buffer *out)
{
    if (token && !take_token(r, token))
        return bmx_scan_expected(r->source, token);
    bmx_status status = bmx_kaldi_open(&r->array, r->source, r->binary, kind != 'M');
    if (status == BMX_OK && r->binary && r->array.kind != kind)
        return bmx_scan_fail(r->source, "expected an array of type F%c or D%c", kind, kind);
    while (status == BMX_OK && r->array.n_given < r->array.n_rows) {
        bmx_rows rows;
        status = bmx_kaldi_rows(&r->array, SIZE_MAX, &rows);
        const size_t count = status == BMX_OK ? rows.n_rows * rows.n_columns : 0;
        double *values = bmx_extend(out, count * sizeof *values);
        if (!values)
            return bmx_fail_memory("the model");
        for (size_t i = 0; i < count; i++)
            values[i] = bmx_element(rows.data, rows.dtype, i);
    }
    return status;
}

static bmx_status read_triangle(reading *r, const char *token, size_t j, size_t d)
{
    r->scratch.size = 0;
    const bmx_status status = read_array(r, token, 'P', &r->scratch);
    if (status != BMX_OK)
        return status;
    if (r->array.n_columns != d * (d + 1) / 2)
        return bmx_scan_fail(r->source,
                             "the inverse covariance of component %zu has %zu values, but %zu "
                             "columns need %zu",
                             j, r->array.n_columns, d, d * (d + 1) / 2);
    const double *packed = (const void *)r->scratch.bytes;
    double *matrix = bmx_extend(&r->precisions, d * d * sizeof *matrix);
    if (!matrix)
        return bmx_fail_memory("the model");
    for (size_t a = 0; a < d; a++)
        for (size_t b = 0; b <= a; b++)
            matrix[a * d + b] = matrix[b * d + a] = *packed++;
    return BMX_OK;
}

static bmx_status check_matrix(const reading *r, const char *token, const bmx_parameters *p)
{
    if (r->array.n_rows == p->n_components && r->array.n_columns == p->n_columns)
        return BMX_OK;
    return bmx_scan_fail(r->source, "%s is %zu x %zu, but the model is %zu x %zu", token,
                         r->array.n_rows, r->array.n_columns, p->n_components, p->n_columns);
}

/* Sets the shape in `p`, whose covariance is set. The constants are read only to get past them. */
static bmx_status read_arrays(reading *r, bmx_parameters *p)
{
    const vocabulary *tokens = &TOKENS[p->covariance];
    bmx_status status = take_token(r, "<GCONSTS>") ? read_array(r, NULL, 'V', &r->scratch) : BMX_OK;
    if (status == BMX_OK)
        status = read_array(r, "<WEIGHTS>", 'V', &r->weights);
    p->n_components = r->array.n_columns;
    if (status == BMX_OK)
        status = read_array(r, tokens->products, 'M', &r->products);
    p->n_columns = r->array.n_columns;
    if (status == BMX_OK)
        status = check_matrix(r, tokens->products, p);
    if (status == BMX_OK)
        status = bmx_check_shape(p->covariance, p->n_components, p->n_columns);
    if (status == BMX_OK && p->covariance == BMX_DIAG) {
        status = read_array(r, tokens->precisions, 'M', &r->precisions);
        return status == BMX_OK ? check_matrix(r, tokens->precisions, p) : status;
    }
    for (size_t j = 0; status == BMX_OK && j < p->n_components; j++)
        status = read_triangle(r, j == 0 ? tokens->precisions : NULL, j, p->n_columns);
    return status;
}

/* out = matrix * vector, for a matrix that may be given by its diagonal. */
static void multiply(const double *matrix, bool full, const double *vector, size_t d, double *out)
{
    for (size_t a = 0; a < d; a++) {
        out[a] = full ? 0 : matrix[a] * vector[a];
        for (size_t b = 0; full && b < d; b++)
            out[a] += matrix[a * d + b] * vector[b];
    }
}

static bmx_status make_model(const reading *r, bmx_parameters *p, bmx_model **model)
{
    p->weights = (const void *)r->weights.bytes;
    p->means = (const void *)r->products.bytes; /* until there are covariances to apply */
    p->spread = (const void *)r->precisions.bytes;
    const bmx_status status = bmx_model_create(p, model);
    if (status != BMX_OK)
        return status;
    bmx_model *m = *model;
    for (size_t j = 0; j < m->k; j++)
        multiply(m->covariances + bmx_covariance_offset(m->covariance, m->d, j),
                 m->covariance == BMX_FULL, p->means + j * m->d, m->d, m->means + j * m->d);
    return bmx_model_check(m, true);
}

bmx_status bmx_read_kaldi_model(bmx_scanner *s, bmx_model **model)
{
    reading r = {.source = s, .binary = bmx_kaldi_is_binary(s)};
    bmx_parameters p = {.size = sizeof p, .form = BMX_PRECISIONS, .unnormalized = true};
    if (take_token(&r, TOKENS[BMX_DIAG].opening) || take_token(&r, TOKENS[BMX_DIAG].old_opening))
        p.covariance = BMX_DIAG;
    else if (!take_token(&r, TOKENS[BMX_FULL].opening) &&
             !take_token(&r, TOKENS[BMX_FULL].old_opening))
        return bmx_scan_expected(s, "Kaldi's <DiagGMM> or <FullGMM>");

    const vocabulary *tokens = &TOKENS[p.covariance];
    bmx_status status = read_arrays(&r, &p);
    if (status == BMX_OK && !take_token(&r, tokens->closing) &&
        !take_token(&r, tokens->old_closing))
        status = bmx_scan_expected(s, tokens->closing);
    if (status == BMX_OK)
        status = bmx_scan_end(s);
    if (status == BMX_OK)
        status = make_model(&r, &p, model);
    bmx_kaldi_release(&r.array);
    free(r.weights.bytes);
    free(r.products.bytes);
    free(r.precisions.bytes);
    free(r.scratch.bytes);
    return status;
}

typedef struct {
    bmx_buffer *out;
    bool text, float64;
} writing;

static void put_token(const writing *w, const char *token)
{
    bmx_append_text(w->out, token);
    bmx_append_text(w->out, " ");
}

static void put_size(const writing *w, size_t size)
{
    bmx_append(w->out, "\4", 1);
    bmx_append(w->out, &(int32_t){(int32_t)size}, sizeof(int32_t));
}

static void put_value(const writing *w, double value)
{
    if (w->text) {
        bmx_append_decimal(w->out, w->float64 ? value : (float)value, w->float64 ? 17 : 9);
        bmx_append_text(w->out, " ");
    } else if (w->float64) {
        bmx_append(w->out, &value, sizeof value);
    } else {
        bmx_append(w->out, &(float){(float)value}, sizeof(float));
    }
}

/* A vector of n_columns, a matrix, or the lower triangle of a matrix. */
static void put_array(const writing *w, char kind, const double *values, size_t n_rows,
                      size_t n_columns)
{
    if (w->text) {
        bmx_append_text(w->out, kind == 'V' ? " [ " : kind == 'M' ? " [" : "[");
    } else {
        put_token(w, (char[]){w->float64 ? 'D' : 'F', kind, '\0'});
        if (kind == 'M')
            put_size(w, n_rows);
        put_size(w, n_columns);
    }
    for (size_t i = 0; i < n_rows; i++) {
        if (w->text && kind != 'V')
            bmx_append_text(w->out, kind == 'M' ? "\n  " : "\n");
        for (size_t a = 0; a < (kind == 'P' ? i + 1 : n_columns); a++)
            put_value(w, values[i * n_columns + a]);
    }
    if (w->text)
        bmx_append_text(w->out, "]\n");
}

/* Component j's precision: a matrix for full and tied covariance, or else a diagonal. */
static void find_precision(const bmx_model *m, size_t j, double *out)
{
    const double *factor = m->factors + bmx_covariance_offset(m->covariance, m->d, j);
    const size_t step = bmx_diagonal_step(m->covariance, m->d);
    if (bmx_is_matrix(m->covariance))
        bmx_gram(factor, m->d, out);
    else
        for (size_t a = 0; a < m->d; a++)
            out[a] = factor[a * step] * factor[a * step];
}

void bmx_write_kaldi_model(const bmx_model *model, bool text, bool float64, bmx_buffer *out)
{
    const bool full = bmx_is_matrix(model->covariance);
    const size_t k = model->k, d = model->d, span = full ? d * d : d;
    double *constants = bmx_alloc(k, (1 + d + span) * sizeof *constants);
    if (!constants) {
        out->failed = true;
        return;
    }
    double *products = constants + k, *precisions = products + k * d;
    bool finite = true;
    for (size_t j = 0; j < k; j++) {
        find_precision(model, j, precisions + j * span);
        multiply(precisions + j * span, full, model->means + j * d, d, products + j * d);
        constants[j] = model->log_weights[j] + model->log_norms[j];
        for (size_t i = j * d; i < (j + 1) * d; i++)
            constants[j] -= model->means[i] * products[i] / 2;
        finite &= isfinite((float)constants[j]) != 0;
    }

    const vocabulary *tokens = &TOKENS[full ? BMX_FULL : BMX_DIAG];
    const writing w = {out, text, float64};
    bmx_append(out, "\0B", text ? 0 : 2);
    put_token(&w, tokens->opening);
    bmx_append(out, "\n", text);
    if (finite || !text) { /* Kaldi cannot read "-inf", and can do without these */
        put_token(&w, "<GCONSTS>");
        put_array(&w, 'V', constants, 1, k);
    }
    put_token(&w, "<WEIGHTS>");
    put_array(&w, 'V', model->weights, 1, k);
    put_token(&w, tokens->products);
    put_array(&w, 'M', products, k, d);
    put_token(&w, tokens->precisions);
    for (size_t j = 0; j < (full ? k : 1); j++)
        put_array(&w, full ? 'P' : 'M', precisions + j * span, full ? d : k, d);
    put_token(&w, tokens->closing);
    bmx_append(out, "\n", text);
    free(constants);
}
