/* Tables that join equally spaced points on the curve. */
#ifndef BMX_FIXED_UNIFORM_H
#define BMX_FIXED_UNIFORM_H

#include "fixed/outline.h"
#include "fixed/table.h"

/* `count` is at least 3. The table has fewer segments if the span has no room for so many. */
bmx_status bmx_uniform_table(bmx_curve *curve, const bmx_outline *outline, size_t count,
                             bmx_pwl *table);

#endif
