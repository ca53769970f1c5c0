/* Between a start and the exact passes: sweeps, where the rows are many. */
#ifndef BMX_MIXTURE_APPROACH_H
#define BMX_MIXTURE_APPROACH_H

#include "mixture/fit/restarts.h"

/* The surrogate's steps are not counted as passes, so they cannot be held to a budget. */
static inline bool bmx_allows_surrogate(const bmx_fit_options *options)
{
    return options->max_iter == BMX_MAX_ITER_AUTO;
}

/* Makes the sweeps that the record has due, having planned them first if it `is_new`. The observer
 * hears BMX_EVENT_WORKING before each. */
bmx_status bmx_approach(const bmx_restarts *restarts, bool is_new, bmx_em *em, bmx_record *record,
                        const bmx_observer *observer);

#endif
