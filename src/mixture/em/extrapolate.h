/* A model beyond those that EM has made, for an accelerator to propose. */
#ifndef BMX_MIXTURE_EXTRAPOLATE_H
#define BMX_MIXTURE_EXTRAPOLATE_H

#include "mixture/m_step/m_step.h"

/* No weight or variance falls below this fraction of what it was. */
#define BMX_LEAST_KEPT 0.25

/* Sets `out` to latest + the sum over i of steps[i] (latest - earlier[i]). Whatever is frozen, or
 * would not be valid, stays as in `latest`. `scratch` holds bmx_covariance_scratch() values. */
void bmx_extrapolate(const bmx_m_step *m_step, const bmx_model *latest, size_t count,
                     bmx_model *const *earlier, const double *steps, double *scratch,
                     bmx_model *out);

#endif
