/* Fitting a mixture by EM. */
#ifndef BELLMIX_FIT_H
#define BELLMIX_FIT_H

#include <float.h>

#include "bellmix/bayes.h"
#include "bellmix/stats.h"

/* How a start picks k centres. Each row then joins its nearest centre, and those groups give the
 * starting weights, means and covariances. */
typedef enum {
    BMX_START_KMEANS = 0,      /* greedy k-means++, then Lloyd's iterations */
    BMX_START_KMEANS_PP = 1,   /* greedy k-means++ alone */
    BMX_START_RANDOM_ROWS = 2, /* k distinct rows */
    BMX_START_RANDOM = 3       /* the means of a random partition of the rows */
} bmx_start;

/* docs/fitting.md describes both. */
typedef enum {
    BMX_ALGORITHM_AUTO = 0, /* searches for the best optimum, and takes any path to it */
    BMX_ALGORITHM_EM = 1    /* plain EM from one kind of start */
} bmx_algorithm;

/* With BMX_ALGORITHM_EM, these mean 100 and 1e-3. Otherwise the fit stops at the optimum. */
#define BMX_MAX_ITER_AUTO SIZE_MAX
#define BMX_TOL_AUTO (-DBL_MAX)

#define BMX_DF_AUTO (-1.0)

typedef struct {
    size_t size;
    size_t n_components; /* default 1 */
    bmx_form covariance; /* default BMX_FULL */
    bmx_start start;     /* default BMX_START_KMEANS */
    /* Starting parameters, or null. Its shape and layout must be the fit's. Of weights, means and
     * spread, those left null come from the start, whose centres are the means if these are given.
     */
    const bmx_parameters *init;
    size_t restarts; /* searches, or starts of plain EM, keeping the likeliest; default 1 */
    uint64_t seed;   /* default 0 */
    size_t max_iter; /* passes, search included; 0 gives the start; default BMX_MAX_ITER_AUTO */
    double tol;      /* stop when the mean log density changes by less; default BMX_TOL_AUTO */
    /* The lower bound that `init` was left at, to carry on an earlier fit. Default -INFINITY. */
    double previous_lower_bound;
    double reg_covar;                /* as in bmx_update_options; default BMX_REG_AUTO */
    unsigned freeze;                 /* parameters that keep their starting values */
    const char *const *column_names; /* [d] names for the model; null keeps init's, if any */
    /* Once there is a model, cancelling gives the best so far, with BMX_OK. Default false. */
    bool keep_if_cancelled;
    /* If not null, the fit is by variational Bayes. Lower bounds and `tol` are then those of all
     * the rows together, up to a constant, nothing can be frozen, and the form must be one of the
     * first four. */
    const bmx_prior *prior;
    bmx_algorithm algorithm; /* default BMX_ALGORITHM_AUTO */
    /* The rest may be null, and docs/labels.md describes them. Rows must not have a source. */
    const int64_t *labels; /* [n] components that rows are known to belong to, or -1 */
    /* In place of the start's groups: [n] labels, with -1 for rows to leave out of it, or else
     * [n][k] responsibilities. */
    const int64_t *start_labels;
    const double *start_responsibilities;
    /* [k] BMX_FREEZE_ bits for single components, beside `freeze`. These allow a source. */
    const uint8_t *freeze_each;
    /* Adds a noise component. If starting weights sum to less than 1, it starts with the rest. */
    bool noise;
    /* 0 for Gaussians. Otherwise the components are Student's t, with so many degrees of freedom,
     * or with BMX_DF_AUTO, each with its own estimate. */
    double df;
    size_t n_factors; /* for BMX_FACTOR: at least 1, and fewer than the columns */
} bmx_fit_options;

/* Fills in the defaults. Pass sizeof *options. */
BMX_API void bmx_fit_options_init(bmx_fit_options *options, size_t size);

/* About how many bytes such a fit needs beside its rows and its threads' scratch, from above. Only
 * the type and the number of columns are read of `rows`. */
BMX_API size_t bmx_fit_memory(const bmx_rows *rows, const bmx_fit_options *options);

