/* Telling the lines of a text table that are certain to be no data from those that may be. */
#ifndef CLI_ODD_ROWS_H
#define CLI_ODD_ROWS_H

#include <math.h>

#include "input/text/layout.h"

/* Whether the row has a cell for each column, and nothing in any others. */
static inline bool fits(const table *source, const layout *found, const record *row)
{
    return row->filled == source->n_columns ||
           (row->filled < source->n_columns && row->width >= source->n_columns &&
            row->width <= found->max_width);
}

/* For a marked row. */
bool is_comment(const table *source, const layout *found, const record *row);

/* As in files that were joined. */
bool repeats_header(const table *source, const record *row);

/* Whether a line that is no sound row is a remark, provided that no rows follow. `apart` says that
 * an empty line or another remark sets it off. */
bool is_remark(const table *source, const layout *found, const record *row, bool apart);

/* Whether several lines of the record would be rows, were quotation marks ordinary text. */
bool swallows_rows(const table *source, const layout *found, const record *row);

/* Of a column's values so far. */
typedef struct {
    double count, sum, squares, low, high;
} column_total;

static inline void add_to_totals(column_total *restrict totals, const double *values, size_t count)
{
    for (size_t c = 0; c < count; c++) {
        const double x = values[c];
        const column_total t = totals[c];
        if (!isnan(x))
            totals[c] = (column_total){t.count + 1, t.sum + x, t.squares + x * x,
                                       x < t.low ? x : t.low, x > t.high ? x : t.high};
    }
}

/* Those from STATISTIC_MIN on could as well be a row's values, or cannot be checked. */
typedef enum {
    STATISTIC_NONE,
    STATISTIC_SUM,
    STATISTIC_MEAN,
    STATISTIC_SD,
    STATISTIC_MIN,
    STATISTIC_MAX,
    STATISTIC_COUNT,
    STATISTIC_OTHER
} statistic;

/* What a word such as Total or SD names. Unless `anywhere`, only a sum or mean in the first cell.
 */
statistic find_statistic(const record *row, bool anywhere);

typedef enum { MATCH_NONE, MATCH_SOME, MATCH_ALL } agreement;

/* How many of [count] `values`, which are NaN where the row has no number, are that statistic of
 * their columns, to the digits shown. With STATISTIC_NONE it is all or none: they must be sums, and
 * one too large for that to be chance. */
agreement compare_totals(statistic named, const column_total *totals, const double *values,
                         size_t count);

#endif
