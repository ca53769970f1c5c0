#include "mixture/m_step/diagnose.h"

/* Whether reg_covar is half or more of a variance, given the columns before it. A column that is
 * no wider than reg_covar over all the rows says nothing about one component. */
static bool has_collapsed(const bmx_model *model, size_t j, const double *column_variances)
{
    const size_t d = model->d, step = bmx_diagonal_step(model->covariance, d);
    const double *factor = model->factors + bmx_covariance_offset(model->covariance, d, j);
    for (size_t a = 0; a < d; a++)
        if (column_variances[a] > model->reg[a] &&
            2 * model->reg[a] * factor[a * step] * factor[a * step] >= 1)
            return true;
    return false;
}

void bmx_diagnose(const bmx_model *model, const bmx_stats *stats, const double *column_variances,
                  unsigned freeze, uint8_t *conditions)
{
    for (size_t j = 0; j < model->k; j++) {
        if (stats->sums.counts[j] < 0.5 * bmx_row_unit(stats))
            conditions[j] |= BMX_STARVED;
        if (!(freeze & BMX_FREEZE_COVARIANCES) &&
            (conditions[j] & BMX_REGULARIZED || has_collapsed(model, j, column_variances)))
            conditions[j] |= BMX_COLLAPSED;
    }
}
