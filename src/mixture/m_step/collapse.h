/* The one test of collapse. docs/fitting.md gives its rules. */
#ifndef BMX_MIXTURE_COLLAPSE_H
#define BMX_MIXTURE_COLLAPSE_H

#include "bellmix/fit.h"
#include "mixture/m_step/limits.h"

typedef struct {
    bmx_cause cause; /* of the heaviest component that has collapsed */
    size_t component, column;
    size_t count; /* of those that have */
    /* Nats of the likelihood that come of narrow variances meeting rounded values. */
    double aliasing;
    size_t aliased_column; /* one in which some do */
    /* Nats that the collapsed components must be worth: what they would lose at the others' widths,
     * and a price for each. Only a real point mass or a gross outlier repays it. */
    double penalty;
    bool precarious; /* a component has so few rows that EM may yet take it to a collapse */
    bool singular;   /* some component is BMX_REGULARIZED */
    bool doubtful;   /* a variance may be held up by what is added to it */
} bmx_verdict;

static inline double bmx_precarious_rows(const bmx_limits *limits, const bmx_model *model)
{
    return 4 * (limits->rows_needed[bmx_has_own_matrices(model->form)] + (double)model->n_factors) +
           10;
}

/* Adds BMX_COLLAPSED to the [k] conditions of the M-step that made the model. */
bmx_status bmx_find_collapses(const bmx_limits *limits, const bmx_model *model, uint8_t *conditions,
                              bmx_verdict *verdict);

/* One sentence that names the cause, and one with its remedy. `names` may be null. */
void bmx_explain_collapse(const bmx_limits *limits, const bmx_model *model,
                          const bmx_verdict *verdict, const char *const *names, char *text,
                          size_t size);

#endif
