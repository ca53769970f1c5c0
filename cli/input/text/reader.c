/* The rows of a text table, once its layout is known. */
#include <math.h>
#include <string.h>

#include "input/text/decimal.h"
#include "input/text/layout.h"
#include "input/text/number.h"
#include "input/text/odd_rows.h"
#include "input/text/totals.h"
#include "support/memory.h"
#include "support/message.h"

/* A block ends early when this much text is kept. */
enum { MAX_KEPT_BYTES = 1 << 24 };

typedef struct {
    lines text;
    records cells;
    layout layout;
    na_values missing;
    int totals_rule;      /* as in input_settings */
    bool per_row;         /* each row of the file gets a result */
    column_total *totals; /* [used.count] */
    size_t n_read;
    size_t n_empty_rows;  /* above the latest row */
    text_span *no_cells;  /* [n_columns] all empty */
    size_t n_blanks_owed; /* lines above the current record that are still to be given as rows */
    bool is_waiting;      /* that record, until they have been */
    bool spaced;          /* the latest row had an empty one above it */
    size_t footer_line;   /* or 0 */
    bool noted_grouping, noted_null, noted_label;
} text_reader;

static bool refuse_word(const table *source, const text_reader *reader, const record *row,
                        size_t column)
{
    const text_span cell = row->cells[column];
    const char *advice =
        is_number(cell.text, cell.size)
            ? (reader->layout.decimal == '.' ? " with a decimal point; see --decimal"
                                             : " with a decimal comma; see --decimal")
        : reader->n_read == 0
            ? "; if the columns' names are here or lower, give --header LINE; see also --na-values "
              "and --columns"
            : "; correct it, list it in --na-values, or leave the column out with --columns";
    if (check_encoding(&reader->text, cell, row->line))
        report_cell(source, row->line, column, "\"%.*s\" is not a number%s", SPAN_FOR_MESSAGE(cell),
                    advice);
    return false;
}

/* Gives NaN where there is no number. Returns the first used column with a word, or their count. */
static size_t read_values(const table *source, text_reader *reader, const record *row,
                          double *values)
{
    const size_t count = source->used.count, *columns = source->used.indices;
    const char mark = reader->layout.decimal;
    const bool has_na_values = reader->missing.n_words > 0;
    size_t first_word = count;
    for (size_t c = 0; c < count; c++) {
        const text_span cell =
            columns[c] < row->width ? row->cells[columns[c]] : (text_span){"", 0};
        const reading result =
            has_na_values && is_na_value(&reader->missing, cell, mark) ? READ_MISSING
            : parse_short_decimal(cell, mark, &values[c])              ? READ_NUMBER
                                                          : read_cell(cell, mark, &values[c]);
        if (result == READ_NUMBER)
            continue;
        if (result != READ_GROUPED) {
            values[c] = NAN;
            first_word = result == READ_WORD && c < first_word ? c : first_word;
        } else if (!reader->noted_grouping) {
            note("%s, line %zu: \"%.*s\" is read as %.15g, and others likewise; see --decimal",
                 source->name, row->line, SPAN_FOR_MESSAGE(cell), values[c]);
            reader->noted_grouping = true;
        }
    }
    return first_word;
}

static bool add_row(table *source, text_reader *reader, const record *row, const double *values)
{
    if (reader->footer_line)
        return fail("%s, line %zu: this is not a row of the table, but more rows follow",
                    source->name, reader->footer_line);
    for (size_t c = 0; c < source->used.count; c++) {
        if (isnan(values[c]))
            continue;
        add_to_total(&reader->totals[c], values[c]);
        if ((values[c] == -999 || values[c] == -9999) && !reader->noted_null) {
            note("%s, line %zu: %g is read as a number; if it means missing, give --na-values %g",
                 source->name, row->line, values[c], values[c]);
            reader->noted_null = true;
        }
    }
    for (size_t c = 0; c < source->kept.count; c++) {
        if (!check_encoding(&reader->text, row->cells[source->kept.indices[c]], row->line))
            return false;
        table_keep_cell(source, row->cells[source->kept.indices[c]]);
    }
    source->places[source->n_rows++] = row->line;
    reader->n_read++;
    reader->n_empty_rows = reader->cells.n_empty_rows;
    reader->spaced = row->n_above > 0;
    return true;
}

static bool skip(const table *source, const record *row, const char *why)
{
    note("%s: skipped line %zu, %s", source->name, row->line, why);
    return true;
}

/* For a row that has the wrong width, or a word in a column of numbers. */
static bool take_odd_row(const table *source, text_reader *reader, const record *row,
                         size_t first_word)
{
    if (repeats_header(source, row))
        return skip(source, row, "which repeats the header");
    if (reader->n_read > 0 && lines_near_end(&reader->text) && !starts_as_number(row) &&
        (reader->footer_line || is_remark(source, &reader->layout, row, reader->spaced))) {
        reader->footer_line = reader->footer_line ? reader->footer_line : row->line;
        return skip(source, row, "below the table");
    }
    if (fits(source, &reader->layout, row))
        return refuse_word(source, reader, row, source->used.indices[first_word]);
    return fail("%s, line %zu: the row has %zu cell%s, but the %s has %zu; if the file is sound, "
                "see --separator and --header",
                source->name, row->line, row->width, plural(row->width),
                source->has_header ? "header" : "table", source->n_columns);
}

