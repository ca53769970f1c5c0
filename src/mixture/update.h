/* Statistics -> model: the M-step. */
#ifndef BMX_MIXTURE_UPDATE_H
#define BMX_MIXTURE_UPDATE_H

#include "mixture/stats.h"

/* What is added to the variances. */
typedef struct {
    const double *added; /* [d] */
    bool grows;          /* as far as a factorisation needs */
} bmx_reg;

bmx_status bmx_check_update_options(double reg_covar, unsigned freeze);

/* Fills [d] `added` from the option, else from `carried` if that is not null, else from the
 * columns' variances, which are read only then. */
bmx_reg bmx_resolve_reg(double reg_covar, const double *carried, const double *variances, size_t d,
                        double *added);

/* Fills `next`, a model of the same shape, all but its names. Sets [k] `conditions` to
 * BMX_REGULARIZED or 0. */
bmx_status bmx_update_into(const bmx_model *model, const bmx_stats *stats, bmx_reg reg,
                           unsigned freeze, const bmx_compute *compute, bmx_model *next,
                           uint8_t *conditions);

#endif
