#include <stdio.h>

#include "bellmix/inference.h"
#include "commands/commands.h"
#include "input/input.h"
#include "output/csv.h"
#include "output/model.h"
#include "support/memory.h"
#include "support/message.h"

typedef struct {
    input_settings input;
    bmx_compute compute;
    bool variances;
} impute_settings;

typedef struct {
    input in;
    size_t *filled_at, *kept_at; /* [columns of the file] places from 1, or 0 */
    void *filled, *variances;    /* the second may be null */
} imputer;

/* Without --keep, every column that the model does not use is copied. */
static void place_columns(imputer *m, bool keep_all)
{
    table *source = m->in.table;
    column_set *kept = &source->kept;
    m->filled_at = allocate(source->n_columns, sizeof *m->filled_at);
    m->kept_at = allocate(source->n_columns, sizeof *m->kept_at);
    for (size_t c = 0; c < source->used.count; c++)
        m->filled_at[source->used.indices[c]] = c + 1;
    kept->indices = grow(kept->indices, &kept->capacity, source->n_columns, sizeof *kept->indices);
    for (size_t column = 0; keep_all && column < source->n_columns; column++)
        if (!m->filled_at[column])
            kept->indices[kept->count++] = column;
    for (size_t c = 0; c < kept->count; c++)
        m->kept_at[kept->indices[c]] = c + 1;
}

static void print_header(const imputer *m)
{
    const table *source = m->in.table;
    for (size_t column = 0; column < source->n_columns; column++)
        if (m->filled_at[column] || m->kept_at[column])
            put_text(source->names[column]);
    for (size_t c = 0; m->variances && c < source->used.count; c++)
        put_formatted("variance_%s", source->names[source->used.indices[c]]);
    end_row();
}

/* An observed 39.1 stays 39.1, where put_double() would print 39.100000000000001. */
static void put_briefly(const void *values, bmx_dtype dtype, size_t index)
{
    const bool is_float64 = dtype == BMX_FLOAT64;
    const double value = element_at(values, is_float64 ? BMX_FLOAT64 : BMX_FLOAT32, index);
    char text[32];
    snprintf(text, sizeof text, "%.*g", is_float64 ? 15 : 7, value);
    if ((is_float64 ? strtod(text, NULL) : strtof(text, NULL)) == value)
        put_text(text);
    else
        put_result(values, dtype, index);
}

static void print_block(const imputer *m)
{
    const table *source = m->in.table;
    const size_t d = source->used.count;
    for (size_t i = 0; i < source->n_rows; i++) {
        for (size_t column = 0; column < source->n_columns; column++) {
            if (m->filled_at[column]) {
                put_briefly(m->filled, source->dtype, i * d + m->filled_at[column] - 1);
            } else if (m->kept_at[column]) {
                const text_span cell = table_kept_cell(source, i, m->kept_at[column] - 1);
                put_bytes(cell.text, cell.size);
            }
        }
        for (size_t c = 0; m->variances && c < d; c++)
            put_result(m->variances, source->dtype, i * d + c);
        end_row();
    }
}

static bool print_blocks(imputer *m, const bmx_model *model, const impute_settings *settings)
{
    input *in = &m->in;
    const size_t max_rows = input_block_rows(in, SIZE_MAX), count = max_rows * in->rows.n_columns;
    place_columns(m, !settings->input.keep);
    m->filled = allocate(count, sizeof(double));
    m->variances = settings->variances ? allocate(count, sizeof(double)) : NULL;
    for (bool first = true; first || in->table->n_rows > 0; first = false) {
        if (!input_next(in, max_rows) ||
            !succeeded(bmx_impute(model, &in->rows, &settings->compute, m->filled, m->variances),
                       NULL))
            return false;
        if (first)
            print_header(m);
        print_block(m);
        if (!flush_output())
            return false;
    }
    note("%s: filled %zu missing cell%s in %zu of %zu rows", in->table->name, in->n_missing,
         plural(in->n_missing), in->n_rows_missing, in->n_read);
    return true;
}

static bool run(const command *self, int argc, char **argv)
{
    static const option_spec options[] = {
        {"variance", NULL, 0, OPTION_FLAG, offsetof(impute_settings, variances),
         "add each value's variance, which is 0 if it was observed"},
        {"keep", "COLUMNS", 0, OPTION_LIST, offsetof(impute_settings, input.keep),
         "copy only these of the other columns (default: all)"},
        {"missing", .kind = OPTION_REFUSED, .help = "it fills every missing value"},
        {0},
    };
    impute_settings settings = {.input.per_row = true};
    const option_group own = {"Output", options, &settings};
    char **paths = parse_with_data(self, own, &settings.input, &settings.compute, argc, argv);

    const bmx_model *model = load_model(paths[0]);
    if (!model)
        return false;
    const bmx_parameters parameters = parameters_of(model);
    imputer m = {0};
    const bool ok = input_open(&m.in, paths[1], &settings.input, &parameters) &&
                    print_blocks(&m, model, &settings);
    input_close(&m.in);
    free(m.filled_at);
    free(m.kept_at);
    free(m.filled);
    free(m.variances);
    return ok;
}

const command impute_command = {
    .name = "impute",
    .summary = "fill a table's missing values",
    .operands = "MODEL DATA",
    .n_operands = 2,
    .description =
        "Prints DATA as CSV, with each missing value in the model's columns replaced by its mean\n"
        "given the rest of its row. Other columns are copied. DATA may be - for standard input.\n",
    .examples = "  bellmix impute penguins.bmx penguins.csv > filled.csv\n"
                "  bellmix impute penguins.bmx penguins.csv --keep species --variance\n",
    .run = run,
};
