/* Summing many sets of rows, on any back end. */
#ifndef BMX_MIXTURE_SETS_H
#define BMX_MIXTURE_SETS_H

#include "backend/sets.h"

/* Checks the caller's array of rows, and makes a copy for bmx_sets, to be released by free(). */
bmx_status bmx_import_sets(const bmx_rows *theirs, size_t n_sets, const bmx_compute *compute,
                           size_t d, bmx_rows **sets);

/* Hands every set's sums to sets->take. If that refuses them, they have overflowed. */
bmx_status bmx_sum_sets(const bmx_sets *sets);

#endif
