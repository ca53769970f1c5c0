#include "input/text/odd_rows.h"

#include <string.h>

#include "input/text/number.h"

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
bool is_comment(const table *source, const layout *form, const record *row)
{
    const bool labelled = source->kinds[0] == COLUMN_TEXT && form->separator != ' ';
    if (fits(source, form, row))
        return row->comment && !labelled;
    const bool has_hash = row->cells[0].size > 0 && row->cells[0].text[0] == '#';
    return row->comment || (has_hash && !(labelled && has_later_number(row)));
}

bool repeats_header(const table *source, const record *row)
{
    for (size_t c = 0; c < source->used.count; c++) {
        const size_t column = source->used.indices[c];
        if (column >= row->width ||
            !span_is_one_of(row->cells[column], (const char *const[]){source->names[column], NULL}))
            return false;
    }
    return source->has_header;
}

bool is_remark(const table *source, const layout *form, const record *row, bool spaced)
{
    const text_span first = row->cells[0];
    const bool apart = row->n_above > 0 && !spaced;
    if (source->n_columns == 1)
        return false;
    if (source->kinds[0] != COLUMN_TEXT)
        return apart || row->filled == 1;
    /* Where rows start with a word too, it takes more. */
    return row->filled == 1
               ? apart || *first.text == '('
               : apart && !fits(source, form, row) && memchr(first.text, ':', first.size);
}

bool starts_as_number(const record *row)
{
    const text_span first = row->cells[0];
    return is_number(first.text, first.size) ||
           (first.size > 0 && strchr("0123456789+-.", *first.text));
}
