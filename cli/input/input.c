#include "input/input.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bellmix/nulls.h"
#include "input/columns.h"
#include "support/memory.h"
#include "support/message.h"
#include "support/progress.h"
#include "system/interrupt.h"

enum { BLOCK_VALUES = 1 << 20, BLOCK_ROWS = 1 << 16 };

/* A block is held in several forms on its way in, and should take a small part of --memory. */
enum { MEMORY_PER_VALUE = 512 };

static bool is_blank(const table *source)
{
    bool blank = source->n_previewed == 0;
    for (size_t c = 0; blank && c < source->n_columns; c++)
        blank = source->kinds[c] == COLUMN_EMPTY;
    return blank;
}

bool input_open(input *in, const char *path, const input_settings *settings,
                const bmx_parameters *model)
{
    table *source = in->table = table_open(path, settings);
    in->blank = source && settings->has_later_files && is_blank(source);
    if (in->blank)
        return true;
    if (!source || !choose_columns(source, settings, model))
        return false;
    if (!in->nulls && settings->per_row && settings->nulls != NULLS_KEEP)
        in->nulls = &in->own_nulls;
    in->per_row = settings->per_row;
    in->missing = settings->missing;
    in->memory = settings->memory ? settings->memory : SIZE_MAX;
    in->weighted = settings->weights != NULL;
    in->rows = (bmx_rows){.size = sizeof in->rows,
                          .dtype = source->dtype,
                          .n_columns = source->used.count - source->n_errors - in->weighted,
                          .stride = source->used.count,
                          .error_kind = settings->errors              ? BMX_STANDARD_ERRORS
                                        : settings->error_covariances ? BMX_ERROR_COVARIANCES
                                                                      : BMX_NO_ERRORS};
    return true;
}

void input_close(input *in)
{
    table_close(in->table);
    null_search_free(&in->own_nulls);
    free(in->complete);
    free(in->weights);
}

size_t input_block_rows(const input *in, size_t limit)
{
    const size_t affordable = in->memory / MEMORY_PER_VALUE;
    size_t rows =
        (affordable < BLOCK_VALUES ? affordable : BLOCK_VALUES) / in->table->used.count + 1;
    rows = rows < BLOCK_ROWS ? rows : BLOCK_ROWS;
    return rows < limit ? rows : limit;
}

/* Most blocks pass this vectorised test, and so need no check_row(). */
static bool are_finite(const table *source)
{
    const size_t count = source->n_rows * source->used.count;
    const float *floats = source->values;
    const double *doubles = source->values;
    int found = 0;
    for (size_t i = 0; source->dtype == BMX_FLOAT32 && i < count; i++)
        found |= !(fabsf(floats[i]) <= FLT_MAX);
    for (size_t i = 0; source->dtype == BMX_FLOAT64 && i < count; i++)
        found |= !(fabs(doubles[i]) <= DBL_MAX);
    return !found;
}

/* Sets the two columns that a row's error i is of, which are the same for a variance. */
static void locate_error(const bmx_rows *rows, size_t i, size_t *a, size_t *b)
{
    for (*a = 0, *b = i; rows->error_kind == BMX_ERROR_COVARIANCES && *b > *a;)
        *b -= ++*a;
    *a = rows->error_kind == BMX_ERROR_COVARIANCES ? *a : i;
}

/* The library would refuse the same values, but could not say where they are in the file. */
static bool check_row(input *in, size_t row)
{
    const table *source = in->table;
    const size_t width = source->used.count, missing_before = in->n_missing;
    for (size_t c = 0; c < width && source->dtype != BMX_UINT8; c++) {
        const double value = element_at(source->values, source->dtype, row * width + c);
        const size_t d = in->rows.n_columns;
        const bool is_error = c >= d && c < d + source->n_errors;
        size_t a = 0, b = 0;
        if (is_error)
            locate_error(&in->rows, c - d, &a, &b);
        if (is_error && (isnan(element_at(source->values, source->dtype, row * width + a)) ||
                         isnan(element_at(source->values, source->dtype, row * width + b))))
            continue;
        const char *fault = NULL;
        if (isinf(value))
            fault = "the value is infinite";
        else if (isnan(value) && in->missing == MISSING_DROP)
            in->complete[row] = false;
        else if (isnan(value) && is_error)
            fault = "the error is missing, but not its value; --missing drop passes over such rows";
        else if (is_error)
            fault = value < 0 && a == b ? "the error is negative" : NULL;
        else if (isnan(value) && c >= d)
            fault = "the weight is missing; --missing drop passes over such rows";
        else if (isnan(value) && in->missing == MISSING_ERROR)
            fault = "the value is missing; --missing drop passes over such rows";
        else if (isnan(value) && in->missing == MISSING_ALWAYS_ERROR)
            fault = "the value is missing";
        else if (isnan(value))
            in->n_missing++;
        else if (c >= d && value < 0)
            fault = "the weight is negative";
        if (fault)
            return report_cell(source, source->places[row], source->used.indices[c], "%s", fault);
    }
    in->n_rows_missing += in->n_missing > missing_before;
    return true;
}

