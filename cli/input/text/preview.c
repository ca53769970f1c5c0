#include "input/text/preview.h"

#include <math.h>
#include <string.h>

#include "input/text/decimal.h"
#include "input/text/number.h"
#include "support/memory.h"

/* A preview ends at MAX_ROWS, or at MAX_BYTES if it has MIN_ROWS by then. */
enum { MIN_ROWS = 6, MAX_ROWS = 1000, MAX_BYTES = 1 << 18 };

cell_kind kind_of(text_span cell)
{
    double by_point, by_comma;
    if (parse_short_decimal(cell, '.', &by_point) && !memchr(cell.text, '.', cell.size))
        return CELL_WHOLE;
    const reading point = read_cell(cell, '.', &by_point), comma = read_cell(cell, ',', &by_comma);
    if (point == READ_MISSING)
        return trimmed(cell).size == 0 ? CELL_EMPTY : CELL_MISSING;
    if (point == READ_WORD)
        return comma == READ_WORD ? CELL_WORD : CELL_COMMA;
    if (comma == READ_WORD)
        return CELL_POINT;
    return point == READ_GROUPED   ? CELL_UNSURE_COMMA
           : comma == READ_GROUPED ? CELL_UNSURE_POINT
                                   : CELL_WHOLE;
}

static void add_row(preview *view, const record *source, const na_values *missing)
{
    preview_row *row = &view->rows[view->count++];
    char *text = memcpy(allocate(source->text.size + 1, 1), source->text.text, source->text.size);
    *row = (preview_row){*source, .kinds = allocate(source->width, sizeof *row->kinds)};
    row->record.text.text = text;
    row->record.cells = allocate(source->width, sizeof *source->cells);
    for (size_t c = 0; c < source->width; c++) {
        const text_span cell = source->cells[c];
        row->record.cells[c] = (text_span){text + (cell.text - source->text.text), cell.size};
        row->kinds[c] = kind_of(cell);
        if (row->kinds[c] == CELL_WORD && is_na_value(missing, cell, '.'))
            row->kinds[c] = CELL_MISSING;
        row->n_numbers += row->kinds[c] >= CELL_WHOLE;
    }
}

static void drop_rows(preview *view, size_t count)
{
    while (view->count > count) {
        preview_row *row = &view->rows[--view->count];
        free((char *)row->record.text.text);
        free(row->record.cells);
        free(row->kinds);
    }
}

/* Widths that some row with a number has come before all others, and a row that is mostly numbers
 * outvotes a title. */
static void find_width(preview *view)
{
    size_t widest = 0;
    for (size_t i = 0; i < view->count; i++)
        if (view->rows[i].record.width > widest)
            widest = view->rows[i].record.width;
    size_t *votes = allocate(widest + 1, sizeof *votes);
    for (size_t i = 0; i < view->count; i++)
        if (view->rows[i].n_numbers > 0 && !view->rows[i].record.comment)
            votes[view->rows[i].record.width] = (size_t)2 * MAX_ROWS;
    for (size_t i = 0; i < view->count; i++) {
        const record *row = &view->rows[i].record;
        if (row->comment || row->fault)
            continue;
        votes[row->width] += 2 + (2 * view->rows[i].n_numbers >= row->width);
        if (votes[row->width] > votes[view->width])
            view->width = row->width;
    }
    free(votes);
    for (size_t i = 0; i < view->count; i++)
        if (is_table_row(view, &view->rows[i]) && view->rows[i].record.filled > view->filled)
            view->filled = view->rows[i].record.filled;
}

/* With `has_comments`, marked lines at the top do not count towards the limits, and only the first
 * and the latest are kept. They are comments, but for the last, which may be a header such as
 * "#x,y". */
static bool read_rows(preview *view, lines *text, const dialect *form, bool has_comments)
{
    const line_position start = text->at;
    record row = {0};
    bool ok = true;
    size_t n_marked = 0;
    for (size_t size = 0; view->count < MAX_ROWS + n_marked &&
                          (size < MAX_BYTES || view->count < MIN_ROWS + n_marked);) {
        ok = next_record(text, form, &row);
        view->whole_file = ok && row.line == 0;
        if (!ok || view->whole_file)
            break;
        if (row.empty)
            continue;
        const bool leads = has_comments && row.marked && n_marked == view->count;
        if (leads && n_marked == 2)
            drop_rows(view, --n_marked);
        add_row(view, &row, form->missing);
        n_marked += leads;
        size += leads ? 0 : row.text.size + 1;
    }
    if (n_marked == 2 && !view->rows[1].record.comment)
        view->rows[0].record.comment = true;
    free(row.cells);
    text->at = start;
    find_width(view);
    return ok;
}

bool preview_read(preview *view, lines *text, const dialect *form)
{
    *view = (preview){form->separator, .rows = allocate(MAX_ROWS + 2, sizeof *view->rows)};
    if (!read_rows(view, text, form, true))
        return false;
    if (view->count != 2 || !view->rows[0].record.marked || !view->rows[1].record.marked)
        return true;
    drop_rows(view, 0); /* every line is marked, so they are rows such as "#f00,1" */
    view->width = view->filled = 0;
    return read_rows(view, text, form, false);
}

void preview_free(preview *view)
{
    drop_rows(view, 0);
    free(view->rows);
    *view = (preview){0};
}

bool is_table_row(const preview *view, const preview_row *row)
{
    return row->record.width == view->width && !row->record.comment && !row->record.fault;
}

cell_counts count_column(const preview *view, size_t first, size_t column)
{
    cell_counts counts = {0};
    for (const preview_row *row = view->rows + first; row < view->rows + view->count; row++) {
        if (column < view->width && is_table_row(view, row)) {
            counts.of[row->kinds[column]]++;
            counts.numbers += row->kinds[column] >= CELL_WHOLE;
        }
    }
    return counts;
}

bool is_numeric(cell_counts counts)
{
    return counts.numbers > 0 && counts.numbers >= counts.of[CELL_WORD];
}

double whole_value(const preview_row *row, size_t column)
{
    double value = NAN;
    if (column < row->record.width && row->kinds[column] == CELL_WHOLE)
        read_cell(row->record.cells[column], '.', &value);
    return value;
}

size_t counts_the_rows(const preview *view, size_t first, size_t column)
{
    size_t count = 0;
    double start = 0;
    for (const preview_row *row = view->rows + first; row < view->rows + view->count; row++) {
        if (!is_table_row(view, row) || column >= view->width || row->kinds[column] < CELL_WHOLE)
            continue;
        double by_point, by_comma;
        read_cell(row->record.cells[column], '.', &by_point);
        read_cell(row->record.cells[column], ',', &by_comma);
        start = count == 0 ? by_point == 1 || by_comma == 1 : start;
        const double expected = start + (double)count++;
        if (by_point != expected && by_comma != expected)
            return 0;
    }
    return count;
}
