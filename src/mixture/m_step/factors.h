/* What the M-step adds for factor covariance. */
#ifndef BMX_MIXTURE_FACTORS_H
#define BMX_MIXTURE_FACTORS_H

#include "mixture/model/stats.h"

/* Given component j's new mean, and its columns' variances in place of its diagonal, sets its
 * loadings and takes what they explain from that. `mean_moves` unless it is frozen. */
void bmx_estimate_loadings(const bmx_model *old, const bmx_sums *sums, size_t j, bool mean_moves,
                           double *scratch, bmx_model *next);

/* How many values of scratch that needs. */
static inline size_t bmx_loadings_scratch(const bmx_model *model)
{
    return 2 * model->n_factors * model->n_factors;
}

/* Sets the latent sums that the model expects of rows with the counts in `sums`, about its means.
 */
void bmx_recall_factor_sums(const bmx_model *model, const bmx_sums *sums);

#endif
