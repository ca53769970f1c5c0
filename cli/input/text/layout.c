#include "input/text/layout.h"

#include <ctype.h>
#include <stdint.h>

#include "input/table/names.h"
#include "input/text/commas.h"
#include "input/text/header.h"
#include "input/text/number.h"
#include "input/text/separator.h"
#include "support/memory.h"
#include "support/message.h"

/* Fewer rows than this show no pattern. */
enum { ENOUGH_ROWS = 10 };

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Such a column is taken as numbers, and so refused at its first cell, rather than left out. */
static bool has_wrapped_numbers(const preview *view, size_t body, size_t column)
{
    size_t count = 0;
    for (const preview_row *row = view->rows + body; row < view->rows + view->count; row++) {
        if (column >= view->width || !is_table_row(view, row) || row->kinds[column] != CELL_WORD)
            continue;
        if (count == ENOUGH_ROWS || !is_wrapped_number(row->record.cells[column]))
            break;
        count++;
    }
    return count == ENOUGH_ROWS ||
           (count > 0 && count == count_column(view, body, column).of[CELL_WORD]);
}

/* Without the mark of "#x y" and "//X Y Z". */
static text_span name_in(const record *header, size_t cell)
{
    const text_span name = trimmed(header->cells[cell]);
    text_span rest = name;
    const bool marked = cell == 0 && strip_prefix(&rest, (const char *const[]){"#", "//", NULL});
    return marked && rest.size > 0 && isalpha((unsigned char)*rest.text) ? rest : name;
}

static bool name_columns(const lines *text, const preview *view, table_top top, table *source)
{
    const record *header = top.fit == HEADER_ABSENT ? NULL : &view->rows[top.header].record;
    const size_t skipped = top.fit == HEADER_SHORT;
    if (header && header->fault)
        return fail("%s, line %zu: %s", text->name, header->line, header->fault);
    const size_t n_names = header ? skipped + header->filled : 0;
    const bool trusted =
        header && header->width + skipped < view->filled; /* the rows must fit it */
    table_add_columns(source, larger(trusted ? n_names : larger(n_names, view->filled), 1));
    source->has_header = header != NULL;

    for (size_t c = 0; c < source->n_columns; c++) {
        const cell_counts counts = count_column(view, top.body, c);
        const text_span name =
            c >= skipped && c < n_names ? name_in(header, c - skipped) : span_of("");
        if (header && name.size > 0) {
            free(source->names[c]);
            source->names[c] = format_text("%.*s", (int)name.size, name.text);
        }
        const bool is_counter =
            c == 0 && view->count >= top.body + ENOUGH_ROWS && counts_the_rows(view, top.body, c);
        const column_kind vacant =
            name.size > 0 && view->count > top.body ? COLUMN_UNOBSERVED : COLUMN_EMPTY;
        const bool numeric = is_numeric(counts) || has_wrapped_numbers(view, top.body, c);
        source->kinds[c] = !numeric ? (counts.of[CELL_WORD] ? COLUMN_TEXT : vacant)
                           : c == 0 && header && name.size == 0 ? COLUMN_INDEX
                           : is_counter                         ? COLUMN_COUNTER
                                                                : COLUMN_NUMBERS;
    }
    make_names_distinct(source);
    return true;
}

static cell_counts count_numbers(const preview *view, size_t body)
{
    cell_counts total = {0};
    for (size_t c = 0; c < view->width; c++) {
        const cell_counts counts = count_column(view, body, c);
        for (int kind = CELL_WHOLE; kind < N_CELL_KINDS && is_numeric(counts); kind++) {
            total.of[kind] += counts.of[kind];
            total.numbers += counts.of[kind];
        }
    }
    return total;
}

static bool refuse_unsure(const char *name, const preview *view, size_t body, cell_kind unsure)
{
    for (const preview_row *row = view->rows + body; row < view->rows + view->count; row++)
        for (size_t c = 0; c < row->record.width; c++)
            if (row->kinds[c] == unsure && is_table_row(view, row))
                return fail("%s, line %zu, column %zu: the mark in \"%.*s\" could be decimal or "
                            "stand between thousands; give --decimal point or --decimal comma",
                            name, row->record.line, c + 1, SPAN_FOR_MESSAGE(row->record.cells[c]));
    return false;
}

/* With no number to settle it, 1.234 is doubtful only beside semicolons, and 1,234 always. */
static bool find_decimal(const char *name, const preview *view, size_t body, char *decimal)
{
    const cell_counts total = count_numbers(view, body);
    *decimal = total.of[CELL_COMMA] > total.of[CELL_POINT] ? ',' : '.';
    if (total.of[CELL_COMMA] + total.of[CELL_POINT] > 0)
        return true;
    if (total.of[CELL_UNSURE_COMMA] > 0)
        return refuse_unsure(name, view, body, CELL_UNSURE_COMMA);
    if (total.of[CELL_UNSURE_POINT] > 0 && view->separator == ';')
        return refuse_unsure(name, view, body, CELL_UNSURE_POINT);
    return true;
}

