/* Finding a table's limits from the resolution of its columns. */
#ifndef BMX_MIXTURE_RESOLUTION_H
#define BMX_MIXTURE_RESOLUTION_H

#include "mixture/init/columns.h"
#include "mixture/m_step/limits.h"

/* Takes a sample that depends on no seed. The limits for matrices are only set if asked for.
 * Free limits->columns whatever this returns. */
bmx_status bmx_find_limits(const bmx_job *job, bool matrices, double reg_covar, bmx_limits *limits);

/* Sets limits->least_errors, for rows that have errors. */
bmx_status bmx_find_least_errors(const bmx_job *job, const bmx_limits *limits);

/* bmx_find_limits() without rows to look at: from the floors that a model carries, if any, and the
 * columns' means and variances. */
bmx_status bmx_carried_limits(const bmx_model *model, const bmx_columns *columns, double n_rows,
                              double reg_covar, bmx_limits *limits);

#endif
