/* Splitting a component's columns into some that are observed and the rest. */
#ifndef BMX_MIXTURE_REORDER_H
#define BMX_MIXTURE_REORDER_H

#include "mixture/model/model.h"

/* The model's columns in a new order: `kept` chosen ones, then the others, ascending. */
typedef struct {
    const size_t *order; /* [d] */
    size_t kept;
} bmx_split;

/* Sets [d][d] `out` to the factor of the same covariance with its columns in the split's order. Its
 * leading block is the factor of the kept columns' marginal, and its trailing block that of the
 * others, given them. */
void bmx_reorder_factor(const double *factor, size_t d, const size_t *order, double *out);

/* From a reordered factor, the others given the kept: their [d - kept][kept] `slopes`, and the
 * lower triangular [d - kept][d - kept] `root` whose product with its transpose is their
 * covariance. */
void bmx_regress_on_kept(const double *reordered, size_t d, size_t kept, double *slopes,
                         double *root);

/* Sets component j of `marginal`, a model of the kept columns, all but its weight. Its normaliser
 * is off from its factor's by as much as the mixture's is. With matrices, `reordered` is that of
 * component j. */
void bmx_set_marginal(const bmx_mixture *mixture, bmx_split split, size_t j,
                      const double *reordered, bmx_model *marginal);

/* Sets what back ends read of its noise component, if the mixture has one. */
void bmx_set_marginal_noise(const bmx_mixture *mixture, bmx_split split, bmx_model *marginal);

#endif
