/* Scoring and ranking the fits. */
#ifndef BMX_SELECT_TABLE_H
#define BMX_SELECT_TABLE_H

#include "bellmix/select.h"
#include "mixture/search/search.h"

/* Makes the selection from copies of the cells' fits to `rows`, which the workers has open. */
bmx_status bmx_tabulate(const bmx_search *search, const bmx_select_options *options,
                        const bmx_workers *workers, const bmx_rows *rows,
                        bmx_selection **selection);

#endif
