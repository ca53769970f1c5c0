/* The covariances of a constrained form, from the scatters, with the floors under those. */
#ifndef BMX_MIXTURE_CONSTRAINED_H
#define BMX_MIXTURE_CONSTRAINED_H

#include "mixture/m_step/m_step.h"

/* step->next arrives with its weights and means, and with the scatters as its covariances,
 * behind which are [k] `counts` of rows.
 * Constrains and factors those. If that cannot be done, sets `failed` to the component at fault. */
bmx_status bmx_estimate_constrained(const bmx_m_step *m_step, bmx_step *step, const double *counts,
                                    size_t *failed);

#endif
