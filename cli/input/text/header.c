#include "input/text/header.h"

#include "support/memory.h"

/* Only the columns that hold numbers can tell a header from data. */
typedef struct {
    const preview *view;
    bool *numeric; /* [width] */
    size_t n_numeric;
} evidence;

/* A row's cells in those columns. */
typedef struct {
    size_t numbers, words, written, dashes;
    size_t bracketed, spreadsheet_errors; /* among the words */
} tally;

static tally tally_of(const evidence *table, const preview_row *row)
{
    tally sum = {0};
    for (size_t c = 0; c < row->record.width && c < table->view->width; c++) {
        if (!table->numeric[c] || row->kinds[c] == CELL_EMPTY)
            continue;
        sum.written++;
        sum.numbers += row->kinds[c] >= CELL_WHOLE;
        const char first = *row->record.cells[c].text;
        sum.dashes += row->kinds[c] == CELL_MISSING && first == '-';
        if (row->kinds[c] == CELL_WORD) {
            sum.words++;
            sum.bracketed += first == '(' || first == '[';
            sum.spreadsheet_errors += first == '#';
        }
    }
    return sum;
}

static size_t count_written(const preview_row *row)
{
    size_t count = 0;
    for (size_t c = 0; c < row->record.width; c++)
        count += row->kinds[c] != CELL_EMPTY;
    return count;
}

static bool is_plainly_data(const evidence *table, const preview_row *row)
{
    const tally sum = tally_of(table, row);
    return is_table_row(table->view, row) && sum.words == 0 && 2 * sum.numbers > table->n_numeric;
}

static bool could_be_data(const evidence *table, const preview_row *row)
{
    const tally sum = tally_of(table, row);
    if (is_table_row(table->view, row))
        return sum.numbers > 0 || (sum.words == 0 && sum.written > 0);
    /* Numbers of another width are a broken row, but a lone one above points is their count. */
    return !row->record.comment && row->n_numbers > 0 && row->n_numbers == count_written(row) &&
           (row->record.width > 1 || table->view->width < 3);
}

static bool could_be_header(const evidence *table, const preview_row *row)
{
    const record *cells = &row->record;
    if (cells->filled == 0 || cells->filled > table->view->width ||
        cells->width < table->view->filled)
        return false;
    text_span first = cells->cells[0];
    if (strip_suffix(&first, (const char *const[]){":", "=", NULL})) /* such as "Source:,NOAA" */
        return false;
    if (table->n_numeric == 0)
        return count_written(row) == cells->filled;
    const tally sum = tally_of(table, row);
    const bool unnamed_index = table->numeric[0] && row->kinds[0] == CELL_EMPTY;
    return sum.numbers == 0 && sum.words > 0 &&
           2 * (sum.written + unnamed_index) > table->n_numeric;
}

/* One word alone could be a stray in the data, so it needs brackets, dashes beside it or the
 * user's --header. */
static bool could_be_units(const evidence *table, const preview_row *row, bool header_given)
{
    const tally sum = tally_of(table, row);
    return is_table_row(table->view, row) && sum.numbers == 0 && sum.spreadsheet_errors == 0 &&
           (sum.words > 1 || (sum.words == 1 && (sum.bracketed || sum.dashes || header_given)));
}

bool could_be_names(const preview_row *row)
{
    size_t first = 0;
    while (first < row->record.filled && row->kinds[first] < CELL_WHOLE)
        first++;
    const double start = whole_value(row, first);
    for (size_t c = first; c < row->record.filled; c++)
        if (whole_value(row, c) != start + (double)(c - first))
            return false;
    return start == 0 || (start >= 1900 && start <= 2100 && row->record.filled > first + 1);
}

/* Of the rows above the data that could be the header, the one with most names. Of two equals it
 * is the later, unless that follows directly, as units do. A comment is the last resort. */
static bool find_fitting_header(const evidence *table, size_t *header)
{
    const preview *view = table->view;
    size_t most = 0, end = 0;
    for (; end < view->count && !is_plainly_data(table, &view->rows[end]); end++) {
        const preview_row *row = &view->rows[end];
        if (row->record.comment || !could_be_header(table, row))
            continue;
        const size_t count = count_written(row);
        const bool apart = table->n_numeric > 0 && row->record.n_above > 0;
        if (count > most || (count == most && apart)) {
            most = count;
            *header = end;
        }
    }
    if (most > 0 || end == 0)
        return most > 0;
    *header = end - 1;
    return could_be_header(table, &view->rows[end - 1]);
}

/* For a table with no header of words that fits it. */
static table_top find_odd_header(const evidence *table, size_t body)
{
    const preview *view = table->view;
    if (body + 1 < view->count && is_table_row(view, &view->rows[body]) && table->numeric[0] &&
        view->rows[body].kinds[0] == CELL_EMPTY && could_be_names(&view->rows[body]) &&
        counts_the_rows(view, body + 1, 0)) /* pandas' ",0,1,2" */
        return (table_top){HEADER_FITS, body, .body = body + 1};

    const preview_row *above = body > 0 ? &view->rows[body - 1] : NULL;
    if (above && !above->record.comment && above->n_numbers == 0) {
        const bool has_row_names = !table->numeric[0] || counts_the_rows(view, body, 0);
        if (above->record.filled + 1 == view->width && above->record.width < view->width &&
            has_row_names)
            return (table_top){HEADER_SHORT, body - 1, .body = body};
        if (view->separator != ' ' && above->record.width != view->width &&
            count_written(above) > 1)
            return (table_top){HEADER_MISFIT, body - 1, .body = body};
    }
    return (table_top){HEADER_ABSENT, .body = body};
}

static table_top find_top_by(const evidence *table, size_t header_line)
{
    const preview *view = table->view;
    const bool given = header_line != 0 && header_line != HEADER_NONE;
    size_t header = 0;
    if (given || (header_line == 0 && find_fitting_header(table, &header))) {
        const size_t next = header + 1;
        const bool units = next < view->count && could_be_units(table, &view->rows[next], given);
        return (table_top){HEADER_FITS, header, units, next + units};
    }
    size_t body = 0;
    while (body < view->count && !could_be_data(table, &view->rows[body]))
        body++;
    if (body == view->count) /* with no numbers anywhere, nothing marks a title */
        body = 0;
    return header_line == 0 ? find_odd_header(table, body)
                            : (table_top){HEADER_ABSENT, .body = body};
}

table_top find_top(const preview *view, size_t header_line)
{
    size_t first = 0;
    while (first < view->count &&
           !(is_table_row(view, &view->rows[first]) && view->rows[first].n_numbers > 0))
        first++;
    evidence table = {view, .numeric = allocate(view->width, sizeof *table.numeric)};
    for (size_t c = 0; c < view->width; c++) {
        table.numeric[c] = is_numeric(count_column(view, first, c));
        table.n_numeric += table.numeric[c];
    }
    const table_top top = find_top_by(&table, header_line);
    free(table.numeric);
    return top;
}
