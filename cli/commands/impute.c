#include <errno.h>
#include <iconv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bellmix/inference.h"
#include "commands/commands.h"
#include "input/input.h"
#include "input/text/dialect.h"
#include "output/csv.h"
#include "output/model.h"
#include "support/memory.h"
#include "support/message.h"
#include "support/progress.h"
#include "system/terminal.h"

typedef struct {
    input_settings input;
    bmx_compute compute;
    bool variances;
} impute_settings;

typedef struct {
    input in;
    size_t *filled_at, *kept_at; /* [columns of the file] places from 1, or 0 */
    void *filled, *variances;    /* the second may be null */
    bool whole;                  /* all of the text is copied, not only its cells */
    bool row_begun, recodes;
    iconv_t encoder; /* back to --encoding */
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

/* Null text flushes the encoder. */
static void put_span(const imputer *m, text_span span)
{
    if (!m->recodes)
        put_raw(span.text, span.size);
    for (bool more = m->recodes; more;) {
        char bytes[4096], *out = bytes;
        size_t room = sizeof bytes;
        more = iconv(m->encoder, (char **)&span.text, &span.size, &out, &room) == (size_t)-1 &&
               errno == E2BIG;
        fwrite(bytes, 1, (size_t)(out - bytes), stdout);
    }
}

/* A single column that gains others needs one. */
static char separator_of(const imputer *m)
{
    const table *source = m->in.table;
    if (m->whole || (source->separator && source->separator != NO_SEPARATOR))
        return source->separator;
    return source->decimal == ',' ? ';' : ',';
}

static void begin_cell(imputer *m)
{
    if (m->row_begun && !m->whole)
        put_span(m, (text_span){&(char){separator_of(m)}, 1});
    m->row_begun = true;
}

static void end_line(imputer *m)
{
    if (!m->whole)
        put_span(m, span_of("\n"));
    m->row_begun = false;
}

/* For a cell that is not in the file as it is to be written. */
static void put_new_cell(imputer *m, text_span cell)
{
    const char separator = separator_of(m);
    bool quoted = false;
    for (size_t i = 0; i < cell.size; i++)
        quoted |= cell.text[i] == separator || strchr("\"\r\n", cell.text[i]);
    begin_cell(m);
    put_span(m, (text_span){"\"", quoted});
    for (size_t i = 0; quoted && i < cell.size; i++)
        put_span(m, cell.text[i] == '"' ? span_of("\"\"") : (text_span){cell.text + i, 1});
    put_span(m, quoted ? span_of("\"") : cell);
}

/* With the file's decimal mark. 39.1 stays 39.1, where 17 digits give 39.100000000000001. */
static void put_number(imputer *m, const void *values, size_t index)
{
    const bool is_float64 = m->in.table->dtype == BMX_FLOAT64;
    const double value = element_at(values, is_float64 ? BMX_FLOAT64 : BMX_FLOAT32, index);
    char text[32];
    snprintf(text, sizeof text, "%.*g", is_float64 ? 15 : 7, value);
    if ((is_float64 ? strtod(text, NULL) : strtof(text, NULL)) != value)
        snprintf(text, sizeof text, "%.*g", is_float64 ? 17 : 9, value);
    char *point = strchr(text, '.');
    if (point && m->in.table->decimal == ',')
        *point = ',';
    put_new_cell(m, span_of(text));
}

static void print_header(imputer *m)
{
    const table *source = m->in.table;
    for (size_t column = 0; column < source->n_columns; column++)
        if (m->filled_at[column] || m->kept_at[column])
            put_new_cell(m, span_of(source->names[column]));
    for (size_t c = 0; m->variances && c < source->used.count; c++) {
        char *name = format_text("variance_%s", source->names[source->used.indices[c]]);
        put_new_cell(m, span_of(name));
        free(name);
    }
    end_line(m);
}

static void print_cell(imputer *m, size_t row, size_t column)
{
    const table *source = m->in.table;
    const size_t piece = 2 * (row * source->n_columns + column);
    const size_t at = row * source->used.count + m->filled_at[column] - 1;
    if (m->whole)
        put_span(m, table_kept_cell(source, piece));
    if (m->filled_at[column] &&
        (!source->verbatim || isnan(element_at(source->values, source->dtype, at)))) {
        put_number(m, m->filled, at);
    } else if (source->verbatim) {
        begin_cell(m);
        put_span(m, table_kept_cell(source, piece + 1));
    } else {
        put_new_cell(m, table_kept_cell(source, row * source->kept.count + m->kept_at[column] - 1));
    }
}

static void print_block(imputer *m)
{
    const table *source = m->in.table;
    const size_t d = source->used.count;
    progress_clear();
    for (size_t i = 0; i < source->n_rows; i++) {
        for (size_t column = 0; column < source->n_columns; column++)
            if (m->filled_at[column] || m->kept_at[column])
                print_cell(m, i, column);
        for (size_t c = 0; m->variances && c < d; c++)
            put_number(m, m->variances, i * d + c);
        end_line(m);
    }
    if (source->n_rows == 0 && m->whole)
        put_span(m, table_kept_cell(source, 0));
    if (source->n_rows == 0)
        put_span(m, (text_span){0});
}

static bool print_blocks(imputer *m, const bmx_model *model, const impute_settings *settings)
{
    input *in = &m->in;
    const size_t max_rows = input_block_rows(in, SIZE_MAX), count = max_rows * in->rows.n_columns;
    place_columns(m, !settings->input.keep);
    m->whole = in->table->verbatim && !settings->input.keep && !settings->variances;
    m->recodes = in->table->verbatim && settings->input.encoding && !output_is_terminal();
    if (m->recodes && (intptr_t)(m->encoder = iconv_open(settings->input.encoding, "UTF-8")) == -1)
        m->recodes = false; /* some encodings can only be read */
    m->filled = allocate(count, sizeof(double));
    m->variances = settings->variances ? allocate(count, sizeof(double)) : NULL;
    for (bool first = true; first || in->table->n_rows > 0; first = false) {
        if (!input_next(in, max_rows) ||
            !succeeded(bmx_impute(model, &in->rows, &settings->compute, m->filled, m->variances),
                       NULL))
            return false;
        if (first && !m->whole)
            print_header(m);
        print_block(m);
        if (!flush_output())
            return false;
    }
    note("%s: filled %zu missing cell%s in %zu of %zu rows", in->table->name, in->n_missing,
         plural(in->n_missing), in->n_rows_missing, in->n_read);
    report_nulls(&in->own_nulls, false);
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
    impute_settings settings = {.input.per_row = true, .input.verbatim = true};
    const option_group own = {"Output", options, &settings};
    char **paths = parse_with_data(self, own, &settings.input, &settings.compute, argc, argv);

    const bmx_model *model = load_checked(paths[0], paths + 1, &settings.input);
    if (!model)
        return false;
    const bmx_parameters parameters = parameters_of(model);
    imputer m = {0};
    const bool ok = input_open(&m.in, paths[1], &settings.input, &parameters) &&
                    print_blocks(&m, model, &settings);
    if (m.recodes)
        iconv_close(m.encoder);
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
        "Prints DATA with each missing value in the model's columns replaced by its mean given\n"
        "the rest of its row. Nothing else of a text table changes; an array is printed as CSV.\n"
        "DATA may be - for standard input.\n",
    .examples = "  bellmix impute penguins.bmx penguins.csv > filled.csv\n"
                "  bellmix impute penguins.bmx penguins.csv --keep species --variance\n",
    .run = run,
};
