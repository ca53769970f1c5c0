/* Taking a search's fits to their ends, on all the rows. */
#ifndef BMX_SELECT_FINISH_H
#define BMX_SELECT_FINISH_H

#include "bellmix/select.h"
#include "mixture/search/search.h"

/* `all` has the rows open. */
bmx_status bmx_finish_cells(bmx_search *search, const bmx_select_options *options,
                            const bmx_workers *all);

#endif
