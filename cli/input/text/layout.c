#include "input/text/layout.h"

#include <math.h>

#include "input/table/names.h"
#include "input/text/number.h"
#include "input/text/top.h"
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

static bool has_distinct_wholes(const preview *view, size_t body, size_t column)
{
    json_t *seen = json_object();
    size_t count = 0;
    for (const preview_row *row = view->rows + body; row < view->rows + view->count; row++) {
        if (!is_table_row(view, row) || row->kinds[column] < CELL_WHOLE)
            continue;
        const text_span cell = row->record.cells[column]; /* as text, since float64 is too short */
        double value;
        read_cell(cell, row->kinds[column] == CELL_COMMA ? ',' : '.', &value);
        if (value == floor(value))
            json_object_setn_nocheck(seen, cell.text, cell.size, json_null());
        count++;
    }
    const bool distinct = json_object_size(seen) == count;
    json_decref(seen);
    return distinct;
}

static column_kind kind_of_column(const preview *view, size_t body, const table *source, size_t c)
{
    const cell_counts counts = count_column(view, body, c);
    if (counts.numbers + counts.of[CELL_WORD] == 0)
        return !source->unnamed[c] && view->count > body ? COLUMN_UNOBSERVED : COLUMN_EMPTY;
    if (!is_numeric(counts))
        return has_wrapped_numbers(view, body, c) ? COLUMN_NUMBERS : COLUMN_TEXT;
    if (c == 0 && source->has_header && source->unnamed[c])
        return COLUMN_INDEX;
    if (counts_the_rows(view, body, c) >= ENOUGH_ROWS)
        return COLUMN_COUNTER;
    const bool named_so = !source->unnamed[c] && names_an_identifier(source->names[c]);
    return named_so && has_distinct_wholes(view, body, c) ? COLUMN_IDENTIFIER : COLUMN_NUMBERS;
}

static bool add_columns(const preview *view, table_top top, table *source)
{
    const record *header = top.fit == HEADER_ABSENT ? NULL : &view->rows[top.header].record;
    const size_t skipped = top.fit == HEADER_SHORT, n_names = header ? skipped + header->filled : 0;
    if (header && header->fault)
        return fail("%s, line %zu: %s", source->name, header->line, header->fault);
    const bool trusted =
        header && header->width + skipped < view->filled; /* the rows must fit it */
    for (size_t c = 0; c < larger(trusted ? n_names : larger(n_names, view->filled), 1); c++) {
        const text_span copy =
            c >= skipped && c < n_names ? copy_cell(header, c - skipped) : (text_span){0};
        text_span name = copy; /* without the mark of "#x y" and "//X Y Z" */
        if (c == 0 && header && header->marked)
            strip_prefix(&name, WORDS("#", "//"));
        table_add_column(source, name, COLUMN_NUMBERS);
        free((char *)copy.text);
    }
    source->has_header = header != NULL;
    return true;
}

/* Over the numeric columns. `mixed` says that one has both whole numbers and the likes of 1.234. */
static cell_counts count_numbers(const preview *view, size_t body, bool *mixed)
{
    cell_counts total = {0};
    for (size_t c = 0; c < view->width; c++) {
        const cell_counts counts = count_column(view, body, c);
        for (int kind = CELL_WHOLE; kind < N_CELL_KINDS && is_numeric(counts); kind++) {
            total.of[kind] += counts.of[kind];
            total.numbers += counts.of[kind];
            *mixed |= counts.of[CELL_WHOLE] > 0 && counts.of[CELL_UNSURE_POINT] > 0;
        }
    }
    return total;
}

bool refuse_unsure(const char *name, const record *row, size_t column)
{
    return fail("%s, line %zu, column %zu: the mark in \"%.*s\" could be decimal or stand between "
                "thousands; give --decimal point or --decimal comma",
                name, row->line, column + 1, SPAN_FOR_MESSAGE(row->cells[column]));
}

/* With no number to settle it, 1,234 is doubtful. So is 1.234 between semicolons, or among whole
 * numbers; between commas, only with a zero at its end, which nobody who writes 950 would print. */