/* Such as "data.csv, line 7, column 2 (b): -999", for the block's first such value in that column.
 */
static char *describe_null(const input *in, size_t c, double value)
{
    const table *source = in->table;
    const bool single = source->dtype == BMX_FLOAT32;
    size_t i = 0, place = 0;
    for (size_t kept = 0; i < source->n_rows && !place; kept += in->complete[i++])
        if (in->complete[i] &&
            element_at(in->rows.data, source->dtype, kept * in->rows.stride + c) == value)
            place = source->places[i];
    char text[32] = "0";
    for (int digits = 6;
         (single ? strtof(text, NULL) : strtod(text, NULL)) != value && digits <= 17; digits++)
        snprintf(text, sizeof text, "%.*g", digits, value);
    char *cell = describe_cell(source, place, source->used.indices[c]);
    char *message = format_text(
        "%s: %s is far from the rest of its column; if it means missing, give --na-values %s", cell,
        text, text);
    free(cell);
    return message;
}

static bool search_block(const input *in)
{
    null_search *nulls = in->nulls;
    const size_t d = in->rows.n_columns;
    if (!nulls->state)
        *nulls = (null_search){allocate(d, BMX_NULL_STATE * sizeof(double)),
                               allocate(2 * d, sizeof(double)), allocate(d, sizeof(char *)), d};
    double *before = memcpy(nulls->values + d, nulls->values, d * sizeof *before);
    if (!succeeded(bmx_find_nulls(&in->rows, nulls->state, nulls->values), NULL))
        return false;
    for (size_t c = 0; c < d; c++) {
        if (nulls->values[c] != before[c]) {
            free(nulls->messages[c]);
            nulls->messages[c] =
                nulls->values[c] == 0 ? NULL : describe_null(in, c, nulls->values[c]);
        }
    }
    return true;
}

bool report_nulls(const null_search *nulls, bool fitting)
{
    size_t c = 0;
    while (c < nulls->n_columns && !nulls->messages[c])
        c++;
    if (c < nulls->n_columns)
        print_message(fitting ? "error" : "note", "%s, and otherwise --nulls keep",
                      nulls->messages[c]);
    return c == nulls->n_columns;
}

void null_search_free(null_search *nulls)
{
    free_texts(nulls->messages, nulls->n_columns);
    free(nulls->state);
    free(nulls->values);
}

bool input_next(input *in, size_t max_rows)
{
    table *source = in->table;
    progress_show(stream_fraction(source->bytes), "read %zu rows", in->n_read);
    if (!table_next(source, max_rows) || interrupted())
        return false;
    in->complete = grow(in->complete, &in->complete_capacity, max_rows, sizeof *in->complete);
    if (in->weighted)
        in->weights = grow(in->weights, &in->weights_capacity, max_rows, sizeof *in->weights);

    const size_t row_size = source->used.count * dtype_size(source->dtype);
    char *values = source->values;
    const bool plain = !in->weighted && !source->n_errors && are_finite(source);
    const size_t missing_before = in->n_missing;
    size_t n = plain ? source->n_rows : 0;
    memset(in->complete, true, source->n_rows);
    for (size_t i = n; i < source->n_rows; i++) {
        if (!check_row(in, i))
            return false;
        if (!in->complete[i])
            continue;
        if (in->weighted)
            in->weights[n] =
                element_at(values + i * row_size, source->dtype, source->used.count - 1);
        if (n < i)
            memcpy(values + n * row_size, values + i * row_size, row_size);
        n++;
    }
    in->rows.data = values;
    point_at_errors(&in->rows);
    in->rows.weights = in->weights;
    in->rows.n_rows = n;
    in->rows.missing = in->n_missing > missing_before ? BMX_MISSING_MARGINALIZE : BMX_MISSING_ERROR;
    in->n_read += source->n_rows;
    in->n_incomplete += source->n_rows - n;
    return !in->nulls || search_block(in);
}

void note_missing(const input *in)
{
    const char *name = in->table->name;
    if (in->n_missing > 0)
        note("%s: %zu cell%s missing, in %zu of %zu rows, and marginalized; see --missing", name,
             in->n_missing, in->n_missing == 1 ? " is" : "s are", in->n_rows_missing, in->n_read);
    if (in->n_incomplete > 0 && in->per_row)
        note("%s: NaN stands for the result of %zu row%s with missing values", name,
             in->n_incomplete, plural(in->n_incomplete));
    else if (in->n_incomplete > 0)
        note("%s: dropped %zu of %zu rows for missing values", name, in->n_incomplete, in->n_read);
    report_nulls(&in->own_nulls, false);
}
