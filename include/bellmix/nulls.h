/* Finding codes such as -999 that stand for missing values. docs/missing-values.md lists them. */
#ifndef BELLMIX_NULLS_H
#define BELLMIX_NULLS_H

#include "bellmix/rows.h"

#define BMX_NULL_STATE 5 /* doubles for each column */

/* Sets [d] `nulls` to each column's null value, or to 0 if it has none. A null value is one of the
 * customary codes that lies more than 2.5 times as far from zero as any ordinary value on its side
 * of zero, in a column that has ordinary values. Of several, the farthest negative one is given.
 *
 * The rows are on the host, have no source, and may be of any bmx_dtype. NaN and rows of weight 0
 * are passed over. They are read once, on one thread, and nothing is allocated.
 *
 * `state` may be null. Otherwise it is [d][BMX_NULL_STATE], starts as zeros, and carries what has
 * been seen from block to block: `nulls` is then for all the rows so far. States of separate blocks
 * merge by their elementwise maximum, and a call with no rows reads the result. */
BMX_API bmx_status bmx_find_nulls(const bmx_rows *rows, double *state, double *nulls);

#endif
