/* Whether a model can be scored about one origin for all its components.
 *
 * About a shared origin, scoring needs no subtraction for each component. The rounding error then
 * grows with |mean - origin|, measured in the component's own standard deviations. */
#ifndef BMX_CPU_ORIGIN_H
#define BMX_CPU_ORIGIN_H

#include "backend/backend.h"

/* Up to here, the direct form is the quickest for any covariance type. */
enum { BMX_FEW_COLUMNS = 4 };

/* Weights are taken relative to this, so that tiny or unnormalised ones still have a sum. */
double bmx_largest_log_weight(const bmx_mixture *m);

/* The mixture's mean, rounded to float if `float32`. */
void bmx_find_origin(const bmx_mixture *m, bool float32, double *origin);

/* Whether components [begin, end) are near enough to the origin for that precision. */
bool bmx_is_near_origin(const bmx_mixture *m, size_t begin, size_t end, const double *origin,
                        bool float32);

#endif
