/* The true error of a table. */
#ifndef BMX_FIXED_MEASURE_H
#define BMX_FIXED_MEASURE_H

#include "fixed/outline.h"
#include "fixed/table.h"

bmx_status bmx_measure(bmx_curve *curve, const bmx_outline *outline, const bmx_pwl *table,
                       bmx_pwl_error *error);

#endif
