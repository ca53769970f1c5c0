/* Putting values in order. None may be NaN. */
#ifndef BMX_ORDER_H
#define BMX_ORDER_H

#include <stddef.h>
#include <stdint.h>

void bmx_sort(double *values, size_t count);

/* The value that sorting would put at `rank`. Leaves it there, with none greater before it and none
 * less after it. */
double bmx_select_rank(double *values, size_t count, size_t rank);

/* The quantile between the nearest two of at least two values, which it shuffles. */
double bmx_quantile(double *values, size_t count, double fraction);

/* Sets [count] `order` to the indices of `groups`, group by group and rising within each. Group g
 * is at [starts[g], starts[g + 1]), of [n_groups + 1] `starts`. A negative one means the last. */
void bmx_order_by_group(const int64_t *groups, size_t count, size_t n_groups, size_t *order,
                        size_t *starts);

#endif
