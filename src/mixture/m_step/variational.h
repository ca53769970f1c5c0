/* Variational Bayes, as an M-step.
 *
 * While it runs, a model's weights are its components' fractions of the rows, and its log
 * determinants are offset so that its log joint densities are the posterior's expectations. So back
 * ends need know nothing of the prior, and the model alone holds the whole state. */
#ifndef BMX_MIXTURE_VARIATIONAL_H
#define BMX_MIXTURE_VARIATIONAL_H

#include "bellmix/bayes.h"
#include "mixture/m_step/m_step.h"

typedef struct {
    bmx_prior prior; /* with nothing left to a default */
    bmx_reg floor;   /* for the posterior; the rows' own covariance, as a prior, can be singular */
    double *scatter; /* [d] the diagonal of the prior's covariance */
} bmx_bayes;

/* Its objective is the lower bound of all the rows together. `bayes` must outlive it. */
bmx_m_step bmx_variational(const bmx_bayes *bayes, bmx_reg reg);

/* Makes a model from that M-step an ordinary one. Its posterior points into 5 k `values`. */
bmx_posterior bmx_variational_finish(const bmx_prior *prior, double total_weight, bmx_model *model,
                                     double *values);

#endif
