/* Scoring rows against a model. */
#ifndef BELLMIX_EVALUATE_H
#define BELLMIX_EVALUATE_H

#include "bellmix/compute.h"
#include "bellmix/model.h"
#include "bellmix/rows.h"

/* What to compute: set the arrays wanted and leave the rest zero. One pass fills them all.
 * A `void *` holds doubles for float64 rows, otherwise floats. A row's log joint density with
 * component j is log(weight j) + log(density of component j).
 *
 * A noise component counts in the log density, and its label is -1. It has no column or rank: its
 * responsibility is what the others leave. */
typedef struct {
    size_t size;
    void *log_density;          /* [n] */
    int64_t *labels;            /* [n] the likeliest component; ties go to the lower index */
    void *responsibilities;     /* [n][k] */
    void *log_responsibilities; /* [n][k] */
    void *mahalanobis;          /* [n][k] distances, not squared */
    size_t n_top;               /* at most k */
    int64_t *top_components;    /* [n][n_top] likeliest first; ties go to the lower index */
    void *top_log_joint;        /* [n][n_top] their log joint densities */
    bool ignore_weights;        /* take every mixture weight as 1 */
    /* Look for values that are not finite while scoring, not before. The CPU then reads the rows
     * once, not twice, but such a value leaves the outputs partly written. */
    bool check_late;
} bmx_outputs;

/* Fills the outputs. Zero rows is valid, and row weights play no part.
 * Only cancelling, a device fault or `check_late` can leave outputs partly written. */
BMX_API bmx_status bmx_evaluate(const bmx_model *model, const bmx_rows *rows,
                                const bmx_compute *compute, const bmx_outputs *outputs);

/* The gradient of each row's log density with respect to that row. `gradient` is [n][d], of doubles
 * for float64 rows and otherwise floats, and lies where the rows do without overlapping them. Rows
 * with missing values or measurement errors are refused, and row weights play no part. The call
 * waits for a device. Only cancelling or a device fault can leave the result partly written. */
BMX_API bmx_status bmx_log_density_gradient(const bmx_model *model, const bmx_rows *rows,
                                            const bmx_compute *compute, void *gradient);

/* The sum of the rows' log densities, each times its row's weight, and the sum of those weights.
 * Either output may be null. */
BMX_API bmx_status bmx_log_likelihood(const bmx_model *model, const bmx_rows *rows,
                                      const bmx_compute *compute, double *log_likelihood,
                                      double *total_weight);

/* Information criteria from those two sums; lower is better. BIC is NaN for a total weight under 1.
 */
BMX_API double bmx_bic(const bmx_model *model, double log_likelihood, double total_weight);
BMX_API double bmx_aic(const bmx_model *model, double log_likelihood);

typedef struct {
    size_t size;
    double log_likelihood, bic, aic;
} bmx_criteria;

/* The same from the rows, for so many free parameters: usually bmx_model_n_parameters(). Set
 * criteria->size first. Row weights that cannot be counts are BMX_ERR_DATA: see docs/fitting.md. */
BMX_API bmx_status bmx_information_criteria(const bmx_model *model, size_t n_parameters,
                                            const bmx_rows *rows, const bmx_compute *compute,
                                            bmx_criteria *criteria);

#endif
