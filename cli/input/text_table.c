/* The rows of a text table, once its layout is known. */
#include <math.h>

#include "input/layout.h"
#include "input/number.h"
#include "input/records.h"
#include "support/memory.h"
#include "support/message.h"

/* A block ends early when this much text is kept. */
enum { MAX_KEPT_BYTES = 1 << 24 };

typedef struct {
    lines text;
    records cells;
    layout layout;
    size_t n_read;
    double *sums;        /* [used.count] of the rows so far, to know a totals row by */
    size_t n_empty_rows; /* above the latest row */
    bool noted_grouping;
} text_reader;

static bool fits(const table *source, const text_reader *reader, const record *row)
{
    return row->filled <= source->n_columns && row->width >= source->n_columns &&
           row->width <= reader->layout.max_width;
}

/* Whether a cell after the first holds a number. */
static bool has_later_number(const record *row)
{
    for (size_t c = 1; c < row->filled; c++)
        if (is_number(row->cells[c].text, row->cells[c].size))
            return true;
    return false;
}

/* A row that fits is data if it starts like "#5" or, in a column of text, like "# 5". One that does
 * not is a broken row, and no comment, if it starts like "#5" in a column of text and has numbers.
 */
static bool is_comment(const table *source, const text_reader *reader, const record *row)
{
    const bool labelled = source->kinds[0] == COLUMN_TEXT && reader->layout.separator != ' ';
    if (fits(source, reader, row))
        return row->comment && !labelled;
    const bool has_hash = row->cells[0].size > 0 && row->cells[0].text[0] == '#';
    return row->comment || (has_hash && !(labelled && has_later_number(row)));
}

static bool is_totals_row(const table *source, const text_reader *reader, const record *row)
{
    static const char *const labels[] = {"total", "totals", "sum", "grand total", NULL};
    if (reader->n_read < 2 || row->cells[0].size < 3 ||
        row->cells[0].text[0] < 'G') /* the last test spares most rows the rest */
        return false;
    text_span label = row->cells[0];
    strip_suffix(&label, (const char *const[]){":", NULL});
    if (!span_is_one_of(label, labels))
        return false;
    for (size_t c = 0; c < source->used.count; c++) {
        double value;
        if (source->used.indices[c] < row->width &&
            read_cell(row->cells[source->used.indices[c]], reader->layout.decimal, &value) !=
                READ_WORD &&
            value != 0 && fabs(value - reader->sums[c]) <= 1e-3 * fabs(value))
            return true;
    }
    return false;
}

static bool refuse_word(const table *source, const text_reader *reader, const record *row,
                        size_t column)
{
    const text_span cell = row->cells[column];
    const char *advice =
        is_number(cell.text, cell.size)
            ? (reader->layout.decimal == '.' ? " with a decimal point; see --decimal"
                                             : " with a decimal comma; see --decimal")
        : reader->n_read == 0 ? "; if the columns' names are here or lower, give --header LINE"
                              : "; correct it, or leave the column out with --columns";
    if (check_encoding(&reader->text, cell, row->line))
        report_cell(source, row->line, column, "\"%.*s\" is not a number%s", SPAN_FOR_MESSAGE(cell),
                    advice);
    return false;
}

static bool add_row(table *source, text_reader *reader, const record *row)
{
    double *values = (double *)source->values + source->n_rows * source->used.count;
    for (size_t c = 0; c < source->used.count; c++) {
        const text_span cell = row->cells[source->used.indices[c]];
        const reading result = read_cell(cell, reader->layout.decimal, &values[c]);
        if (result == READ_WORD)
            return refuse_word(source, reader, row, source->used.indices[c]);
        if (result == READ_GROUPED && !reader->noted_grouping) {
            note("%s, line %zu: \"%.*s\" is read as %.15g, and others likewise; see --decimal",
                 source->name, row->line, SPAN_FOR_MESSAGE(cell), values[c]);
            reader->noted_grouping = true;
        }
        reader->sums[c] += result == READ_MISSING ? 0 : values[c];
    }
    for (size_t c = 0; c < source->kept.count; c++) {
        if (!check_encoding(&reader->text, row->cells[source->kept.indices[c]], row->line))
            return false;
        table_keep_cell(source, row->cells[source->kept.indices[c]]);
    }
    source->places[source->n_rows++] = row->line;
    reader->n_read++;
    reader->n_empty_rows = reader->cells.n_empty_rows;
    return true;
}

static bool read_block(table *source, size_t max_rows)
{
    text_reader *reader = source->reader;
    const record *row = &reader->cells.current;
    if (!reader->sums)
        reader->sums = allocate(source->used.count, sizeof *reader->sums);
    while (source->n_rows < max_rows && source->n_kept_bytes < MAX_KEPT_BYTES) {
        if (!records_next(&reader->cells))
            return false;
        if (row->line == 0)
            break;
        if (row->fault)
            return fail("%s, line %zu: %s", source->name, row->line, row->fault);
        if (is_comment(source, reader, row) || (row->filled == 0 && !fits(source, reader, row)))
            continue;
        if (is_totals_row(source, reader, row))
            note("%s: skipped line %zu, which totals the rows above", source->name, row->line);
        else if (!fits(source, reader, row))
            return fail("%s, line %zu: the row has %zu cell%s, but the %s has %zu; if the file is "
                        "sound, see --separator and --header",
                        source->name, row->line, row->width, plural(row->width),
                        source->has_header ? "header" : "table", source->n_columns);
        else if (!add_row(source, reader, row))
            return false;
    }
    if (source->n_rows == 0 && reader->n_empty_rows > 0)
        note("%s: skipped %zu empty row%s among the data", source->name, reader->n_empty_rows,
             plural(reader->n_empty_rows));
    return true;
}

static void close_reader(void *state)
{
    text_reader *reader = state;
    records_close(&reader->cells);
    lines_close(&reader->text);
    free(reader->sums);
    free(reader);
}

bool open_text_table(table *source, const input_settings *settings)
{
    text_reader *reader = source->reader = allocate(1, sizeof *reader);
    source->read_block = read_block;
    source->close_reader = close_reader;
    source->place_word = "line";
    source->dtype = BMX_FLOAT64;
    dialect given;
    if (!parse_dialect(settings, &given) ||
        !lines_open(&reader->text, source->bytes, settings->encoding) ||
        !find_layout(&reader->text, &given, &reader->layout, source) ||
        !lines_seek(&reader->text, reader->layout.first_line))
        return false;
    reader->text.rewindable = false;
    reader->cells = (records){.text = &reader->text,
                              .separator = reader->layout.separator,
                              .gives_empty_rows =
                                  settings->keep_empty_rows && settings->missing != MISSING_ERROR};
    return true;
}
