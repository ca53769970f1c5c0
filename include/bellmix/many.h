/* Many separate fits in one call. See docs/many-fits.md. */
#ifndef BELLMIX_MANY_H
#define BELLMIX_MANY_H

#include "bellmix/fit.h"

typedef struct bmx_fits bmx_fits;

/* Fits a model to each of `sets`, side by side. Each has the bits that bmx_fit() gives with the
 * same options, seed included, for any number of threads.
 *
 * `sets` is an array of rows with one number of columns and no source. Their lengths and types may
 * differ. The options must have no labels, starting labels or starting responsibilities.
 *
 * A fit that fails, even for want of memory, has that as its outcome, and the call goes on. The
 * call itself fails for a mistake in the arguments, or if it is cancelled. With keep_if_cancelled
 * it then gives the fits that had finished, and the others have the status BMX_ERR_CANCELLED.
 * Progress comes as BMX_EVENT_WORKING, with `done` set. */
BMX_API bmx_status bmx_fit_many(const bmx_rows *sets, size_t n_sets, const bmx_fit_options *options,
                                const bmx_compute *compute, bmx_fits **fits);

/* Null is allowed. */
BMX_API void bmx_fits_free(bmx_fits *fits);

/* How one set's fit ended. What it points to lives as long as the fits. */
typedef struct {
    size_t size;
    bmx_status status;
    const char *message;          /* why it failed; null if it did not */
    const bmx_model *model;       /* null if it failed */
    const bmx_fit_report *report; /* likewise */
    /* As from bmx_information_criteria(), or NaN if it failed. BIC and AIC are NaN too if the row
     * weights cannot be counts. */
    double log_likelihood, bic, aic;
} bmx_outcome;

/* Set outcome->size first. */
BMX_API bmx_status bmx_fits_outcome(const bmx_fits *fits, size_t set, bmx_outcome *outcome);

/* The fits' results, one after another: set the arrays wanted and leave the rest zero. m is the
 * number of sets. A failed fit gets NaN, 0 or false, and so does what a model does not have. */
typedef struct {
    size_t size;
    bmx_status *status; /* [m] */
    /* As in bmx_parameters. */
    double *weights;          /* [m][k] */
    double *means;            /* [m][k][d] */
    double *covariances;      /* [m], each in its layout's shape */
    double *log_determinants; /* [m][k] */
    double *reg_covar;        /* [m][d] */
    double *noise_weight;     /* [m] */
    double *noise_box;        /* [m][2][d] */
    double *df;               /* [m][k] */
    double *loadings;         /* [m][k][n_factors][d] */
    /* As in bmx_outcome. */
    double *log_likelihood, *bic, *aic; /* [m] */
    /* As in bmx_fit_report. */
    double *total_weight; /* [m] */
    size_t *n_iter;       /* [m] */
    bool *converged;      /* [m] */
    uint8_t *conditions;  /* [m][k] */
    double *lower_bounds; /* [the sum of n_iter] */
} bmx_stacked;

BMX_API bmx_status bmx_fits_stack(const bmx_fits *fits, const bmx_stacked *stacked);

#endif
