/* When work on float32 or uint8 rows must be done in float64. These are all of the host's reasons;
 * a back end adds only those of its own kernels. */
#ifndef BMX_MIXTURE_PRECISION_H
#define BMX_MIXTURE_PRECISION_H

#include "mixture/model/stats.h"

/* Whether a covariance is so thin in some direction that float32's rounding would decide its width
 * there. */
static inline bool bmx_model_needs_float64(const bmx_model *model)
{
    const bmx_mixture mixture = bmx_model_view(model);
    return bmx_largest_condition(&mixture) > BMX_MAX_FLOAT32_CONDITION;
}

/* Whether what an M-step made of float32 sums shows that they were too coarse. */
static inline bool bmx_m_step_needs_float64(bmx_status status, const bmx_model *next,
                                            const uint8_t *conditions)
{
    if (!bmx_is_matrix(next->covariance))
        return false;
    if (status != BMX_OK)
        return status == BMX_ERR_NOT_POSITIVE_DEFINITE;
    for (size_t j = 0; j < next->k; j++)
        if (conditions[j] & BMX_REGULARIZED)
            return true;
    return bmx_model_needs_float64(next);
}

/* Missing values are predicted from the whitened observed columns. That magnifies the rounding of
 * second moments by up to d c^2, for d such columns and the marginal's condition number c. */
static inline bool bmx_regression_needs_float64(const bmx_mixture *marginal)
{
    const double condition = bmx_largest_condition(marginal);
    return (double)marginal->d * condition * condition > 512;
}

/* Whether a column of one diagonal component varies, but too little for float32 to square. */
static inline bool bmx_squares_need_float64(const bmx_sums *sums)
{
    for (size_t a = 0; a < sums->d; a++)
        if (sums->first[a] != 0 && sums->second[a] < 1e-30 * sums->counts[0])
            return true;
    return false;
}

#endif
