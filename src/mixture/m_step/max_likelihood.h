/* The maximum-likelihood M-step, on which the variational and stepwise ones build. */
#ifndef BMX_MIXTURE_MAX_LIKELIHOOD_H
#define BMX_MIXTURE_MAX_LIKELIHOOD_H

#include "mixture/m_step/m_step.h"

bmx_status bmx_check_update_options(double reg_covar, unsigned freeze);
bmx_status bmx_check_freeze_each(const bmx_form_entry *form, size_t k, const uint8_t *freeze_each);

/* Its objective is the mean log density. */
bmx_status bmx_maximize_likelihood(const bmx_m_step *self, bmx_step *step);

static inline bmx_m_step bmx_max_likelihood(bmx_reg reg, unsigned freeze)
{
    return (bmx_m_step){.estimate = bmx_maximize_likelihood, .reg = reg, .freeze = freeze};
}

#endif
