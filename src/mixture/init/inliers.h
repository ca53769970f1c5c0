/* A sample of the rows without their gross outliers, which would spoil a start. */
#ifndef BMX_MIXTURE_INLIERS_H
#define BMX_MIXTURE_INLIERS_H

#include "mixture/init/subset.h"
#include "mixture/m_step/limits.h"

/* Starts as all zero, and must not move. */
typedef struct {
    bmx_subset rows;
    double *box; /* [2][d] each column's range, gross outliers apart */
} bmx_inliers;

/* bmx_find_limits(), for models of the family. If that is robust, the limits come from the inliers
 * and point to them, and its noise gets their box unless it has one. They depend on no seed, and
 * hold at least k rows. Close them whatever this returns. */
bmx_status bmx_find_family_limits(const bmx_job *job, bool matrices, double reg_covar,
                                  bmx_family family, size_t k, bmx_inliers *inliers,
                                  bmx_limits *limits);

void bmx_inliers_close(bmx_inliers *inliers);

#endif
