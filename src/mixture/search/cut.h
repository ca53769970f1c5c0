/* Starts of two components for rows that one Gaussian describes. */
#ifndef BMX_SEARCH_CUT_H
#define BMX_SEARCH_CUT_H

#include "mixture/search/starts.h"

/* Adds `count` of them, of several kinds in turn. The rows are float64 and have weights. */
bmx_status bmx_start_by_cutting(bmx_starts *starts, const bmx_rows *rows, const bmx_model *one,
                                size_t count);

#endif
