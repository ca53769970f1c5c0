/* Rows that share one pattern of missing values are complete rows of the marginal model. Under each
 * component, their missing values are a linear function of them plus noise, so sums over the
 * observed columns give the expected sums over all. */
#ifndef BMX_MIXTURE_EXPECTED_STATS_H
#define BMX_MIXTURE_EXPECTED_STATS_H

#include "mixture/model/reorder.h"

/* A mixture, seen through one pattern. If nothing is missing, the last two may be null. */
typedef struct {
    const bmx_mixture *whole;
    bmx_split split;
    bmx_mixture marginal;
    bmx_model *storage; /* what `marginal` points into, but for the weights */
    double *reordered;  /* the factors, if they are matrices */
} bmx_projection;

/* Close the projection whatever this returns. */
bmx_status bmx_project(const bmx_mixture *mixture, bmx_split split, const bmx_compute *compute,
                       bmx_projection *projection);

void bmx_projection_close(bmx_projection *projection);

/* Adds to `sums`, about its own centres, the expected sums of the rows behind `observed`. Unless
 * the pass is hard, sums are matrices if the mixture's covariances are. */
bmx_status bmx_add_expected_sums(const bmx_projection *projection, const bmx_pass *pass,
                                 const bmx_sums *observed, const bmx_compute *compute,
                                 bmx_sums *sums);

#endif
