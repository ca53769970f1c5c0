/* The start of a fit in which some rows' components are known. */
#ifndef BMX_SEARCH_LABELS_H
#define BMX_SEARCH_LABELS_H

#include "mixture/init/columns.h"
#include "mixture/search/trial.h"

/* Replaces a model that was made without the labels by the best of a few that heed them. The
 * track's job has the groups. */
bmx_status bmx_heed_labels(const bmx_track *track, const bmx_columns *columns, bmx_model **model);

#endif