static bool find_decimal(const char *name, const preview *view, size_t body, layout *found)
{
    bool mixed = false;
    const cell_counts total = count_numbers(view, body, &mixed);
    found->form.decimal = total.of[CELL_COMMA] > total.of[CELL_POINT] ? ',' : '.';
    if (total.of[CELL_COMMA] + total.of[CELL_POINT] > 0)
        return true;
    found->unsettled = view->separator != ',' && total.of[CELL_UNSURE_POINT] == 0;
    for (const preview_row *row = view->rows + body; row < view->rows + view->count; row++) {
        for (size_t c = 0; c < row->record.width && is_table_row(view, row); c++) {
            const text_span cell = row->record.cells[c];
            const bool doubtful =
                row->kinds[c] == CELL_UNSURE_POINT
                    ? view->separator == ';' ||
                          (mixed && (view->separator != ',' || cell.text[cell.size - 1] == '0'))
                    : row->kinds[c] == CELL_UNSURE_COMMA;
            if (doubtful && total.of[row->kinds[c]] > 0)
                return refuse_unsure(name, &row->record, c);
        }
    }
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
    const cell_counts below = count_numbers(view, body + 1, &(bool){0});
    if (body + ENOUGH_ROWS <= view->count && below.of[CELL_WHOLE] * 20 < below.numbers)
        return fail("%s, line %zu: these numbers could be data or the columns' names; give "
                    "--header none or --header %zu",
                    name, line, line);
    note("%s: line %zu is taken as data; if it names the columns, give --header %zu", name, line,
         line);
    return true;
}

/* Notes the titles and units, and gives the place after them and the header. */
static line_position skip_top(const lines *text, const preview *view, table_top top)
{
    name_list titles = {0};
    for (size_t i = 0; i < (top.fit == HEADER_ABSENT ? top.body : top.header); i++)
        if (!view->rows[i].record.comment && !view->rows[i].record.marked)
            name_list_add_number(&titles, view->rows[i].record.line);
    if (titles.count > 0)
        note("%s: skipped line%s %s, above the table", text->name, plural(titles.count),
             titles.text);
    if (top.has_units)
        note("%s: skipped line %zu as units; if it names the columns, give --header %zu",
             text->name, view->rows[top.body - 1].record.line,
             view->rows[top.body - 1].record.line);
    if (top.fit != HEADER_ABSENT)
        return view->rows[top.body - 1].record.end;
    /* Where rows start with text, the reader may yet find rows among the marked lines. */
    const bool labelled = !is_numeric(count_column(view, top.body, 0));
    return titles.count > 0 || (top.body > 0 && !labelled) ? view->rows[top.body].record.start
                                                           : text->at;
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

static bool describe(lines *text, const preview *view, layout *found, table *source)
{
    const dialect given = found->form;
    const size_t header_line = given.header_line == HEADER_NONE ? 0 : given.header_line;
    if (header_line && (view->count == 0 || view->rows[0].record.line != header_line))
        return fail("%s: there is nothing on line %zu, which --header names", text->name,
                    header_line);
    if (view->count == 0)
        return fail("%s is empty", text->name);

    found->declared = source->n_columns > 0;
    const table_top top = found->declared ? (table_top){0} : find_top(view, given.header_line);
    text->at = skip_top(text, view, top);
    const record *header = top.fit == HEADER_ABSENT ? NULL : &view->rows[top.header].record;
    const record first = top.body < view->count ? view->rows[top.body].record : (record){0};
    found->form.separator = source->separator = view->separator;
    found->form.header_line = header ? header->line : 0;
    found->max_width = larger(view->width, header ? header->width : 0);
    source->n_previewed = view->whole_file ? 0 : view->count - top.body;
    if (!found->declared && !add_columns(view, top, source))
        return false;
    for (size_t c = 0; c < source->n_columns; c++) {
        const column_kind kind = kind_of_column(view, top.body, source, c);
        if (source->kinds[c] == COLUMN_NUMBERS && !(found->declared && kind == COLUMN_TEXT))
            source->kinds[c] = kind;
    }
    make_names_distinct(source);
    if (!check_not_all_text(text->name, &first, source) ||
        (!header && !given.header_line && !check_first_row(text->name, view, top.body)) ||
        (!header && !given.separator && !given.decimal &&
         !check_commas(text->name, view, top.body)) ||
        (!given.decimal && !find_decimal(text->name, view, top.body, found)))
        return false;
    source->decimal = found->form.decimal;
    if (source->n_columns == 1 && !given.decimal && source->decimal == ',')
        note("%s is taken as one column with decimal commas; if it has two, give --separator comma",
             text->name);
    return true;
}

bool find_layout(lines *text, layout *found, table *source)
{
    preview view = {0};
    const bool ok = read_preamble(text, &found->form, source) &&
                    preview_best(&view, text, &found->form) && describe(text, &view, found, source);
    preview_free(&view);
    return ok;
}