/* Whether a row's numbers are three or more whole ones at even steps, as wavelengths are. */
static bool is_evenly_spaced(const preview_row *row)
{
    if (row->n_numbers < 3)
        return false;
    const size_t first = row->record.filled - row->n_numbers;
    const double step = whole_value(row, first + 1) - whole_value(row, first);
    for (size_t c = first + 1; c < row->record.filled; c++)
        if (whole_value(row, c) - whole_value(row, c - 1) != step)
            return false;
    return step != 0;
}

/* A first row of numbers that look like names is taken as data, but not above rows of fractions. */
static bool check_first_row(const char *name, const preview *view, size_t body)
{
    if (body + 1 >= view->count)
        return true;
    const preview_row *row = &view->rows[body];
    if (!could_be_names(row) && !is_evenly_spaced(row))
        return true;
    const size_t line = row->record.line;
    const cell_counts below = count_numbers(view, body + 1);
    if (body + ENOUGH_ROWS <= view->count && below.of[CELL_WHOLE] * 20 < below.numbers)
        return fail("%s, line %zu: these numbers could be data or the columns' names; give "
                    "--header none or --header %zu",
                    name, line, line);
    note("%s: line %zu is taken as data; if it names the columns, give --header %zu", name, line,
         line);
    return true;
}

static void note_skipped(const char *name, const preview *view, table_top top)
{
    name_list skipped = {0};
    for (size_t i = 0; i < (top.fit == HEADER_ABSENT ? top.body : top.header); i++)
        if (!view->rows[i].record.comment)
            name_list_add_number(&skipped, view->rows[i].record.line);
    if (skipped.count > 0)
        note("%s: skipped line%s %s, above the table", name, plural(skipped.count), skipped.text);
    if (top.has_units)
        note("%s: skipped line %zu as units; if it names the columns, give --header %zu", name,
             view->rows[top.header + 1].record.line, view->rows[top.header + 1].record.line);
}

static bool check_not_all_text(const char *name, const record *first, const table *source)
{
    for (size_t c = 0; c < source->n_columns; c++)
        if (source->kinds[c] != COLUMN_TEXT)
            return true;
    return first->width == 0 ||
           fail("%s has no rows of numbers: line %zu starts with the cell \"%.*s\"; see "
                "--separator and --na-values",
                name, first->line, SPAN_FOR_MESSAGE(first->cells[0]));
}

static bool describe(const lines *text, const preview *view, const dialect *given, layout *found,
                     table *source)
{
    const size_t header_line = given->header_line == HEADER_NONE ? 0 : given->header_line;
    if (header_line && (view->count == 0 || view->rows[0].record.line != header_line))
        return fail("%s: there is nothing on line %zu, which --header names", text->name,
                    header_line);
    if (view->count == 0)
        return fail("%s is empty", text->name);
    if (view->width == 0 && view->rows[0].record.fault)
        return fail("%s, line %zu: %s", text->name, view->rows[0].record.line,
                    view->rows[0].record.fault);

    const table_top top = find_top(view, given->header_line);
    const bool headed = top.fit != HEADER_ABSENT;
    const record first = top.body < view->count ? view->rows[top.body].record : (record){0};
    *found = (layout){
        .separator = view->separator,
        .decimal = given->decimal,
        .header_line = headed ? view->rows[top.header].record.line : 0,
        .first_line = first.line == 0              ? SIZE_MAX
                      : headed && view->width == 1 ? first.line - first.n_above
                      : headed && first.empty_from ? first.empty_from
                                                   : first.line,
        .max_width = larger(view->width, headed ? view->rows[top.header].record.width : 0),
    };
    note_skipped(text->name, view, top);
    if (!name_columns(text, view, top, source) || !check_not_all_text(text->name, &first, source) ||
        (!headed && !given->header_line && !check_first_row(text->name, view, top.body)) ||
        (!headed && !given->separator && !given->decimal &&
         !check_commas(text->name, view, top.body)) ||
        (!given->decimal && !find_decimal(text->name, view, top.body, &found->decimal)))
        return false;
    if (source->n_columns == 1 && !given->decimal && found->decimal == ',')
        note("%s is taken as one column with decimal commas; if it has two, give --separator comma",
             text->name);
    source->n_previewed = view->whole_file ? 0 : view->count - top.body;
    return true;
}

bool find_layout(lines *text, const dialect *given, layout *found, table *source)
{
    preview view;
    const bool ok = preview_best(&view, text, given) && describe(text, &view, given, found, source);
    preview_free(&view);
    return ok;
}