static bool take_row(table *source, text_reader *reader, const record *row)
{
    const size_t count = source->used.count;
    double *values = (double *)source->values + source->n_rows * count;
    const size_t first_word = read_values(source, reader, row, values);
    const bool sound = first_word == count && fits(source, &reader->layout, row);
    const int rule = reader->totals_rule;
    if (rule != TOTALS_KEEP && has_totals_label(row)) {
        if (rule == TOTALS_SKIP)
            return skip(source, row, "as totals");
        if (!(sound && reader->per_row) && !reader->noted_label &&
            sums_up(reader->totals, values, count) && lines_near_end(&reader->text))
            return skip(source, row, "which sums up the rows above; see --totals");
        if (sound && !reader->noted_label)
            note("%s, line %zu: rows that start with \"%.*s\" are taken as data; see --totals",
                 source->name, row->line, SPAN_FOR_MESSAGE(row->cells[0]));
        reader->noted_label |= sound;
    } else if (rule != TOTALS_KEEP && is_plainly_sums(reader->totals, values, count) &&
               lines_near_end(&reader->text)) {
        if (rule == TOTALS_SKIP || !sound)
            return skip(source, row, "which sums up the rows above");
        if (!reader->per_row)
            return fail("%s, line %zu: the row adds up those above it; give --totals skip or "
                        "--totals keep",
                        source->name, row->line);
    }
    return sound ? add_row(source, reader, row, values)
                 : take_odd_row(source, reader, row, first_word);
}

/* Rows of bare separators are rows of missing values once more data follow; below the table, they
 * are a spreadsheet's unused range. A table of one column has blank lines for them. */
static void owe_blank_lines(const table *source, text_reader *reader, const record *row)
{
    const size_t count = source->n_columns == 1 ? row->n_above : reader->cells.n_empty_rows;
    double *spare = (double *)source->values + source->n_rows * source->used.count;
    if (count > 0 && fits(source, &reader->layout, row) &&
        read_values(source, reader, row, spare) == source->used.count) {
        reader->n_blanks_owed = count;
        reader->cells.n_empty_rows = 0;
    }
}

static bool take_blank_line(table *source, text_reader *reader)
{
    const size_t line = reader->cells.current.line - reader->n_blanks_owed--;
    return take_row(source, reader, &(record){line, reader->no_cells, .width = source->n_columns});
}

/* The names of other columns may be in any encoding, as their cells may. */
static bool check_names(const table *source, const text_reader *reader, const column_set *set)
{
    for (size_t c = 0; c < set->count; c++)
        if (!check_encoding(&reader->text, span_of(source->names[set->indices[c]]),
                            reader->layout.header_line))
            return false;
    return true;
}

static bool read_block(table *source, size_t max_rows)
{
    text_reader *reader = source->reader;
    const record *row = &reader->cells.current;
    if (!reader->totals) {
        reader->totals = allocate(source->used.count, sizeof *reader->totals);
        if (!check_names(source, reader, &source->used) ||
            !check_names(source, reader, &source->kept))
            return false;
    }
    while (source->n_rows < max_rows && source->n_kept_bytes < MAX_KEPT_BYTES) {
        if (!reader->is_waiting) {
            if (!records_next(&reader->cells))
                return false;
            if (row->line == 0)
                break;
            if (row->fault)
                return fail("%s, line %zu: %s", source->name, row->line, row->fault);
            if (is_comment(source, &reader->layout, row) ||
                (row->filled == 0 && !fits(source, &reader->layout, row)))
                continue;
            if (reader->per_row)
                owe_blank_lines(source, reader, row);
        }
        reader->is_waiting = reader->n_blanks_owed > 0;
        if (!(reader->is_waiting ? take_blank_line(source, reader) : take_row(source, reader, row)))
            return false;
    }
    if (source->n_rows == 0 && reader->n_empty_rows > 0)
        note("%s: skipped %zu empty row%s among the data", source->name, reader->n_empty_rows,
             plural(reader->n_empty_rows));
    if (source->n_rows == 0 && reader->per_row && reader->cells.n_empty_rows > 0)
        note("%s: skipped %zu empty row%s below the data", source->name, reader->cells.n_empty_rows,
             plural(reader->cells.n_empty_rows));
    return true;
}

static void close_reader(void *state)
{
    text_reader *reader = state;
    records_close(&reader->cells);
    lines_close(&reader->text);
    na_values_free(&reader->missing);
    free(reader->totals);
    free(reader->no_cells);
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
    const bool understood = parse_dialect(settings, &given);
    reader->missing = given.missing;
    reader->totals_rule = settings->totals;
    reader->per_row = settings->per_row;
    if (!understood || !lines_open(&reader->text, source->bytes, settings->encoding) ||
        !find_layout(&reader->text, &given, &reader->layout, source) ||
        !lines_seek(&reader->text, reader->layout.first_line))
        return false;
    reader->text.rewindable = false;
    reader->cells = (records){.text = &reader->text, .separator = reader->layout.separator};
    reader->no_cells = allocate(source->n_columns, sizeof *reader->no_cells);
    for (size_t c = 0; c < source->n_columns; c++)
        reader->no_cells[c] = span_of("");
    return true;
}
