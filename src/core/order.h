/* Putting values in order. None may be NaN. */
#ifndef BMX_ORDER_H
#define BMX_ORDER_H

#include <stddef.h>

void bmx_sort(double *values, size_t count);

/* The quantile between the nearest two of at least two values, which it shuffles. */
double bmx_quantile(double *values, size_t count, double fraction);

#endif
