#include "formats/kaldi_array.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bellmix/model.h"
#include "core/error.h"
#include "core/memory.h"

enum { BLOCK_VALUES = 1 << 20, QUARTILES = 4, QUARTILE_BYTES = QUARTILES * sizeof(uint16_t) };

/* The codes of a larger CM matrix are left in its file, if that can seek. */
enum { MAX_HELD_CODES = 1 << 24 };

static const size_t VALUE_SIZES[] = {
    [BMX_KALDI_TEXT] = 8, [BMX_KALDI_FLOAT] = 4, [BMX_KALDI_DOUBLE] = 8,
    [BMX_KALDI_CM] = 1,   [BMX_KALDI_CM2] = 2,   [BMX_KALDI_CM3] = 1};

bool bmx_kaldi_is_binary(bmx_scanner *s)
{
    const bool binary = bmx_scan_match(s, "\0B", 2);
    if (binary)
        s->line = 0;
    return binary;
}

/* Appends the next row that has values, if there is one, and notes the closing bracket. */
static bmx_status read_text_row(bmx_kaldi_array *array, bool one_row, size_t row)
{
    bmx_scanner *s = array->source;
    size_t count = 0;
    for (int c; (c = bmx_peek(s)) != ']';) {
        if (!one_row && count > 0 && (c == '\n' || c == '\r' || c == ';'))
            break;
        if (c == EOF)
            return bmx_scan_expected(s, "the closing ]");
        if (bmx_is_space(c) || c == ';') {
            bmx_next_byte(s);
            continue;
        }
        const bmx_status status = bmx_scan_number(s, "];", &array->values);
        if (status != BMX_OK)
            return status;
        if (++count > BMX_MAX_COLUMNS && !one_row)
            return bmx_scan_fail(s, "a row has more than %d values", BMX_MAX_COLUMNS);
    }
    if (row == 0)
        array->n_columns = count;
    if (count > 0 && count != array->n_columns)
        return bmx_scan_fail(s, "row %zu has %zu values, but the first has %zu", row + 1, count,
                             array->n_columns);
    if (bmx_scan_match(s, "]", 1))
        array->n_rows = row + (count > 0);
    return BMX_OK;
}

static bmx_status read_field(bmx_scanner *s, void *field)
{
    if (bmx_scan_ahead(s, 4) < 4)
        return bmx_scan_bytes(s, 4, NULL, "a header");
    memcpy(field, s->window + s->at, 4);
    s->at += 4;
    return BMX_OK;
}

/* Outside compressed headers, an integer follows a byte that gives its width. */
static bmx_status read_size(bmx_scanner *s, bool tagged, size_t *size)
{
    if (tagged && !bmx_scan_match(s, "\4", 1))
        return bmx_scan_expected(s, "a 4-byte size");
    int32_t value = 0;
    const bmx_status status = read_field(s, &value);
    if (value < 0)
        return bmx_scan_fail(s, "the header gives a size of %d", (int)value);
    *size = (size_t)value;
    return status;
}

static bmx_status read_sizes(bmx_kaldi_array *array)
{
    bmx_scanner *s = array->source;
    const bool compressed = array->coding >= BMX_KALDI_CM;
    bmx_status status = compressed ? read_field(s, &array->least) : BMX_OK;
    if (status == BMX_OK && compressed)
        status = read_field(s, &array->range);
    array->n_rows = 1;
    if (status == BMX_OK && array->kind == 'M')
        status = read_size(s, !compressed, &array->n_rows);
    if (status == BMX_OK)
        status = read_size(s, !compressed, &array->n_columns);
    if (array->kind == 'P')
        array->n_columns = array->n_columns * (array->n_columns + 1) / 2;
    return status;
}

static bmx_status read_header(bmx_kaldi_array *array)
{
    static const struct {
        const char *token;
        bmx_kaldi_coding coding;
        char kind;
    } types[] = {
        {"FM ", BMX_KALDI_FLOAT, 'M'}, {"DM ", BMX_KALDI_DOUBLE, 'M'},
        {"FV ", BMX_KALDI_FLOAT, 'V'}, {"DV ", BMX_KALDI_DOUBLE, 'V'},
        {"FP ", BMX_KALDI_FLOAT, 'P'}, {"DP ", BMX_KALDI_DOUBLE, 'P'},
        {"CM ", BMX_KALDI_CM, 'M'},    {"CM2 ", BMX_KALDI_CM2, 'M'},
        {"CM3 ", BMX_KALDI_CM3, 'M'},
    };
    bmx_scanner *s = array->source;
    for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
        if (bmx_scan_match(s, types[t].token, strlen(types[t].token))) {
            array->coding = types[t].coding;
            array->kind = types[t].kind;
            array->is_vector = array->kind == 'V';
            return read_sizes(array);
        }
    }
    return bmx_scan_expected(s, "a matrix or vector of floats");
}

