/* Putting values in order. None may be NaN. */
#ifndef BMX_ORDER_H
#define BMX_ORDER_H

#include <stddef.h>

void bmx_sort(double *values, size_t count);

/* The value that sorting would put at `rank`. Leaves it there, with none greater before it and none
 * less after it. */
double bmx_select_rank(double *values, size_t count, size_t rank);

/* The quantile between the nearest two of at least two values, which it shuffles. */
double bmx_quantile(double *values, size_t count, double fraction);

#endif
