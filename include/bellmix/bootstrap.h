/* How sure a fit is: standard errors, and a test for the number of components. See
 * docs/bootstrap.md.
 *
 * Replicates run side by side on the CPU's cores, and one seed gives the same bits for any number
 * of threads. Progress comes as BMX_EVENT_WORKING, with `done` set. Rows must not have a source. */
#ifndef BELLMIX_BOOTSTRAP_H
#define BELLMIX_BOOTSTRAP_H

#include "bellmix/fit.h"

typedef struct {
    size_t size;
    size_t n_replicates;   /* at least 2; default 999 */
    double confidence;     /* of the intervals; default 0.95 */
    uint64_t seed;         /* default 0 */
    double reg_covar;      /* as the model was fitted with; default BMX_REG_AUTO */
    const int64_t *labels; /* null, or [n] those that the fit had */
} bmx_bootstrap_options;

/* Fills in the defaults. Pass sizeof *options. */
BMX_API void bmx_bootstrap_options_init(bmx_bootstrap_options *options, size_t size);

/* The library allocates it. A model's values are its weights, then its means, and then its
 * covariances in their layout. */
typedef struct {
    size_t n_values;
    size_t n_kept, n_dropped; /* replicates; one is dropped if a component collapses or empties */
    const double *replicates; /* [n_kept][n_values] */
    const double *standard_errors; /* [n_values] */
    const double *lower, *upper;   /* [n_values] percentiles of the replicates */
} bmx_bootstrap_result;

/* Fits the model, which must be a fit to these rows, again to samples of them with replacement.
 * Each replicate's components are matched to the model's. Row weights are counts. BMX_ERR_DATA if
 * it is far from their optimum, or if fewer than two replicates are kept. */
BMX_API bmx_status bmx_bootstrap(const bmx_model *model, const bmx_rows *rows,
                                 const bmx_bootstrap_options *options, const bmx_compute *compute,
                                 bmx_bootstrap_result **result);

/* Null is allowed. */
BMX_API void bmx_bootstrap_free(bmx_bootstrap_result *result);

typedef struct {
    size_t size;
    bmx_form covariance;   /* default BMX_FULL */
    size_t max_components; /* at least 2; default 9 */
    size_t n_replicates;   /* for each test; default 199 */
    double alpha;          /* a p-value up to this rejects; default 0.05 */
    uint64_t seed;         /* default 0 */
    double reg_covar;      /* as in bmx_update_options; default BMX_REG_AUTO */
} bmx_ratio_test_options;

/* Fills in the defaults. Pass sizeof *options. */
BMX_API void bmx_ratio_test_options_init(bmx_ratio_test_options *options, size_t size);

/* The library allocates it. Test i is of i + 1 components against i + 2. */
typedef struct {
    size_t n_components; /* the fewest that were not rejected */
    bool collapsed;      /* they could not be tested, since one more has no sound fit */
    size_t n_tests;
    const double *statistics; /* [n_tests] twice the rise in the log-likelihood */
    const double *p_values;   /* [n_tests] */
    const size_t *n_dropped;  /* [n_tests] replicates in which a component collapsed */
} bmx_ratio_test_result;

/* Tests k components against k + 1, from k = 1 until one is not rejected, with replicates drawn
 * from the fit of k. The rows must have no weights. */
BMX_API bmx_status bmx_likelihood_ratio_test(const bmx_rows *rows,
                                             const bmx_ratio_test_options *options,
                                             const bmx_compute *compute,
                                             bmx_ratio_test_result **result);

/* Null is allowed. */
BMX_API void bmx_ratio_test_free(bmx_ratio_test_result *result);

#endif
