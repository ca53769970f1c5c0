/* A model beyond those that EM has made, for an accelerator to propose. */
#ifndef BMX_MIXTURE_EXTRAPOLATE_H
#define BMX_MIXTURE_EXTRAPOLATE_H

#include "mixture/em/driver.h"

/* No weight or variance falls below this fraction of what it was. */
#define BMX_LEAST_KEPT 0.25

/* Sets em->spare to model + the sum over i of steps[i] (model - earlier[i]). Whatever is frozen, or
 * would not be valid, stays as in the model. So does a matrix that would be left with less than
 * `least_pivot` of some column's variance given the earlier ones. */
bmx_status bmx_extrapolate(const bmx_em *em, size_t count, bmx_model *const *earlier,
                           const double *steps, double least_pivot);

/* Moves `trail` this fraction of its way to `latest`, which has no loadings. It is then fit only to
 * be an earlier model above. */
void bmx_follow(const bmx_model *latest, double fraction, bmx_model *trail);

#endif
