/* The whole search for one k and form. */
#ifndef BMX_SEARCH_SINGLE_H
#define BMX_SEARCH_SINGLE_H

#include "mixture/search/search.h"

/* Gives a model for EM to finish, or null if no start has a density. `n_passes` gets about how many
 * passes over all the rows it cost. */
bmx_status bmx_search_single(const bmx_search_plan *plan, const bmx_job *job,
                             const bmx_limits *limits, bmx_model **model, size_t *n_passes);

#endif
