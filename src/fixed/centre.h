/* Taking up the slack that the greatest error leaves in other segments. */
#ifndef BMX_FIXED_CENTRE_H
#define BMX_FIXED_CENTRE_H

#include "fixed/corridor.h"
#include "fixed/table.h"

/* Moves bases up or down where that lessens their own segment's error. The table stays as monotone
 * as it was, and keeps its tails. */
bmx_status bmx_centre_segments(bmx_curve *curve, const bmx_corridor *corridor, bmx_pwl *table);

#endif
