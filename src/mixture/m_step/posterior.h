/* Expectations and normalisers of a variational posterior. */
#ifndef BMX_MIXTURE_POSTERIOR_H
#define BMX_MIXTURE_POSTERIOR_H

#include "bellmix/bayes.h"
#include "mixture/model/model.h"

/* Changes the model's log determinants, which must be its factors' own, so that its log joint
 * densities are the posterior's expectations. Its weights may be any positive ones. */
void bmx_offset_determinants(bmx_model *model, const bmx_posterior *posterior);

void bmx_expected_weights(const bmx_posterior *posterior, size_t k, double *weights);

/* The lower bound, but for the entropy of the assignments and for constants. The model's log
 * determinants must be its factors' own. */
double bmx_posterior_terms(const bmx_model *model, const bmx_posterior *posterior);

#endif
