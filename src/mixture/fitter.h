/* The state of one call to bmx_fit(), shared by the EM loop and the starts. */
#ifndef BMX_MIXTURE_FITTER_H
#define BMX_MIXTURE_FITTER_H

#include "mixture/accumulate.h"
#include "mixture/record.h"
#include "mixture/update.h"

typedef struct bmx_fitter bmx_fitter;
typedef struct bmx_bayes bmx_bayes;

/* What keeps a fit's state, so that it can carry on after being killed. */
typedef struct {
    /* Runs once the rows are open, with their digest. It may set `record` with `model`, and `best`
     * with `best_model`. */
    bmx_status (*resume)(bmx_fitter *fitter, const char *path);
    bmx_status (*save)(const bmx_fitter *fitter, const char *path);
    const char *path;
} bmx_keeper;

struct bmx_fitter {
    bmx_fit_options options;
    bmx_parameters init; /* all null if none was given */
    bmx_prior prior;     /* as it was given; all zero if none was */
    bmx_bayes *bayes;    /* null without a prior */
    bmx_job job;
    bool measured;                           /* the next two come from a pass of their own */
    double *column_means, *column_variances; /* [d] */
    bmx_reg reg;
    bmx_model *model, *spare;
    bmx_stats *stats;         /* those that `model` came from */
    bool has_stats;           /* false while the model is as it was given */
    uint8_t *conditions;      /* [k] */
    const bmx_stats *history; /* merged into every pass's statistics; may be null */
    bmx_record *record;       /* of the restart under way */
    bmx_record *best;         /* of those that have finished */
    bmx_model *best_model;
    const bmx_keeper *keeper; /* may be null */
};

/* bmx_fit(), with a keeper. */
bmx_status bmx_fit_kept(const bmx_rows *rows, const bmx_fit_options *options,
                        const bmx_compute *compute, const bmx_keeper *keeper, bmx_model **model,
                        bmx_fit_report **report);

/* Allocates what a step needs, for the options' shape and the job's columns. */
bmx_status bmx_fitter_furnish(bmx_fitter *fitter);

/* Frees everything that the fitter points to, and closes its job. */
void bmx_fitter_close(bmx_fitter *fitter);

/* How many restarts the fit makes. */
size_t bmx_restart_count(const bmx_fitter *fitter);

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
