/* The three steps of EM: accumulate, merge, update. */
#ifndef BELLMIX_STATS_H
#define BELLMIX_STATS_H

#include "bellmix/compute.h"
#include "bellmix/model.h"
#include "bellmix/rows.h"

/* Each component's float64 count, and first and second moments about a centre of its own. */
typedef struct bmx_stats bmx_stats;

/* Makes empty statistics for models of this one's shape. */
BMX_API bmx_status bmx_stats_create(const bmx_model *model, bmx_stats **stats);

/* Null is allowed. */
BMX_API void bmx_stats_free(bmx_stats *stats);

/* Adds the rows' statistics under `model` to `stats`. Zero rows is valid. */
BMX_API bmx_status bmx_accumulate(const bmx_model *model, const bmx_rows *rows,
                                  const bmx_compute *compute, bmx_stats *stats);

/* Adds `other` to `stats`. */
BMX_API bmx_status bmx_merge(bmx_stats *stats, const bmx_stats *other);

/* The log-likelihood of the rows accumulated, their total weight, and each component's share of
 * that weight ([k]). Any output may be null. */
BMX_API bmx_status bmx_stats_totals(const bmx_stats *stats, double *log_likelihood,
                                    double *total_weight, double *counts);

/* Statistics as portable, checksummed bytes, for another process or machine.
 * `size` must be what bmx_stats_size() gives. Only those of Gaussians can be serialised. */
BMX_API size_t bmx_stats_size(const bmx_stats *stats);
BMX_API bmx_status bmx_stats_serialize(const bmx_stats *stats, void *bytes, size_t size);
BMX_API bmx_status bmx_stats_deserialize(const void *bytes, size_t size, bmx_stats **stats);

/* Bits of bmx_update_options.freeze. */
enum { BMX_FREEZE_WEIGHTS = 1, BMX_FREEZE_MEANS = 2, BMX_FREEZE_COVARIANCES = 4 };

/* Bits of a component's condition after an update; docs/fitting.md gives the policy. */
enum {
    BMX_STARVED = 1,    /* it holds less than half a row */
    BMX_COLLAPSED = 2,  /* it rests on repeated, collinear or too few rows */
    BMX_REGULARIZED = 4 /* its covariance was singular, and automatic reg_covar lifted it */
};

#define BMX_REG_AUTO (-1.0)

typedef struct {
    size_t size;
    /* A number is added to every variance. The default, BMX_REG_AUTO, is a floor under them: in a
     * fit, each column's resolution, and here, what the model carries or else float64's. */
    double reg_covar;
    unsigned freeze; /* the parameters that stay as they are */
} bmx_update_options;

/* Fills in the defaults. Pass sizeof *options. */
BMX_API void bmx_update_options_init(bmx_update_options *options, size_t size);

/* Makes the model that follows `model`, given statistics accumulated under it. `options` may be
 * null, and so may `conditions`, which gets [k] sets of the bits above. */
BMX_API bmx_status bmx_update(const bmx_model *model, const bmx_stats *stats,
                              const bmx_update_options *options, const bmx_compute *compute,
                              bmx_model **next, uint8_t *conditions);

#endif