/* A CM matrix is stored column by column, so no row is whole until its end. */
static bmx_status open_columns(bmx_kaldi_array *array)
{
    static const char what[] = "a compressed matrix";
    bmx_scanner *s = array->source;
    const size_t d = array->n_columns, count = d * array->n_rows;
    const bmx_status status = bmx_scan_bytes(s, d * QUARTILE_BYTES, &array->stored, what);
    if (status != BMX_OK)
        return status;
    array->codes_at = s->seeks && count > MAX_HELD_CODES ? s->start + s->at : 0;
    return bmx_scan_bytes(s, count, array->codes_at ? NULL : &array->stored, what);
}

static bmx_status open_binary(bmx_kaldi_array *array)
{
    bmx_scanner *s = array->source;
    const bmx_status status = read_header(array);
    if (status != BMX_OK)
        return status;
    const bool compressed = array->coding >= BMX_KALDI_CM;
    if (array->n_columns > BMX_MAX_COLUMNS && array->kind != 'P')
        return bmx_scan_fail(s, "the header claims %zu values a row; the limit is %d",
                             array->n_columns, BMX_MAX_COLUMNS);
    if (array->n_columns == 0 && array->n_rows > 0 && array->kind == 'M')
        return bmx_scan_fail(s, "the header claims %zu rows of no values", array->n_rows);
    if (array->n_columns == 0 && compressed)
        bmx_scan_match(s, "\0\0\0\0", 4); /* Kaldi writes an empty matrix's header too long */
    if (array->n_columns == 0 || array->n_rows == 0) {
        array->n_columns = array->n_rows = 0;
        return BMX_OK;
    }
    if (compressed && !(isfinite(array->least) && isfinite(array->range) && array->range >= 0))
        return bmx_scan_fail(s, "the header gives a range of %g from %g", array->range,
                             array->least);
    return array->coding == BMX_KALDI_CM ? open_columns(array) : BMX_OK;
}

bmx_status bmx_kaldi_open(bmx_kaldi_array *array, bmx_scanner *s, bool binary, bool one_row)
{
    array->stored.size = array->values.size = 0;
    *array = (bmx_kaldi_array){
        .source = s, .n_rows = SIZE_MAX, .stored = array->stored, .values = array->values};
    if (binary)
        return open_binary(array);
    if (bmx_skip_space(s) != '[')
        return bmx_scan_expected(s, "the [ that opens a matrix or vector");
    bmx_next_byte(s);
    while (bmx_peek(s) == ' ' || bmx_peek(s) == '\t')
        bmx_next_byte(s);
    const bool same_line = !bmx_is_space(bmx_peek(s));
    const bmx_status status = read_text_row(array, one_row, 0);
    array->is_vector = same_line && array->n_rows == 1;
    return status;
}

/* Every rounding here and in decode_evenly() is Kaldi's, so that the bits are too. */
static void decode_by_quartiles(const bmx_kaldi_array *array, size_t n, float *out)
{
    static const int starts[] = {0, 64, 192};
    static const double steps[] = {1 / 64.0, 1 / 128.0, 1 / 63.0};
    const size_t d = array->n_columns;
    const uint16_t *codes = (const uint16_t *)(const void *)array->stored.bytes;
    const uint8_t *bytes =
        (const uint8_t *)(codes + QUARTILES * d) + (array->codes_at ? 0 : array->n_given);
    const float step = array->range * (float)(1 / 65535.0);
    for (size_t a = 0; a < d; a++, bytes += array->codes_at ? n : array->n_rows) {
        float quartiles[QUARTILES];
        for (size_t q = 0; q < QUARTILES; q++)
            quartiles[q] = array->least + step * (float)codes[QUARTILES * a + q];
        for (size_t i = 0; i < n; i++) {
            const size_t q = (size_t)(bytes[i] > 64) + (bytes[i] > 192);
            const float scaled = (quartiles[q + 1] - quartiles[q]) * (float)(bytes[i] - starts[q]);
            out[i * d + a] = (float)(quartiles[q] + scaled * steps[q]);
        }
    }
}

