/* The rows of a text table, once its layout is known. A line is skipped only if it is certain to
 * hold no data; a doubt stops the reading. */
#include <string.h>

#include "input/text/decimal.h"
#include "input/text/number.h"
#include "input/text/odd_rows.h"
#include "support/memory.h"
#include "support/message.h"

/* A block ends early when this much text is kept. */
enum { MAX_KEPT_BYTES = 1 << 24 };

/* Labels such as "Mean" are sought in every cell of so many first rows, to learn whether they are
 * ordinary values, and of the last rows. In between, only the first cell is looked at. */
enum { SEARCHED_ROWS = 1000 };

typedef struct {
    lines text;
    record row;
    layout layout;
    input_settings settings;
    column_total *totals; /* [used.count] */
    size_t n_read;
    size_t n_empty, n_empty_among; /* rows of bare separators skipped, and those above some data */
    size_t looked_to;              /* the line that ends the latest run of empty rows */
    bool data_follow;              /* that run */
    bool spaced;                   /* the latest row had an empty one above it */
    size_t footer_line;            /* or 0 */
    unsigned data_labels;          /* a bit for each statistic whose name has labelled data */
    bool noted_grouping;
} text_reader;

/* Gives NaN where there is no number. Returns the first used column with a word, or their count. */
static size_t read_values(const table *source, text_reader *reader, double *values)
{
    const record *row = &reader->row;
    const size_t count = source->used.count, *columns = source->used.indices;
    const char mark = source->decimal;
    const bool has_na_values = source->missing.n_words > 0;
    size_t first_word = count;
    for (size_t c = 0; c < count; c++) {
        const text_span cell =
            columns[c] < row->width ? row->cells[columns[c]] : (text_span){"", 0};
        const reading result =
            has_na_values && is_na_value(&source->missing, cell, mark) ? READ_MISSING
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

/* After nothing but whole numbers, the first with a mark must show what the mark is. */
static bool settle_decimal(const table *source, text_reader *reader, const double *values)
{
    const text_span line = reader->row.text;
    if (!reader->layout.unsettled ||
        !(memchr(line.text, '.', line.size) || memchr(line.text, ',', line.size)))
        return true;
    for (size_t c = 0; c < source->used.count && reader->layout.unsettled; c++) {
        const text_span cell = reader->row.cells[source->used.indices[c]];
        if (!(values[c] > floor(values[c])) &&
            (cell.size < 5 || !strchr(".,", cell.text[cell.size - 4])))
            continue;
        const cell_kind kind = kind_of(cell);
        if (kind >= CELL_UNSURE_POINT)
            return refuse_unsure(source->name, &reader->row, source->used.indices[c]);
        reader->layout.unsettled = kind != CELL_POINT;
    }
    return true;
}

static bool keep_cells(table *source, text_reader *reader)
{
    const record *row = &reader->row;
    for (size_t c = 0; source->verbatim && c < source->n_columns; c++) {
        const text_span cell = raw_cell(row, c);
        table_keep_cell(source, lines_take(&reader->text, cell.text));
        table_keep_cell(source, lines_take(&reader->text, cell.text + cell.size));
    }
    bool ok = true;
    for (size_t c = 0; ok && !source->verbatim && c < source->kept.count; c++) {
        const text_span cell = copy_cell(row, source->kept.indices[c]);
        ok = check_encoding(&reader->text, cell, row->line);
        table_keep_cell(source, cell);
        free((char *)cell.text);
    }
    return ok;
}

static bool add_row(table *source, text_reader *reader, const double *values)
{
    if (reader->footer_line)
        return fail("%s, line %zu: this is not a row of the table, but more rows follow; see "
                    "--skip and --totals",
                    source->name, reader->footer_line);
    add_to_totals(reader->totals, values, source->used.count);
    source->places[source->n_rows++] = reader->row.line;
    reader->n_read++;
    reader->n_empty_among = reader->n_empty;
    reader->spaced = reader->row.apart;
    return settle_decimal(source, reader, values) && keep_cells(source, reader);
}

static bool skip(const table *source, const record *row, const char *why)
{
    note("%s: skipped line %zu, %s", source->name, row->line, why);
    return true;
}

static bool skip_footer(const table *source, text_reader *reader, const char *why)
{
    reader->footer_line = reader->footer_line ? reader->footer_line : reader->row.line;
    return skip(source, &reader->row, why);
}

/* For a row that has the wrong width, or a word in a column of numbers. */
static bool take_odd_row(const table *source, text_reader *reader, size_t first_word)
{
    const record *row = &reader->row;
    const bool apart = reader->footer_line || (row->apart && !reader->spaced);
    if (repeats_header(source, row))
        return skip(source, row, "which repeats the header");
    if (reader->n_read > 0 && is_remark(source, &reader->layout, row, apart))
        return skip_footer(source, reader, "below the table");
    if (!fits(source, &reader->layout, row))
        return fail(
            "%s, line %zu: the row has %zu cell%s, but the %s has %zu; if the file is sound, "
            "see --separator and --header, or give --skip %zu",
            source->name, row->line, row->width, plural(row->width),
            source->has_header ? "header" : "table", source->n_columns, row->line);
    const size_t column = source->used.indices[first_word];
    const text_span cell = row->cells[column];
    if (!check_encoding(&reader->text, cell, row->line))
        return false;
    if (is_number(cell))
        return report_cell(source, row->line, column,
                           "\"%.*s\" is not a number with a decimal %s; see --decimal",
                           SPAN_FOR_MESSAGE(cell), source->decimal == '.' ? "point" : "comma");
    return report_cell(
        source, row->line, column,
        "\"%.*s\" is not a number; correct it, list it in --na-values, --exclude the column, or "
        "give --skip %zu%s",
        SPAN_FOR_MESSAGE(cell), row->line,
        reader->n_read ? "" : "; if the columns' names are here or lower, give --header LINE");
}

typedef enum { TOTALS_NOT, TOTALS_CERTAIN, TOTALS_DOUBTFUL } totals_verdict;

static totals_verdict judge_totals(const table *source, text_reader *reader, const double *values,
                                   bool sound)
{
    const int rule = reader->settings.totals;
    const bool at_end = reader->text.ended && lines_near_end(&reader->text);
    const bool searched = at_end || (reader->n_read < SEARCHED_ROWS && rule != TOTALS_SKIP);
    if ((!searched && *reader->row.cells->text < 'A') || rule == TOTALS_KEEP ||
        (rule == TOTALS_AUTO && sound && reader->settings.per_row && !reader->footer_line))
        return TOTALS_NOT;
    const statistic named = find_statistic(&reader->row, searched);
    if (named && rule == TOTALS_SKIP)
        return TOTALS_CERTAIN;
    if (named ? sound && reader->data_labels >> named & 1 : !at_end)
        return TOTALS_NOT;

    const agreement match = compare_totals(named, reader->totals, values, source->used.count);
    const bool telling = named ? named < STATISTIC_MIN || reader->footer_line : rule == TOTALS_SKIP;
    if (at_end && match == MATCH_ALL && (telling || !sound))
        return TOTALS_CERTAIN;
    /* Above the end it takes more to doubt a row: the sum of only two may well be chance. */
    if (at_end ? match != MATCH_NONE || (named && sound && reader->footer_line)
               : match == MATCH_ALL && telling && reader->n_read > 2)
        return TOTALS_DOUBTFUL;
    if (named && sound && telling)
        note("%s, line %zu: rows with a label such as \"Total\" are taken as data; see --totals",
             source->name, reader->row.line);
    if (named && sound)
        reader->data_labels |= find_statistic(&reader->row, false) ? ~0U : 1U << named;
    return TOTALS_NOT;
}

/* Nothing but dashes, directly under the header, may stand for no units. */
static bool is_row_of_dashes(const table *source, const text_reader *reader)
{
    bool dashes = reader->n_read == 0 && source->has_header && reader->row.filled > 0;
    for (size_t c = 0; dashes && c < reader->row.filled; c++) {
        const text_span cell = reader->row.cells[c];
        dashes = cell.size == 0 || (span_is_one_of(cell, WORDS("-", "--", "\u2013", "\u2014")) &&
                                    !is_na_value(&source->missing, cell, '.'));
    }
    return dashes;
}

static bool take_row(table *source, text_reader *reader, double *values)
{
    const record *row = &reader->row;
    if (row->fault)
        return fail("%s, line %zu: %s; if such marks are ordinary text, give --quote none",
                    source->name, row->line, row->fault);
    if (row->end.number > row->line && reader->settings.quote == QUOTE_AUTO &&
        swallows_rows(source, &reader->layout, row))
        return fail("%s, line %zu: a quoted cell runs over lines that look like rows; give --quote "
                    "none or --quote double",
                    source->name, row->line);
    const size_t first_word = read_values(source, reader, values);
    const bool sound = first_word == source->used.count && fits(source, &reader->layout, row);
    const totals_verdict verdict = judge_totals(source, reader, values, sound);
    if (verdict == TOTALS_DOUBTFUL)
        return fail("%s, line %zu: the row adds up or sums up those above it, or seems to; give "
                    "--totals skip or --totals keep",
                    source->name, row->line);
    if (verdict == TOTALS_CERTAIN)
        return reader->settings.totals == TOTALS_SKIP
                   ? skip(source, row, "as totals")
                   : skip_footer(source, reader, "which sums up the rows above; see --totals");
    if (!sound)
        return take_odd_row(source, reader, first_word);
    if (!is_row_of_dashes(source, reader))
        return add_row(source, reader, values);
    /* A fit has no use for the line either way. */
    return reader->settings.per_row
               ? fail("%s, line %zu: the dashes could be units or missing values; give --skip %zu, "
                      "or list the dash in --na-values",
                      source->name, row->line, row->line)
               : skip(source, row, "as units");
}

static bool is_commentary(const table *source, const text_reader *reader)
{
    return reader->row.marked && is_comment(source, &reader->layout, &reader->row);
}

/* Finds whether a row follows the run of empty ones that starts here, and comes back. */
static bool look_past_empty_rows(const table *source, text_reader *reader, double *spare)
{
    lines *text = &reader->text;
    record *row = &reader->row;
    const line_position start = row->start;
    const size_t kept = text->keep_from;
    text->keep_from = start.offset < kept ? start.offset : kept;
    while (row->line && (row->empty || is_commentary(source, reader)))
        if (!next_record(text, &reader->layout.form, row))
            return false;
    reader->looked_to = row->line ? row->line : SIZE_MAX;
    reader->data_follow = row->line && fits(source, &reader->layout, row) &&
                          read_values(source, reader, spare) == source->used.count;
    text->at = start;
    text->keep_from = kept;
    return next_record(text, &reader->layout.form, row);
}

/* Where each row gets a result, bare separators above more data are a row of missing values, and so
 * is a blank line in a single column. Below the table, they are a spreadsheet's unused range. */
static bool take_empty_row(table *source, text_reader *reader, double *values)
{
    const bool is_row = reader->settings.per_row && fits(source, &reader->layout, &reader->row);
    if (is_row && reader->row.line > reader->looked_to &&
        !look_past_empty_rows(source, reader, values))
        return false;
    if (is_row && reader->data_follow)
        return take_row(source, reader, values);
    reader->n_empty += reader->row.width > 1;
    return true;
}

/* The names of other columns may be in any encoding, as their cells may. */
static bool check_names(const table *source, const text_reader *reader, const column_set *set)
{
    for (size_t c = 0; c < set->count; c++)
        if (!check_encoding(&reader->text, span_of(source->names[set->indices[c]]),
                            reader->layout.form.header_line))
            return false;
    return true;
}

static bool read_block(table *source, size_t max_rows)
{
    text_reader *reader = source->reader;
    if (!reader->totals) {
        reader->totals = allocate(source->used.count, sizeof *reader->totals);
        for (size_t c = 0; c < source->used.count; c++)
            reader->totals[c] = (column_total){.low = INFINITY, .high = -INFINITY};
        if (!check_names(source, reader, &source->used) ||
            (!source->verbatim && !check_names(source, reader, &source->kept)))
            return false;
    }
    while (source->n_rows < max_rows && source->n_kept_bytes < MAX_KEPT_BYTES) {
        if (!next_record(&reader->text, &reader->layout.form, &reader->row))
            return false;
        if (reader->row.line == 0)
            break;
        double *values = (double *)source->values + source->n_rows * source->used.count;
        if (!is_commentary(source, reader) &&
            !(reader->row.empty ? take_empty_row : take_row)(source, reader, values))
            return false;
    }
    if (source->n_rows > 0)
        return true;
    if (source->verbatim)
        table_keep_cell(source, lines_take(&reader->text, NULL));
    const size_t n_empty = reader->settings.per_row ? reader->n_empty : reader->n_empty_among;
    if (n_empty > 0)
        note("%s: skipped %zu empty row%s %s the data", source->name, n_empty, plural(n_empty),
             reader->n_empty_among ? "among" : "below");
    return true;
}

static void close_reader(void *state)
{
    text_reader *reader = state;
    lines_close(&reader->text);
    free(reader->row.cells);
    free(reader->layout.form.skipped);
    free(reader->totals);
    free(reader);
}

bool open_text_table(table *source, const input_settings *settings)
{
    text_reader *reader = source->reader = allocate(1, sizeof *reader);
    source->read_block = read_block;
    source->close_reader = close_reader;
    source->dtype = BMX_FLOAT64;
    source->verbatim = settings->verbatim;
    reader->settings = *settings;
    reader->layout.form.missing = &source->missing;
    const bool ok = parse_dialect(settings, &reader->layout.form) &&
                    lines_open(&reader->text, source->bytes, settings->encoding) &&
                    find_layout(&reader->text, &reader->layout, source);
    reader->text.keep_from = source->verbatim ? 0 : SIZE_MAX;
    return ok;
}
