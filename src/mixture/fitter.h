/* The state of one call to bmx_fit(), shared by the EM loop and the starts. */
#ifndef BMX_MIXTURE_FITTER_H
#define BMX_MIXTURE_FITTER_H

#include "bellmix/fit.h"
#include "mixture/accumulate.h"
#include "mixture/update.h"

typedef struct {
    bmx_fit_options options;
    bmx_parameters init; /* all null if none was given */
    bmx_job job;
    double *column_means, *column_variances; /* [d] */
    bmx_reg reg;
    bmx_model *model, *spare;
    bmx_stats *stats;    /* those that `model` came from */
    bool has_stats;      /* false while the model is as it was given */
    uint8_t *conditions; /* [k] */
} bmx_fitter;

/* The BMX_FREEZE_ bits of the parameters that were given. */
unsigned bmx_given_parameters(const bmx_fitter *fitter);

enum { BMX_ALL_PARAMETERS = BMX_FREEZE_WEIGHTS | BMX_FREEZE_MEANS | BMX_FREEZE_COVARIANCES };

/* Sets column_means and column_variances by a pass over the rows. */
bmx_status bmx_measure_columns(bmx_fitter *fitter);

/* Sets `model` to the starting model of a restart. */
bmx_status bmx_start_fit(bmx_fitter *fitter, size_t restart);

/* Accumulates, and replaces `model` by its update. With `hard`, rows go to their nearest mean. */
bmx_status bmx_step(bmx_fitter *fitter, bool hard, unsigned freeze);

/* The mean of the columns' variances, or 1 if that is 0. */
double bmx_typical_variance(const bmx_fitter *fitter);

#endif
