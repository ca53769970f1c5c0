/* Variational Bayes, as another update over the same statistics.
 *
 * While the fit runs, its model has each component's share of the rows as its weight, and log
 * determinants that make up the difference to the expected log joint densities. So back ends need
 * know nothing of the prior, and the model alone holds the whole state. */
#ifndef BMX_MIXTURE_BAYES_H
#define BMX_MIXTURE_BAYES_H

#include "mixture/fitter.h"

/* It shares one allocation with all its arrays, so free() releases it. */
struct bmx_bayes {
    bmx_prior prior; /* with nothing left to a default */
    bmx_posterior posterior;
    bool grows;                /* as in bmx_reg; the rows' own covariance can be singular */
    double *mean, *covariance; /* the prior's */
    double *scatter;           /* [d] that covariance's diagonal */
    double *zeros;             /* [d] */
    double *concentrations, *remainders, *mean_precisions, *degrees_of_freedom;
    double *counts, *terms; /* [k] scratch */

    double lower_bound; /* of the latest update that was not hard */
};

/* Sets fitter->bayes from fitter->prior. The columns must have been measured. */
bmx_status bmx_bayes_open(bmx_fitter *fitter);

/* What the prior adds to every component's statistics. */
bmx_ballast bmx_bayes_ballast(const bmx_bayes *bayes);

/* Fills fitter->spare and fitter->conditions from fitter->stats. */
bmx_status bmx_bayes_update(bmx_fitter *fitter, bool hard);

/* How much of a change in the lower bound rounding could explain. It goes by the model and not by
 * the latest pass, so that a fit which resumes stops where it would have. */
double bmx_bayes_noise(const bmx_fitter *fitter);

/* Makes the best model an ordinary one, and hands the prior and posterior to its report. */
void bmx_bayes_finish(bmx_fitter *fitter);

#endif
