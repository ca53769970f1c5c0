/* Scoring and ranking the fits. */
#ifndef BMX_SELECT_TABLE_H
#define BMX_SELECT_TABLE_H

#include "mixture/search/search.h"

/* Makes the selection from copies of the cells' fits to `rows`, which the workers has open. */
bmx_status bmx_tabulate(const bmx_grid *grid, const bmx_workers *workers, const bmx_rows *rows,
                        bmx_selection **selection);

#endif
