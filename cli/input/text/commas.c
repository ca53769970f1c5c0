#include "input/text/commas.h"

#include <ctype.h>
#include <stdint.h>

#include "support/message.h"

/* With as many rows as this, the last digits of fractions show themselves. */
enum { ENOUGH_ROWS = 30, MANY_DIGITS = 6 };

/* What the cells in the second, fourth, ... columns look like. */
typedef struct {
    size_t n_rows, shortest, longest;
    unsigned last_digits; /* a bit for each */
    const record *padded; /* a row in which one starts with a needless zero */
} fractions;

static bool is_digits(text_span cell)
{
    for (size_t i = 0; i < cell.size; i++)
        if (!isdigit((unsigned char)cell.text[i]))
            return false;
    return cell.size > 0;
}

/* False if some cell could not be half of a number with a decimal comma. */
static bool add_row(fractions *seen, const preview_row *row)
{
    seen->n_rows++;
    for (size_t c = 1; c < row->record.width; c += 2) {
        const text_span cell = row->record.cells[c];
        if (row->kinds[c - 1] != CELL_WHOLE || !is_digits(cell))
            return false;
        seen->shortest = cell.size < seen->shortest ? cell.size : seen->shortest;
        seen->longest = cell.size > seen->longest ? cell.size : seen->longest;
        seen->last_digits |= 1U << (cell.text[cell.size - 1] - '0');
        if (!seen->padded && cell.size > 1 && cell.text[0] == '0')
            seen->padded = &row->record;
    }
    return true;
}

bool check_commas(const char *name, const preview *view, size_t body)
{
    if (view->separator != ',' || view->width == 0 || view->width % 2 != 0)
        return true;
    fractions seen = {.shortest = SIZE_MAX};
    for (const preview_row *row = view->rows + body; row < view->rows + view->count; row++)
        if (is_table_row(view, row) && !add_row(&seen, row))
            return true;
    if (view->width > 2 && seen.padded)
        return fail("%s, line %zu: some commas seem to be decimal marks; save the table with "
                    "another separator or, if these are %zu whole numbers, give --separator comma",
                    name, seen.padded->line, view->width);
    /* Fractions are written to one length, or else without zeros at the end. */
    const bool uneven = seen.shortest < seen.longest, long_enough = seen.n_rows >= ENOUGH_ROWS;
    if (view->width > 2 || seen.n_rows == 0 || (uneven && seen.last_digits & 1))
        return true;
    if (long_enough && (uneven || seen.longest == 1) &&
        __builtin_popcount(seen.last_digits) >= MANY_DIGITS)
        return fail("%s, line %zu: each line could be two whole numbers or one with a decimal "
                    "comma; give --separator comma or --decimal comma",
                    name, view->rows[body].record.line);
    note("%s is taken as two columns; if it is one, give --decimal comma", name);
    return true;
}