/* What a component has collapsed onto. */
typedef enum {
    BMX_CAUSE_NONE = 0,
    BMX_CAUSE_FEW_ROWS = 1,       /* too few rows for its covariance */
    BMX_CAUSE_REPEATED_ROW = 2,   /* copies of one row */
    BMX_CAUSE_FEW_VALUES = 3,     /* one value of a column that has few, such as a flag */
    BMX_CAUSE_SATURATED = 4,      /* the least or greatest value of a column that has many */
    BMX_CAUSE_REPEATED_VALUE = 5, /* another value of such a column */
    BMX_CAUSE_COLLINEAR = 6       /* rows in which the earlier columns determine one */
} bmx_cause;

/* How the best restart went. The library allocates it. */
typedef struct {
    size_t restart; /* which one it was, from 0 */
    size_t n_iter;
    bool converged;
    /* The mean log density under the model that the last iteration started from, as in
     * scikit-learn; the fitted model's own is a little higher. -INFINITY if n_iter is 0. */
    double lower_bound;
    const double *lower_bounds;     /* [n_iter] */
    const uint8_t *conditions;      /* [k] BMX_STARVED, BMX_COLLAPSED, BMX_REGULARIZED */
    const double *column_variances; /* [d] of the rows; null if no pass over them was needed */
    double total_weight;            /* of the rows */
    bool cancelled;                 /* see keep_if_cancelled */
    const bmx_prior *prior;         /* with its defaults filled in; null if there was none */
    const bmx_posterior *posterior; /* likewise */
    /* Of the heaviest collapsed component: the cause, its column if it has one, and both in words,
     * with a remedy. The text is null if none has collapsed. */
    bmx_cause collapse_cause;
    size_t collapse_column;
    const char *collapse_message;
} bmx_fit_report;

/* Fits a model. `report` may be null. There must be at least k rows of positive weight.
 * One seed gives the same bits for any number of threads, on one processor. */
BMX_API bmx_status bmx_fit(const bmx_rows *rows, const bmx_fit_options *options,
                           const bmx_compute *compute, bmx_model **model, bmx_fit_report **report);

/* The same, saving its state in the file `path` after each start, sweep and iteration, each time in
 * one step. If that file has a state already, the fit carries on from there to the same bits. The
 * rows and all options but max_iter and tol must be those of before, or the call fails. The file
 * stays afterwards. A null `path` makes this bmx_fit(). */
BMX_API bmx_status bmx_fit_with_checkpoint(const bmx_rows *rows, const bmx_fit_options *options,
                                           const bmx_compute *compute, const char *path,
                                           bmx_model **model, bmx_fit_report **report);

/* Null is allowed. */
BMX_API void bmx_fit_report_free(bmx_fit_report *report);

/* How far a stream has got. With the latest model, it is all that is needed to carry on. */
typedef struct {
    size_t size;
    /* From 0 to 1; default 0.7. Batch t of equal ones moves the statistics t^-learning_decay of the
     * way to its own. 1 weighs all rows alike, and lower values forget old ones sooner. */
    double learning_decay;
    size_t n_steps;      /* batches so far */
    double total_weight; /* of their rows */
    double lower_bound;  /* the latest batch's mean log density, under the model before it */
} bmx_online;

/* Fills in the defaults. Pass sizeof *online. */
BMX_API void bmx_online_init(bmx_online *online, size_t size);

/* Stepwise online EM, for rows that are seen once: makes the model that follows `model` after one
 * more batch, and advances `online`. docs/large-data.md gives the formulas.
 *
 * With a null `model`, the stream begins: the batch gets a whole bmx_fit() under `options`.
 * Otherwise only their reg_covar, freeze and freeze_each are read, and a batch may have any number
 * of rows. A model that comes with no steps counts as one batch like this one, of at least 10 k
 * rows. */
BMX_API bmx_status bmx_partial_fit(const bmx_model *model, const bmx_rows *rows,
                                   const bmx_fit_options *options, const bmx_compute *compute,
                                   bmx_online *online, bmx_model **next);

#endif
