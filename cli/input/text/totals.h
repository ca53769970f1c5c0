/* Knowing a row that sums up those above it. */
#ifndef CLI_TOTALS_H
#define CLI_TOTALS_H

#include <math.h>

#include "input/text/records.h"

/* Of a column's values so far. Starts as all zero. */
typedef struct {
    double sum, largest;
    size_t count;
} column_total;

static inline void add_to_total(column_total *total, double value)
{
    total->sum += value;
    total->largest = fabs(value) > total->largest ? fabs(value) : total->largest;
    total->count++;
}

/* Whether the first cell is a word such as Total or Mean. */
bool has_totals_label(const record *row);

/* In these, `values` has NaN where the row has no number. For a row with such a label: whether
 * most of its numbers are sums or means, to the digits that are commonly shown. */
bool sums_up(const column_total *totals, const double *values, size_t count);

/* For any row: whether all its numbers are sums, and one is too large for that to be chance. */
bool is_plainly_sums(const column_total *totals, const double *values, size_t count);

#endif
