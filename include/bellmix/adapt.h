/* MAP adaptation of a background model. docs/adaptation.md gives the formulas. */
#ifndef BELLMIX_ADAPT_H
#define BELLMIX_ADAPT_H

#include "bellmix/compute.h"
#include "bellmix/model.h"
#include "bellmix/rows.h"

/* Bits of bmx_adapt_options.update. */
enum { BMX_ADAPT_WEIGHTS = 1, BMX_ADAPT_MEANS = 2, BMX_ADAPT_COVARIANCES = 4 };

/* The defaults are Kaldi's. Each tau is the number of rows that the background model counts for. */
typedef struct {
    size_t size;
    unsigned update;        /* the parameters that move; default weights and means */
    double tau_weights;     /* default 10 */
    double tau_means;       /* default 10 */
    double tau_covariances; /* default 50 */
} bmx_adapt_options;

/* Fills in the defaults. Pass sizeof *options. */
BMX_API void bmx_adapt_options_init(bmx_adapt_options *options, size_t size);

/* Makes the model that one step towards the rows gives. `options` may be null. The rows may have
 * weights or a source, and with none of them the result is a copy. A component that gets no share
 * of the rows keeps its mean and covariance. */
BMX_API bmx_status bmx_adapt(const bmx_model *model, const bmx_rows *rows,
                             const bmx_adapt_options *options, const bmx_compute *compute,
                             bmx_model **adapted);

#endif
