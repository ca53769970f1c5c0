/* A model beyond those that EM has made, for an accelerator to propose. */
#ifndef BMX_MIXTURE_EXTRAPOLATE_H
#define BMX_MIXTURE_EXTRAPOLATE_H

#include "mixture/em/driver.h"

/* No weight or variance falls below this fraction of what it was. */
#define BMX_LEAST_KEPT 0.25

/* Sets em->spare to model + the sum over i of steps[i] (model - earlier[i]). Whatever is frozen, or
 * would not be valid, stays as in the model. `scratch` holds bmx_covariance_scratch() values. */
void bmx_extrapolate(const bmx_em *em, size_t count, bmx_model *const *earlier, const double *steps,
                     double *scratch);

/* Moves `trail` this fraction of its way to `latest`, which has no loadings. It is then fit only to
 * be an earlier model above. */
void bmx_follow(const bmx_model *latest, double fraction, bmx_model *trail);

#endif
