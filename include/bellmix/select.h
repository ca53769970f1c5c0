/* Choosing the number of components and the covariance type. See docs/select.md. */
#ifndef BELLMIX_SELECT_H
#define BELLMIX_SELECT_H

#include "bellmix/fit.h"

/* More numbers of components than this are refused with BMX_ERR_LIMIT. */
#define BMX_MAX_SELECT_COUNTS 1024

/* Lower is better. ICL is BIC less twice the sum of the logarithms of each row's largest
 * responsibility, so it prefers components that do not overlap. */
typedef enum { BMX_BIC = 0, BMX_AIC = 1, BMX_ICL = 2 } bmx_criterion;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): new members must come last
typedef struct {
    size_t size;
    const size_t *n_components; /* [n_counts] the values of k, in any order; null means 1 to 9 */
    size_t n_counts;
    unsigned covariances;    /* the bit 1 << form for each bmx_form; default the first four */
    bmx_criterion criterion; /* default BMX_BIC */
    bmx_start start;         /* for the first start; others are tried too */
    size_t restarts;         /* multiplies the number of fresh starts, by up to 1000; default 1 */
    uint64_t seed;           /* default 0 */
    size_t max_iter;         /* for each fit, at least 1; default 1000 */
    double tol;              /* as in bmx_fit_options; default 1e-8 */
    double reg_covar;        /* as in bmx_update_options; default BMX_REG_AUTO */
    const char *const *column_names; /* [d] names for the models; may be null */
    bool noise;                      /* every fit has a noise component */
    double df;                       /* as in bmx_fit_options */
    size_t n_factors;                /* likewise, if BMX_FACTOR is among the forms */
} bmx_select_options;

/* Fills in the defaults. Pass sizeof *options. */
BMX_API void bmx_select_options_init(bmx_select_options *options, size_t size);

/* Why a fit may not be chosen. */
typedef enum {
    BMX_FLAW_NONE = 0,
    BMX_FLAW_REPEATED_VALUES = 1, /* a component collapsed on repeated or rounded values */
    BMX_FLAW_FEW_ROWS = 2,        /* a component has, or would have, too few rows */
    BMX_FLAW_NOT_FITTED = 3       /* there are fewer rows than components */
} bmx_flaw;

/* The best fit found for one k and type: a collapsed one only if every start collapsed. */
typedef struct {
    size_t size;
    size_t n_components;
    bmx_form covariance;
    bmx_flaw flaw;
    size_t column; /* one with the repeated values that this fit or a dropped start collapsed on */
    const bmx_model *model; /* lives as long as the selection; null if it was not fitted */
    size_t n_dropped;       /* starts that collapsed on repeated values, and were dropped */
    size_t n_parameters;
    double log_likelihood; /* the total; this and the criteria are NaN if not fitted */
    double bic, aic, icl;
    size_t n_iter;
    bool converged;
    double lower_bound;        /* as in bmx_fit_report */
    const uint8_t *conditions; /* likewise; null without a model */
} bmx_candidate;

typedef struct bmx_selection bmx_selection;

/* Fits every k with every type, and ranks the fits. One seed gives the same bits for any number of
 * threads, on one processor. Progress comes as BMX_EVENT_WORKING, with `done` set. The rows
 * may have a source, if it has `read`.
 *
 * Returns BMX_ERR_DATA if every fit has a flaw, or if the rows' weights sum to less than 2. */
BMX_API bmx_status bmx_select(const bmx_rows *rows, const bmx_select_options *options,
                              const bmx_compute *compute, bmx_selection **selection);

/* Null is allowed. */
BMX_API void bmx_selection_free(bmx_selection *selection);

BMX_API size_t bmx_selection_count(const bmx_selection *selection);

/* Describes the candidate of that rank. Set candidate->size first. Rank 0 is the one chosen, and
 * those with a flaw come after all the others. */
BMX_API bmx_status bmx_selection_candidate(const bmx_selection *selection, size_t rank,
                                           bmx_candidate *candidate);

#endif
