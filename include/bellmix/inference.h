/* What a model says about some columns, given others. Columns are numbered from 0. */
#ifndef BELLMIX_INFERENCE_H
#define BELLMIX_INFERENCE_H

#include "bellmix/compute.h"
#include "bellmix/model.h"
#include "bellmix/rows.h"

/* Makes the model of `count` distinct columns alone, in the order listed. */
BMX_API bmx_status bmx_marginal(const bmx_model *model, const size_t *columns, size_t count,
                                bmx_model **marginal);

/* Makes the model of the other columns, in their own order, given that these `count` distinct ones
 * have these finite values. It has the same components and covariance type; its weights are the
 * responsibilities for the values. At least one column must be given, and at least one left. */
BMX_API bmx_status bmx_condition(const bmx_model *model, const size_t *columns,
                                 const double *values, size_t count, bmx_model **conditional);

/* The next two take rows in host memory, and work on the CPU's threads whatever the device. Their
 * outputs hold doubles for float64 rows, otherwise floats, and either may be null. Row weights play
 * no part. Only cancelling can leave outputs partly written. */

/* Mixture regression: for every row, the mean and variance of `n_targets` distinct columns, as
 * bmx_condition() on all the others would give them. `rows` holds just those others, in the model's
 * order. The outputs are [n][n_targets], in the order listed. If rows->missing allows NaN, such a
 * value is not given. */
BMX_API bmx_status bmx_regress(const bmx_model *model, const size_t *targets, size_t n_targets,
                               const bmx_rows *rows, const bmx_compute *compute, void *means,
                               void *variances);

/* Copies the rows to [n][d] `filled`, with each NaN replaced by its mean given the rest of its row,
 * whatever rows->missing says. [n][d] `variances` gets the variance of each such value, and 0 for
 * the observed ones. `filled` may be the rows' own data, if that has its type and stride.
 *
 * Rows with measurement errors are denoised: every value gets the mean and variance of its true
 * value, given its row. */
BMX_API bmx_status bmx_impute(const bmx_model *model, const bmx_rows *rows,
                              const bmx_compute *compute, void *filled, void *variances);

#endif
