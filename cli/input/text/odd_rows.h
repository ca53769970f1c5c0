/* Telling the rows of a text table that are not data from those that are broken. */
#ifndef CLI_ODD_ROWS_H
#define CLI_ODD_ROWS_H

#include "input/text/layout.h"
#include "input/text/records.h"

/* Whether the row has a cell for each column, and nothing in any others. */
static inline bool fits(const table *source, const layout *form, const record *row)
{
    return row->filled == source->n_columns ||
           (row->filled < source->n_columns && row->width >= source->n_columns &&
            row->width <= form->max_width);
}

bool is_comment(const table *source, const layout *form, const record *row);

/* As in files that were joined. */
bool repeats_header(const table *source, const record *row);

/* Whether a row near the end could begin a footer. `spaced` says that the rows above have empty
 * lines between them too. */
bool is_remark(const table *source, const layout *form, const record *row, bool spaced);

/* Part of a number counts too, as in a file that was cut short. Such a row is no remark. */
bool starts_as_number(const record *row);

#endif
