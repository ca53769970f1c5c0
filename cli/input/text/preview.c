#include "input/text/preview.h"

#include <math.h>
#include <string.h>

#include "input/text/decimal.h"
#include "input/text/number.h"
#include "support/memory.h"

/* A preview ends at MAX_ROWS, or at MAX_BYTES if it has MIN_ROWS by then. */
enum { MIN_ROWS = 6, MAX_ROWS = 1000, MAX_BYTES = 1 << 18 };

static cell_kind kind_of(text_span cell)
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

/* Returns the size of the record's text. */
static size_t copy_row(preview_row *row, const record *source, const na_values *missing)
{
    size_t size = 0;
    for (size_t c = 0; c < source->width; c++)
        size += source->cells[c].size;
    *row = (preview_row){*source, allocate(source->width, sizeof *row->kinds),
                         .text = allocate(size, 1)};
    row->record.cells = allocate(source->width, sizeof *source->cells);
    char *at = row->text;
    for (size_t c = 0; c < source->width; c++) {
        const text_span cell = source->cells[c];
        row->record.cells[c] = (text_span){at, cell.size};
        at = mempcpy(at, cell.text, cell.size);
        row->kinds[c] = kind_of(cell);
        if (row->kinds[c] == CELL_WORD && is_na_value(missing, cell, '.'))
            row->kinds[c] = CELL_MISSING;
        row->n_numbers += row->kinds[c] >= CELL_WHOLE;
    }
    return size + source->width;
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

bool preview_read(preview *view, lines *text, size_t first, char separator,
                  const na_values *missing)
{
    *view = (preview){separator, .rows = allocate(MAX_ROWS, sizeof *view->rows)};
    records reader = {.text = text, .separator = separator};
    bool ok = lines_seek(text, first);
    for (size_t size = 0;
         ok && view->count < MAX_ROWS && (size < MAX_BYTES || view->count < MIN_ROWS);) {
        ok = records_next(&reader);
        view->whole_file = ok && reader.current.line == 0;
        if (!ok || view->whole_file)
            break;
        size += copy_row(&view->rows[view->count++], &reader.current, missing);
    }
    records_close(&reader);
    find_width(view);
    return ok;
}

void preview_free(preview *view)
{
    for (size_t i = 0; i < view->count; i++) {
        free(view->rows[i].record.cells);
        free(view->rows[i].kinds);
        free(view->rows[i].text);
    }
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

bool counts_the_rows(const preview *view, size_t first, size_t column)
{
    const double start = first < view->count ? whole_value(&view->rows[first], column) : NAN;
    for (size_t i = first; i < view->count; i++)
        if (whole_value(&view->rows[i], column) != start + (double)(i - first))
            return false;
    return start == 0 || start == 1;
}
