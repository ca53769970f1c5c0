/* Variational Bayes. Setting bmx_fit_options.prior makes bmx_fit() find a distribution over
 * mixtures, in which components that the rows do not need get almost no weight. The formulas are
 * those of scikit-learn's BayesianGaussianMixture. */
#ifndef BELLMIX_BAYES_H
#define BELLMIX_BAYES_H

#include "bellmix/model.h"

typedef enum {
    BMX_DIRICHLET_PROCESS = 0,     /* stick breaking, which favours the earlier components */
    BMX_DIRICHLET_DISTRIBUTION = 1 /* which treats all alike */
} bmx_weight_prior;

/* Members left zero take their defaults. */
typedef struct {
    size_t size;
    bmx_weight_prior weight_prior;
    double weight_concentration; /* less leaves fewer components in use; default 1 / k */
    double mean_precision;       /* how many rows `mean` counts for; default 1 */
    const double *mean;          /* [d]; default the rows' mean */
    double degrees_of_freedom;   /* more than d - 1; default d */
    /* What each component's scatter starts from: [d][d] for full and tied, [d] for diag and one
     * value for spherical, positive definite. Default the rows' covariance, with divisor n - 1. */
    const double *covariance;
} bmx_prior;

/* What the posterior has beyond its model's means and covariances. Every array is [k]. */
typedef struct {
    size_t size;
    bmx_weight_prior weight_prior;
    /* The Dirichlet distribution's parameters or, for the process, the two parameters of each
     * stick's beta distribution. For the distribution, `remainders` is null. */
    const double *concentrations, *remainders;
    const double *mean_precisions;
    const double *degrees_of_freedom; /* all equal for tied covariance */
} bmx_posterior;

/* A Bayesian fit gives an ordinary model of the expected weights, means and precisions. This makes
 * the one that its iterations score rows by, whose log joint densities are expectations under the
 * posterior. They are a little lower, so it is not normalised. As `init`, with its log
 * determinants, it carries a fit on. */
BMX_API bmx_status bmx_variational_model(const bmx_model *model, const bmx_posterior *posterior,
                                         bmx_model **variational);

#endif
