#include "input/text/top.h"

#include <string.h>

#include "support/message.h"

/* With as many rows as this, the last digits of fractions show themselves. */
enum { ENOUGH_ROWS = 30, MANY_DIGITS = 6 };

bool check_commas(const char *name, const preview *view, size_t body)
{
    if (view->separator != ',' || view->width == 0 || view->width % 2 != 0)
        return true;
    size_t n_rows = 0, shortest = SIZE_MAX, longest = 0, padded_line = 0;
    unsigned last_digits = 0; /* a bit for each */
    for (const preview_row *row = view->rows + body; row < view->rows + view->count; row++) {
        n_rows += is_table_row(view, row);
        for (size_t c = 1; c < view->width && is_table_row(view, row); c += 2) {
            const text_span cell = row->record.cells[c]; /* a fraction, if the comma is decimal */
            if (row->kinds[c - 1] != CELL_WHOLE || cell.size == 0 ||
                strspn(cell.text, "0123456789") != cell.size)
                return true;
            shortest = cell.size < shortest ? cell.size : shortest;
            longest = cell.size > longest ? cell.size : longest;
            last_digits |= 1U << (cell.text[cell.size - 1] - '0');
            if (!padded_line && cell.size > 1 && cell.text[0] == '0')
                padded_line = row->record.line;
        }
    }
    if (view->width > 2 && padded_line)
        return fail("%s, line %zu: some commas seem to be decimal marks; save the table with "
                    "another separator or, if these are %zu whole numbers, give --separator comma",
                    name, padded_line, view->width);
    /* Fractions are written to one length, or else without zeros at the end. */
    const bool uneven = shortest < longest, long_enough = n_rows >= ENOUGH_ROWS;
    if (view->width > 2 || n_rows == 0 || (uneven && last_digits & 1))
        return true;
    if (long_enough && (uneven || longest == 1) && __builtin_popcount(last_digits) >= MANY_DIGITS)
        return fail("%s, line %zu: each line could be two whole numbers or one with a decimal "
                    "comma; give --separator comma or --decimal comma",
                    name, view->rows[body].record.line);
    note("%s is taken as two columns; if it is one, give --decimal comma", name);
    return true;
}