static void decode_evenly(const bmx_kaldi_array *array, size_t count, float *out)
{
    const bool two_bytes = array->coding == BMX_KALDI_CM2;
    const float least = array->least,
                step = (float)(array->range * (1 / (two_bytes ? 65535.0 : 255.0)));
    const void *codes = array->stored.bytes;
    for (size_t i = 0; i < count; i++)
        out[i] =
            least +
            (float)(two_bytes ? ((const uint16_t *)codes)[i] : ((const uint8_t *)codes)[i]) * step;
}

/* Holds, after the quartiles, each column's codes for the next n rows. */
static bmx_status fetch_columns(bmx_kaldi_array *array, size_t n)
{
    array->stored.size = array->n_columns * QUARTILE_BYTES;
    char *codes = bmx_extend(&array->stored, n * array->n_columns);
    bmx_status status = codes ? BMX_OK : bmx_fail_memory("a block of rows");
    for (size_t a = 0; status == BMX_OK && a < array->n_columns; a++)
        status = bmx_scan_at(array->source, array->codes_at + a * array->n_rows + array->n_given,
                             codes + a * n, n);
    return status;
}

static bmx_status read_binary_rows(bmx_kaldi_array *array, size_t n)
{
    const size_t count = n * array->n_columns, size = bmx_mul(count, VALUE_SIZES[array->coding]);
    if (array->coding < BMX_KALDI_CM)
        return bmx_scan_bytes(array->source, size, &array->values, "the values");
    bmx_status status = array->codes_at ? fetch_columns(array, n) : BMX_OK;
    if (array->coding != BMX_KALDI_CM) {
        array->stored.size = 0;
        status = bmx_scan_bytes(array->source, size, &array->stored, "the values");
    }
    if (status != BMX_OK)
        return status;
    float *out = bmx_extend(&array->values, count * sizeof *out);
    if (!out)
        return bmx_fail_memory("a block of rows");
    if (array->coding == BMX_KALDI_CM)
        decode_by_quartiles(array, n, out);
    else
        decode_evenly(array, count, out);
    return BMX_OK;
}

bmx_status bmx_kaldi_rows(bmx_kaldi_array *array, size_t max_rows, bmx_rows *rows)
{
    const bool text = array->coding == BMX_KALDI_TEXT;
    const size_t d = array->n_columns, given = array->n_given;
    size_t n = bmx_min(max_rows, array->n_rows - given);
    bmx_status status = BMX_OK;
    if (n > 0) {
        n = bmx_min(n, bmx_ceil_div(BLOCK_VALUES, d));
        if (given > 0 || !text) /* the first row of text is held already */
            array->values.size = 0;
        if (!text)
            status = read_binary_rows(array, n);
        for (size_t i = given == 0; text && status == BMX_OK && i < n; i++)
            if (given + i < array->n_rows)
                status = read_text_row(array, false, given + i);
        n = bmx_min(n, array->n_rows - given);
    }
    array->n_given += n;
    *rows = (bmx_rows){.size = sizeof *rows,
                       .data = array->values.bytes,
                       .dtype = VALUE_SIZES[array->coding] == 8 ? BMX_FLOAT64 : BMX_FLOAT32,
                       .n_rows = n,
                       .n_columns = d,
                       .stride = d};
    return status;
}

bmx_status bmx_kaldi_skip(bmx_kaldi_array *array, size_t count)
{
    if (array->coding == BMX_KALDI_TEXT) {
        bmx_status status = BMX_OK;
        for (bmx_rows rows; status == BMX_OK && count > 0 && array->n_given < array->n_rows;
             count -= rows.n_rows)
            status = bmx_kaldi_rows(array, count, &rows);
        return status;
    }
    const size_t n = bmx_min(count, array->n_rows - array->n_given);
    array->n_given += n;
    if (array->coding == BMX_KALDI_CM)
        return BMX_OK;
    return bmx_scan_bytes(array->source, bmx_mul(n * array->n_columns, VALUE_SIZES[array->coding]),
                          NULL, "the values");
}

void bmx_kaldi_release(bmx_kaldi_array *array)
{
    free(array->stored.bytes);
    free(array->values.bytes);
}
